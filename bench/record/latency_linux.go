package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/testenv"
)

func output() string { return filepath.Join(scratch, "out.jsprof") }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// stamped runs a command that prints the time first, and returns how long that took to come, how long
// the command went on after it, and the rest of its output.
func stamped(args ...string) (before, after float64, rest string) {
	start := time.Now()
	out := must.Get(exec.Command(args[0], args[1:]...).Output())
	end := time.Now()
	stamp, rest, _ := strings.Cut(string(out), "\n")
	at := time.Unix(0, must.Get(strconv.ParseInt(stamp, 10, 64)))
	return milliseconds(at.Sub(start)), milliseconds(end.Sub(at)), rest
}

func latency() {
	var plain, starts, restarts, ends, dumps []float64
	var memory string
	for range *rounds {
		// The kernel switches its perf hooks off a second after their last use, and the next user waits for them.
		time.Sleep(1200 * time.Millisecond)
		start, _, _ := stamped(*jsprof, "record", "-o", output(), "--", "date", "+%s%N")
		restart, _, _ := stamped(*jsprof, "record", "-o", output(), "--", "date", "+%s%N")
		restarts = append(restarts, restart)
		alone, _, _ := stamped("date", "+%s%N")
		_, end, rest := stamped(append([]string{
			*jsprof, "record", "-o", output(), "--", "sh", "-c", `"$@" >/dev/null; peak=$(grep VmHWM /proc/$PPID/status); date +%s%N; echo $peak`, "sh", node,
		}, testenv.Programs()[0].Args...)...)
		plain, starts, ends, memory = append(plain, alone), append(starts, start), append(ends, end), strings.TrimSpace(rest)
	}
	fmt.Printf("A launched program starts %.1f ms later than without jsprof, or %.1f ms while perf events are in use already\n",
		timing.Median(starts)-timing.Median(plain), timing.Median(restarts)-timing.Median(plain))
	fmt.Printf("jsprof has printed its table and exited %.1f ms after tsc (%s)\n", timing.Median(ends), memory)

	stuck := exec.Command(node, testenv.Workload("stuck.js"))
	must.Succeed(stuck.Start())
	defer stuck.Process.Kill() //nolint:errcheck // it would end by itself
	time.Sleep(500 * time.Millisecond)
	for range *rounds {
		start := time.Now()
		if out := must.Get(exec.Command(*jsprof, "dump", "--pid", strconv.Itoa(stuck.Process.Pid)).Output()); !bytes.Contains(out, []byte("validateEmail")) {
			must.Succeed(fmt.Errorf("dump printed:\n%s", out))
		}
		dumps = append(dumps, milliseconds(time.Since(start)))
	}
	fmt.Printf("dump of stuck.js takes %.0f ms\n", timing.Median(dumps))
}

func highRate() {
	must.Succeed(exec.Command(*jsprof, "record", "-o", output(), "--rate", "10000", "--", node, testenv.Workload("inlined.js")).Run())
	totals := analysis.Weigh(must.Get(format.ReadFile(output()))).Totals
	fmt.Printf("At 10 kHz on one busy thread: %d samples, %+v\n", totals.Samples, totals.Quality)
}
