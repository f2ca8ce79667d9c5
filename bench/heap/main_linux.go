// Command heap runs jsprof heap beside v8.writeHeapSnapshot and Chrome DevTools' code.
//
//	go run ./bench/heap [-mb 100,1000,4000] [-runs 3] [-node 24] [-snapshots-to 1000] [-accuracy] [-limited]
//
// A snapshot takes about nine times its heap in memory, and DevTools' code as much again.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/heap/heaptest"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

var (
	sizes    = flag.String("mb", "100", "the sizes of the heaps, with commas between them")
	runs     = flag.Int("runs", 3, "times to run each, of which the median counts")
	major    = flag.String("node", "24", "the version of Node.js whose heap is read")
	limit    = flag.Int("snapshots-to", 1000, "the largest heap, in MB, of which to take a snapshot too")
	accuracy = flag.Bool("accuracy", false, "only compare counts and retained sizes with DevTools', on every version")
	limited  = flag.Bool("limited", false, "only read each heap under a memory limit that its process shares, which needs root")
)

type bench struct{ jsprof, snapshot string }

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "jsprof-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := bench{snapshot: filepath.Join(dir, "v8.heapsnapshot")}
	if b.jsprof, err = testenv.Build(); err != nil {
		return err
	}
	if *accuracy {
		return b.compareAll()
	}
	for size := range strings.SplitSeq(*sizes, ",") {
		megabytes, err := strconv.Atoi(size)
		if err == nil && *limited {
			err = b.limited(megabytes)
		} else if err == nil {
			err = b.time(megabytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func node(major string) string {
	return testenv.Root(".tools", "npm", "nodes", "node_modules", "node"+major, "bin", "node")
}

func statusMB(pid int, field string) float64 {
	kB, _ := strconv.ParseFloat(strings.TrimSuffix(proc.PID(pid).Status(field), " kB"), 64)
	return kB * 1024 / 1e6
}

// watched runs jsprof heap, and notes the most anonymous memory that it is seen to have.
func (b bench) watched(peak *float64, args ...string) (*heaptest.Report, error) {
	var output bytes.Buffer
	command, ended := exec.Command(b.jsprof, append([]string{"heap", "--json", "--top", "20"}, args...)...), make(chan error)
	command.Stdout, command.Stderr = &output, os.Stderr
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() { ended <- command.Wait() }()
	for {
		select {
		case <-time.After(10 * time.Millisecond):
			*peak = max(*peak, statusMB(command.Process.Pid, "RssAnon"))
		case err := <-ended:
			report := &heaptest.Report{}
			return report, errors.Join(err, json.Unmarshal(output.Bytes(), report))
		}
	}
}

func (b bench) time(megabytes int) error {
	s, err := heaptest.Start([]string{node(*major), "--max-old-space-size=20000"}, "programs.cjs")
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := s.Do("fill", strconv.Itoa(megabytes)); err != nil {
		return err
	}
	var stops []float64
	var used, own, grown float64
	jobs := []func() error{func() error {
		before := statusMB(s.Process.Pid, "RssAnon")
		r, err := b.watched(&own, "--pid", s.PID())
		if err == nil {
			stops, used, grown = append(stops, r.Stopped), float64(r.Used)/1e6, max(grown, statusMB(s.Process.Pid, "RssAnon")-before)
		}
		return err
	}}
	var ofDevTools []float64
	if megabytes <= *limit {
		jobs = append(jobs, func() error { return s.Do("snapshot", b.snapshot) }, timing.Command(b.jsprof, "heap", b.snapshot), func() error {
			r, err := heaptest.ReportOf(heaptest.AskDevTools(node("24"), b.snapshot))
			if err == nil {
				ofDevTools = append(ofDevTools, r.Milliseconds)
			}
			return err
		})
	}
	resident := statusMB(s.Process.Pid, "VmRSS")
	times, err := timing.Medians(*runs, jobs...)
	if err != nil {
		return err
	}
	stop := median(stops)
	fmt.Printf("%.0f MB alive, %.0f MB resident, Node.js %s\n", used, resident, *major)
	fmt.Printf("  jsprof heap --pid    stop %.3f s (%.2f s for each GB), answer %.2f s, own memory %.0f MB, the target grew by %.0f MB\n",
		stop, stop/used*1000, times[0].Seconds(), own, grown)
	if len(times) > 1 {
		written, devTools := times[1].Seconds(), median(ofDevTools)
		fmt.Printf("  writeHeapSnapshot    stop %.2f s (%.0f times), answer with DevTools' code %.2f s (%.1f times; %.1f without it), the target reached %.0f MB\n",
			written, written/stop, written+devTools, (written+devTools)/times[0].Seconds(), written/times[0].Seconds(), statusMB(s.Process.Pid, "VmHWM"))
		fmt.Printf("  the snapshot's file  jsprof %.2f s, DevTools' code %.2f s without its start (%.1f times)\n", times[2].Seconds(), devTools, devTools/times[2].Seconds())
	}
	return nil
}

// median turns milliseconds into seconds.
func median(milliseconds []float64) float64 {
	return slices.Sorted(slices.Values(milliseconds))[len(milliseconds)/2] / 1000
}

func (b bench) compareAll() error {
	fmt.Printf("%-5s %-18s %9s %9s %12s %9s %9s\n", "Node", "class", "DevTools", "jsprof", "retained", "process", "file")
	for _, major := range []string{"20", "22", "24", "26"} {
		for _, program := range heaptest.Programs() {
			if err := b.compare(major, program); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b bench) compare(major string, program heaptest.Program) error {
	s, err := heaptest.Start([]string{node(major)}, "programs.cjs")
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := s.Do(program.Command); err != nil {
		return err
	}
	live, err := heaptest.ReportOf(exec.Command(b.jsprof, "heap", "--json", "--pid", s.PID()))
	if err != nil {
		return err
	}
	if err := s.Do("snapshot", b.snapshot); err != nil {
		return err
	}
	file, err := heaptest.ReportOf(exec.Command(b.jsprof, "heap", "--json", b.snapshot))
	if err != nil {
		return err
	}
	truth, err := heaptest.ReportOf(heaptest.AskDevTools(node("24"), b.snapshot))
	if err != nil {
		return err
	}
	for _, name := range program.Classes {
		want := truth.Class(name)
		off := func(r *heaptest.Report) float64 {
			return 100 * (float64(r.Class(name).Retained)/float64(want.Retained) - 1)
		}
		fmt.Printf("%-5s %-18s %9d %9d %12d %+8.1f%% %+8.1f%%\n", major, name, want.Count, live.Class(name).Count, want.Retained, off(live), off(file))
	}
	return nil
}
