// Command awaits measures how well --async finds the awaiting callers on each framework, and how long dump --async
// takes on a large heap. bench/requests has what --async costs.
//
//	go run ./bench/awaits [flags] [callers | dump]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	only    = flag.String("only", "", "measure just the cases that this `pattern` matches, such as koa/node24")
	samples = flag.Int("samples", 1000, "how many samples of the handlers' work each case takes")
	objects = flag.Int("objects", 10_000_000, "how many objects the heap has that is dumped")

	jsprof, scratch string
)

func main() {
	flag.Parse()
	os.Unsetenv("NODE_EXTRA_CA_CERTS")
	wanted, err := regexp.Compile(*only)
	if err == nil {
		scratch, err = os.MkdirTemp("", "jsprof-bench")
	}
	if err == nil {
		jsprof, err = testenv.Build()
	}
	if err == nil && flag.Arg(0) != "dump" {
		err = callers(wanted)
	}
	if err == nil && flag.Arg(0) != "callers" {
		err = dump()
	}
	os.RemoveAll(scratch)
	if err != nil {
		log.Fatal(err)
	}
}

func node(major string) string {
	return testenv.Root(".tools/npm/nodes/node_modules", "node"+major, "bin/node")
}

func callers(wanted *regexp.Regexp) error {
	fmt.Println("| Case | Samples | Awaited | By the other route | Points off |\n|---|--:|--:|--:|--:|")
	for _, framework := range []string{"http", "express", "fastify", "koa", "hono", "nest"} {
		for _, major := range testenv.NodeMajors {
			if name := framework + "/node" + major; wanted.MatchString(name) {
				if err := measure(name, testenv.ServiceNamed(framework), major); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
	}
	return nil
}

func measure(name string, s testenv.Service, major string) error {
	command, err := s.Command(node(major), "", false)
	if err != nil {
		return err
	}
	server, err := testenv.StartService(command)
	if err != nil {
		return err
	}
	defer server.Stop()
	output := filepath.Join(scratch, strings.ReplaceAll(name, "/", "-")+".jsprof")
	recorder := exec.Command(jsprof, "record", "--async", "--rate", "2000", "-o", output, "--pid", strconv.Itoa(server.PID()))
	if err := recorder.Start(); err != nil {
		return err
	}
	defer func() {
		_ = recorder.Process.Signal(os.Interrupt)
		_ = recorder.Wait()
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if _, err := server.Load(500 * time.Millisecond); err != nil {
			return err
		}
		p, err := format.ReadFile(output)
		if err != nil {
			continue // nothing is saved yet
		}
		if got := scoreOf(p); got.samples >= *samples {
			truth, err := server.Truth()
			fmt.Printf("| %s | %d | %.1f%% | %d | %.1f |\n", name, got.samples, 100*got.awaited/got.work, got.wrong, 100*(got.orders/got.work-truth.OrderShare()))
			return err
		}
	}
	return fmt.Errorf("fewer than %d samples came", *samples)
}

// score is of the samples of the work that two routes share.
type score struct {
	samples, wrong int
	// Of the weight of the work, awaited has an awaiting caller, and orders has the first route's handler.
	work, awaited, orders float64
}

// scoreOf knows a route's handler by the text of the line at which it awaits. See testdata/services/work.cjs.
func scoreOf(p *profile.Profile) (s score) {
	for i, stack := range p.Samples.Stack {
		var kind string
		var lines []string
		for _, id := range p.AppendFrames(nil, stack) {
			frame := &p.Frames[id]
			function := &p.Functions[frame.Function]
			if function.Name == "orderWork" || function.Name == "userWork" {
				kind = strings.TrimSuffix(function.Name, "Work")
			}
			if kind != "" && frame.Flags&profile.Awaiting != 0 {
				lines = append(lines, strings.Split(p.Sources[function.Source].Text, "\n")[max(frame.Line-1, 0)])
			}
		}
		if kind == "" {
			continue
		}
		serves := func(kind string) bool {
			return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "serve('"+kind+"')") })
		}
		weight := float64(p.Samples.Values[0][i])
		s.samples, s.work = s.samples+1, s.work+weight
		if len(lines) > 0 {
			s.awaited += weight
		}
		if serves("order") {
			s.orders += weight
		}
		if serves(map[string]string{"order": "user", "user": "order"}[kind]) {
			s.wrong++
		}
	}
	return s
}

func dump() error {
	const waiting, program = 10_000, `
const never = new Promise(() => {});
async function inner() { await never; }
async function outer() { await inner(); }
globalThis.kept = [never, Array.from({ length: %d }, (_, i) => ({ i, next: null })), Array.from({ length: %d }, outer)];
setInterval(() => {}, 1e6);
console.log(0);`
	server, err := testenv.StartServer(exec.Command(node("24"), "--max-old-space-size=8192", "-e", fmt.Sprintf(program, *objects, waiting)))
	if err != nil {
		return err
	}
	defer server.Stop()
	command, began := exec.Command(jsprof, "dump", "--async", "--pid", strconv.Itoa(server.PID())), time.Now()
	out, err := command.Output()
	if err != nil || !strings.Contains(string(out), "10,000 awaiting") {
		return fmt.Errorf("dump --async: %w\n%s", err, out)
	}
	fmt.Printf("dump --async finds %d chains among %d objects in %v, with %v of CPU time\n", waiting, *objects,
		time.Since(began).Round(time.Millisecond), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Round(time.Millisecond))
	return nil
}
