package main

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// whileRunning starts a workload with no flag, and calls use once it runs.
func (b *bench) whileRunning(bun, workload string, use func(pid string) error) error {
	path, _ := filepath.Abs(testenv.Workload(workload))
	command := exec.Command(bun, "--eval", "console.log(); for (const path = "+strconv.Quote(path)+"; ; delete require.cache[path]) require(path)")
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		return err
	}
	defer func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}()
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		return err
	}
	return use(strconv.Itoa(command.Process.Pid))
}

func (b *bench) record(workload string) (p *profile.Profile, err error) {
	out := filepath.Join(b.dir, workload+".jsprof")
	err = b.whileRunning(b.bun, workload, func(pid string) error {
		return timing.Command(b.jsprof, "record", "--pid", pid, "--rate", "1000", "--duration", "2500ms", "-o", out)()
	})
	if err == nil {
		p, err = format.ReadFile(out)
	}
	if err != nil {
		return nil, err
	}
	return analysis.Fold(p), nil
}

func (b *bench) attached() error {
	var profiles [3]*profile.Profile
	for i, workload := range []string{"inlined.js", "deep.js", "churn.js"} {
		p, err := b.record(workload)
		if err != nil {
			return err
		}
		profiles[i] = p
	}
	var light, whole share
	for _, stack := range profiles[0].Samples.Stack {
		if name := profiles[0].FunctionOf(stack).Name; slices.Contains([]string{"light", "heavy", "middle", "outer"}, name) {
			light.add(name == "light")
		}
	}
	for _, stack := range profiles[1].Samples.Stack {
		const depth = 1500
		if p := profiles[1]; p.FunctionOf(stack).Name == "bottom" {
			frames := p.AppendFrames(nil, stack)
			whole.add(len(frames) > depth+1 && p.Functions[p.Frames[frames[depth+1]].Function].Name == "entry")
		}
	}
	pairs, wrong := testenv.ChurnPairs.Check(profiles[2])
	fmt.Printf("attached    inlined.js: light (truly 25%%) %v; deep.js: whole %v; churn.js: %d wrong pairs of %d\n", light, whole, len(wrong), pairs)
	return nil
}

// latency times a dump, and one of a copy with another build id and an empty cache.
func (b *bench) latency() error {
	program, err := os.ReadFile(b.bun)
	if err != nil {
		return err
	}
	file, err := objfile.Parse(program)
	if err != nil {
		return err
	}
	id, _ := hex.DecodeString(file.BuildID)
	program[bytes.Index(program, id)]++
	unknown := filepath.Join(b.dir, "bun")
	if err := os.WriteFile(unknown, program, 0o700); err != nil {
		return err
	}
	for _, c := range []struct{ name, bun string }{{name: "dump", bun: b.bun}, {name: "calibrating", bun: unknown}} {
		err := b.whileRunning(c.bun, "inlined.js", func(pid string) error {
			times, err := timing.Medians(b.rounds, func() error {
				cache, _ := os.MkdirTemp(b.dir, "cache")
				return timing.Command("env", "XDG_CACHE_HOME="+cache, b.jsprof, "dump", "--pid", pid)()
			})
			if err == nil {
				fmt.Printf("%-11s %d ms\n", c.name, times[0].Milliseconds())
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// launch compares a recording of the compiler with Bun's own. The CPU time includes jsprof's.
func (b *bench) launch() error {
	compiler := testenv.Programs()[0].Args
	var cpu [2][]time.Duration
	var jobs []func() error
	for i, args := range [][]string{{b.bun, "--cpu-prof"}, {b.jsprof, "record", "-o", "out.jsprof", "--", b.bun}} {
		jobs = append(jobs, func() error {
			command := exec.Command(args[0], slices.Concat(args[1:], compiler)...)
			command.Dir = b.dir
			// The compiler finds fault with its input.
			if err := command.Run(); command.ProcessState == nil {
				return err
			}
			cpu[i] = append(cpu[i], command.ProcessState.UserTime()+command.ProcessState.SystemTime())
			return nil
		})
	}
	wall, err := timing.Medians(b.rounds, jobs...)
	if err != nil {
		return err
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(cpu[i]))[b.rounds/2].Seconds() }
	fmt.Printf("launch      tsc takes %.2f times as long as under --cpu-prof (%.2f s), and %.2f times its CPU time (%.2f s)\n",
		wall[1].Seconds()/wall[0].Seconds(), wall[0].Seconds(), median(1)/median(0), median(0))
	return nil
}
