package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

func startServer() *testenv.Server {
	return must.Get(testenv.StartServer(exec.Command(node, testenv.Workload("server.js"))))
}

func cpuTime(pid int) time.Duration { return proc.PID(pid).CPUTime() }

func loss(servers []*testenv.Server, sampler string, connections int) string {
	servers[0].Connections, servers[1].Connections = connections, connections
	var losses []float64
	for round := range *rounds {
		losses = append(losses, must.Get(timing.Loss(servers[round%2], servers[1-round%2], func(s *testenv.Server) func() {
			recorder := attach(s, sampler)
			return func() { detach(recorder, unix.SIGINT) }
		})))
	}
	return fmt.Sprintf("%.1f%% ± %.1f", timing.Median(losses), timing.Uncertainty(losses))
}

func serverCost() {
	servers := []*testenv.Server{startServer(), startServer()}
	defer must.Get(timing.Separate(servers))()
	for _, s := range servers {
		defer s.Stop()
		must.Get(s.Load(3 * time.Second))
	}
	for _, way := range narrowed([]string{"perf", "ptrace", "perf, each in a control group"}, func(name string) string { return name }) {
		sampler, _, grouped := strings.Cut(way, ",")
		for _, s := range servers {
			if grouped {
				defer must.Get(testenv.Isolate(s.PID())).Remove()
			}
		}
		waking, saturated := loss(servers, sampler, 1), loss(servers, sampler, 16)
		const steady = 10 * time.Second
		recorder := attach(servers[0], sampler)
		must.Get(servers[0].Load(steady))
		before := cpuTime(recorder.Process.Pid)
		must.Get(servers[0].Load(steady))
		fmt.Printf("Attached at 100 Hz with %s: %s of throughput, or %s if the server sleeps after each request; jsprof uses %.2f%% of a core and at most %s\n",
			way, saturated, waking,
			100*(cpuTime(recorder.Process.Pid)-before).Seconds()/steady.Seconds(), proc.PID(recorder.Process.Pid).Status("VmHWM"))
		detach(recorder, unix.SIGINT)
	}

	var stops []float64
	s := must.Get(ptrace.New(10*time.Millisecond, ptrace.Mode{Running: true}))
	s.OnStop = func(d time.Duration) { stops = append(stops, 1000*milliseconds(d)) }
	must.Succeed(s.Attach(servers[0].PID()))
	must.Get(servers[0].Load(5 * time.Second))
	s.Close()
	fmt.Printf("From seizing a thread to letting it go takes ptrace %.0f µs (median of %d)\n", timing.Median(stops), len(stops))
}

func attach(s *testenv.Server, sampler string) *exec.Cmd {
	recorder := exec.Command("taskset", "--cpu-list", fmt.Sprint("0-", runtime.NumCPU()-1),
		*jsprof, "record", "-o", output(), "--sampler", sampler, "--pid", strconv.Itoa(s.PID()))
	must.Succeed(recorder.Start())
	return recorder
}

func detach(recorder *exec.Cmd, signal os.Signal) {
	must.Succeed(recorder.Process.Signal(signal))
	_ = recorder.Wait()
}

func soak() {
	const attaches = 1000
	s := startServer()
	defer s.Stop()
	requests := must.Get(s.Harass(attaches, func(args ...string) *exec.Cmd {
		return exec.Command(*jsprof, append([]string{"record", "-o", output()}, args...)...)
	}))
	fmt.Printf("%d rounds of attaching, detaching and kill -9: %d requests, none failed\n", attaches, requests)
}
