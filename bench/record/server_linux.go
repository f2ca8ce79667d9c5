package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/proc"
	"github.com/jsprof/jsprof/internal/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/testenv"
)

func startServer() *testenv.Server {
	return must(testenv.StartServer(exec.Command(node, testenv.Workload("server.js"))))
}

func cpuTime(pid int) time.Duration { return proc.PID(pid).CPUTime() }

// serverCost loads two equal servers in turn, a moment each, while jsprof is attached to one.
// They swap roles each round, so neither the machine's drift nor a lucky process counts.
func serverCost() {
	const window, windows = 100 * time.Millisecond, 10
	servers := []*testenv.Server{startServer(), startServer()}
	for _, s := range servers {
		defer s.Stop()
		must(s.Load(3 * time.Second))
	}
	for _, sampler := range []string{"perf", "ptrace"} {
		var losses []float64
		for round := range 2 * *rounds {
			watched, free := servers[round%2], servers[1-round%2]
			recorder := attach(watched, sampler)
			must(watched.Load(5 * window))
			var with, without []float64
			for range windows {
				with, without = append(with, float64(must(watched.Load(window)))), append(without, float64(must(free.Load(window))))
			}
			losses = append(losses, -median(added(with, without)))
			detach(recorder, unix.SIGINT)
		}
		var pairs []float64
		for i := 0; i < len(losses); i += 2 {
			pairs = append(pairs, (losses[i]+losses[i+1])/2)
		}

		const steady = 10 * time.Second
		recorder := attach(servers[0], sampler)
		must(servers[0].Load(steady))
		before := cpuTime(recorder.Process.Pid)
		must(servers[0].Load(steady))
		fmt.Printf("Attached at 100 Hz with %s: %.1f%% ± %.1f of throughput; jsprof uses %.2f%% of a core and at most %s\n", sampler, median(pairs), uncertainty(pairs),
			100*(cpuTime(recorder.Process.Pid)-before).Seconds()/steady.Seconds(), proc.PID(recorder.Process.Pid).Status("VmHWM"))
		detach(recorder, unix.SIGINT)
	}

	var stops []float64
	s := must(ptrace.New(10*time.Millisecond, ptrace.Mode{Running: true}))
	s.OnStop = func(d time.Duration) { stops = append(stops, 1000*milliseconds(d)) }
	check(s.Attach(servers[0].PID()))
	must(servers[0].Load(5 * time.Second))
	s.Close()
	fmt.Printf("From seizing a thread to letting it go takes ptrace %.0f µs (median of %d)\n", median(stops), len(stops))
}

func attach(s *testenv.Server, sampler string) *exec.Cmd {
	recorder := exec.Command(*jsprof, "record", "-o", output(), "--sampler", sampler, "--pid", strconv.Itoa(s.PID()))
	check(recorder.Start())
	return recorder
}

func detach(recorder *exec.Cmd, signal os.Signal) {
	check(recorder.Process.Signal(signal))
	_ = recorder.Wait()
}

func soak() {
	const attaches = 1000
	s := startServer()
	defer s.Stop()
	requests := must(s.Harass(attaches, func(args ...string) *exec.Cmd {
		return exec.Command(*jsprof, append([]string{"record", "-o", output()}, args...)...)
	}))
	fmt.Printf("%d rounds of attaching, detaching and kill -9: %d requests, none failed\n", attaches, requests)
}
