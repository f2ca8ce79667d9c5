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

	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

func startServer() *testenv.Server {
	return must(testenv.StartServer(exec.Command(node, testenv.Workload("server.js"))))
}

func cpuTime(pid int) time.Duration { return proc.PID(pid).CPUTime() }

// lead returns how many percent more one server answers than another, when they are loaded in turn for a moment each.
func lead(first, second *testenv.Server) float64 {
	const window, windows = 25 * time.Millisecond, 40
	// By then jsprof has decided whether to keep its breakpoint.
	must(first.Load(1200 * time.Millisecond))
	var firsts, seconds []float64
	for range windows {
		firsts, seconds = append(firsts, float64(must(first.Load(window)))), append(seconds, float64(must(second.Load(window))))
	}
	return median(added(firsts, seconds))
}

// loss compares two equal servers with jsprof attached to one, and then without. So
// neither the machine's drift nor a lucky process counts.
func loss(servers []*testenv.Server, sampler string, connections int) string {
	var losses []float64
	servers[0].Connections, servers[1].Connections = connections, connections
	for round := range *rounds {
		watched, free := servers[round%2], servers[1-round%2]
		recorder := attach(watched, sampler)
		with := lead(watched, free)
		detach(recorder, unix.SIGINT)
		losses = append(losses, lead(watched, free)-with)
	}
	return fmt.Sprintf("%.1f%% ± %.1f", median(losses), uncertainty(losses))
}

// separate gives the servers the first processor and the load the others, since sharing one
// is most of the noise. It returns what undoes that.
func separate(servers []*testenv.Server) (undo func()) {
	var all, first unix.CPUSet
	check(unix.SchedGetaffinity(0, &all))
	others := all
	first.Set(0)
	others.Clear(0)
	confine := func(pid int, set *unix.CPUSet) {
		for _, tid := range must(proc.PID(pid).Threads()) {
			_ = unix.SchedSetaffinity(int(tid), set)
		}
	}
	for _, s := range servers {
		confine(s.PID(), &first)
	}
	confine(os.Getpid(), &others)
	return func() { confine(os.Getpid(), &all) }
}

func serverCost() {
	servers := []*testenv.Server{startServer(), startServer()}
	defer separate(servers)()
	for _, s := range servers {
		defer s.Stop()
		must(s.Load(3 * time.Second))
	}
	for _, way := range narrowed([]string{"perf", "ptrace", "perf, each in a control group"}, func(name string) string { return name }) {
		sampler, _, grouped := strings.Cut(way, ",")
		for _, s := range servers {
			if grouped {
				defer must(testenv.Isolate(s.PID())).Remove()
			}
		}
		waking, saturated := loss(servers, sampler, 1), loss(servers, sampler, 16)
		const steady = 10 * time.Second
		recorder := attach(servers[0], sampler)
		must(servers[0].Load(steady))
		before := cpuTime(recorder.Process.Pid)
		must(servers[0].Load(steady))
		fmt.Printf("Attached at 100 Hz with %s: %s of throughput, or %s if the server sleeps after each request; jsprof uses %.2f%% of a core and at most %s\n",
			way, saturated, waking,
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
	recorder := exec.Command("taskset", "--cpu-list", fmt.Sprint("0-", runtime.NumCPU()-1),
		*jsprof, "record", "-o", output(), "--sampler", sampler, "--pid", strconv.Itoa(s.PID()))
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
