// Command requests measures how well --requests labels samples on each framework, and what it costs beside @datadog/pprof.
//
//	go run ./bench/requests [flags] [accuracy] [cost]
//
// With no part named, it measures accuracy alone.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	only    = flag.String("only", "", "measure just the cases that this `pattern` matches, such as koa/node24/traced")
	samples = flag.Int("samples", 1000, "how many samples of the handlers' work each case takes")
	work    = flag.String("work", "400000", "how many `steps` of a loop a handler takes when accuracy is measured")
	service = flag.String("service", "fastify", "the service whose throughput is measured")
	rounds  = flag.Int("rounds", 7, "how often each profiler's cost is measured")

	jsprof, scratch string
)

func main() {
	flag.Parse()
	os.Unsetenv("NODE_EXTRA_CA_CERTS")
	var err error
	if scratch, err = os.MkdirTemp("", "jsprof-bench"); err == nil {
		jsprof, err = testenv.Build()
	}
	if err == nil && (flag.NArg() == 0 || slices.Contains(flag.Args(), "accuracy")) {
		err = accuracy()
	}
	if err == nil && slices.Contains(flag.Args(), "cost") {
		err = cost()
	}
	os.RemoveAll(scratch)
	if err != nil {
		log.Fatal(err)
	}
}

func start(s testenv.Service, major string, traced bool, environment ...string) (*testenv.Server, error) {
	node := testenv.Root(".tools/npm/nodes/node_modules", "node"+major, "bin/node")
	command, err := s.Command(node, filepath.Join(scratch, "next"), traced)
	if err != nil {
		return nil, err
	}
	command.Env = append(command.Env, environment...)
	return testenv.StartService(command)
}

func output() string { return filepath.Join(scratch, "out.jsprof") }

// attach lets jsprof use every processor, wherever the benchmark keeps itself.
func attach(s *testenv.Server, flags ...string) (detach func()) {
	os.Remove(output())
	args := []string{"--cpu-list", fmt.Sprint("0-", runtime.NumCPU()-1), jsprof, "record", "-o", output(), "--pid", strconv.Itoa(s.PID())}
	recorder := exec.Command("taskset", append(args, flags...)...)
	if err := recorder.Start(); err != nil {
		log.Print(err)
		return func() {}
	}
	return func() {
		_ = recorder.Process.Signal(os.Interrupt)
		_ = recorder.Wait()
	}
}

func accuracy() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	fmt.Println("| Case | Samples | Labelled | Wrongly | Points off | With a span | Wrongly | Values of URLs |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, s := range testenv.Services {
		for n, major := range testenv.NodeMajors {
			for _, kind := range []string{"plain", "traced"} {
				// Node.js 20 keeps stores as 22 does, and 26 as 24.
				name, byDefault := fmt.Sprintf("%s/node%s/%s", s.Name, major, kind), kind == "plain" || n == 1 || n == 2
				// These two do some of their work outside the spans whose truth is known.
				if kind == "traced" && (s.Name == "styles" || s.Name == "traps") {
					continue
				}
				if wanted.MatchString(name) && (byDefault || *only != "") {
					if err := measure(name, s, major, kind == "traced"); err != nil {
						return fmt.Errorf("%s: %w", name, err)
					}
				}
			}
		}
	}
	return nil
}

func measure(name string, s testenv.Service, major string, traced bool) error {
	server, err := start(s, major, traced, "ROUNDS="+*work)
	if err != nil {
		return err
	}
	defer server.Stop()
	defer attach(server, "--requests", "--rate", "2000")()
	score, truth, err := s.Measure(server, *samples, func() (*profile.Profile, error) { return format.ReadFile(output()) })
	if err != nil {
		return err
	}
	percent := func(v testenv.Verdicts) float64 { return 100 * float64(v.Count()-v.Missing) / float64(v.Count()) }
	fmt.Printf("| %s | %d | %.1f%% | %d | %.1f | %.1f%% | %d | %d |\n", name, score.Routes.Count(), percent(score.Routes), len(score.Routes.Wrong),
		100*(score.OrderShare()-truth.OrderShare()), percent(score.Spans), len(score.Spans.Wrong), len(score.Leaks))
	for _, wrong := range slices.Concat(score.Routes.Wrong, score.Spans.Wrong) {
		log.Print(name, " has ", wrong)
	}
	return nil
}

// cost saturates a service whose handlers do next to nothing, on a version of Node.js in which the peer has its cheapest contexts.
func cost() error {
	loaded := testenv.ServiceNamed(*service)
	if loaded.Name == "" {
		return fmt.Errorf("there is no service %q", *service)
	}
	var servers []*testenv.Server
	for range 2 {
		server, err := start(loaded, "24", false, "ROUNDS=1000", "NODE_OPTIONS=--require "+strconv.Quote(testenv.Root("bench/requests/datadog.cjs")))
		if err != nil {
			return err
		}
		defer server.Stop()
		if _, err := server.Load(3 * time.Second); err != nil {
			return err
		}
		servers = append(servers, server)
	}
	undo, err := timing.Separate(servers)
	if err != nil {
		return err
	}
	defer undo()
	profilers := []struct {
		name   string
		watch  func(*testenv.Server) func()
		losses []float64
	}{
		{name: "jsprof --requests --async", watch: func(s *testenv.Server) func() { return attach(s, "--requests", "--async", "--rate", "100") }},
		{name: "@datadog/pprof with contexts", watch: func(s *testenv.Server) func() {
			toggle := func() { _ = unix.Kill(s.PID(), unix.SIGUSR2) }
			toggle()
			return toggle
		}},
	}
	for round := range *rounds {
		for i := range profilers {
			loss, err := timing.Loss(servers[round%2], servers[1-round%2], profilers[i].watch)
			if err != nil {
				return err
			}
			profilers[i].losses = append(profilers[i].losses, loss)
		}
	}
	for _, p := range profilers {
		fmt.Printf("At 100 Hz, %s costs %s %.1f%% ± %.1f of its throughput\n", p.name, *service, timing.Median(p.losses), timing.Uncertainty(p.losses))
	}
	return nil
}
