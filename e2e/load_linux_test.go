package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestFullMachineKeepsTotalsAndShares(t *testing.T) {
	for _, s := range []setting{staticBuild.of("24"), unprivileged.of("22"), withoutPerf.of("24")} {
		t.Run(s.String(), func(t *testing.T) {
			r := s.run(t, workload(t, "workers.js"), "32")
			var charged float64
			if _, err := fmt.Sscan(r.Stdout, &charged); err != nil {
				t.Fatal(err, r.Stderr)
			}
			var lost int64
			for _, m := range r.markers(profile.MarkerLost) {
				lost += m.Count
			}
			if total := r.weight().Seconds() * 1000 / charged; total < 0.95 || total > 1.05 || float64(lost) > charged/200 {
				t.Errorf("the profile has %v of %.0f ms, and %d samples were lost", r.weight(), charged, lost)
			}
			r.checkShares(t, map[string]float64{"major": 75, "minor": 25})
		})
	}
}

func TestHelperThreadsHaveALowerRateAndTrueWeights(t *testing.T) {
	r := staticBuild.of("24").run(t, testenv.Programs()[0].Args...)
	var main, helpers testenv.Tally
	var mainWeight, helpersWeight time.Duration
	for _, s := range r.samples {
		if s.thread.TID == s.thread.PID {
			main.Add(1)
			mainWeight += s.weight
		} else if s.has("PlatformWorkerThread*") {
			helpers.Add(1)
			helpersWeight += s.weight
		}
	}
	perMain, perHelper := mainWeight/time.Duration(max(main.Count(), 1)), helpersWeight/time.Duration(max(helpers.Count(), 1))
	if perMain > 1500*time.Microsecond || perHelper < 3*time.Millisecond || r.weight("(not sampled)") > r.weight()/10 {
		t.Errorf("a sample weighs %v on the main thread and %v on a helper; %v of %v is not sampled", perMain, perHelper, r.weight("(not sampled)"), r.weight())
	}
}

func TestBreakpointIsDroppedWhereItIsDear(t *testing.T) {
	const program = `const cell = new Int32Array(new SharedArrayBuffer(4));
for (let i = 0; i < 40000; i++) Atomics.wait(cell, 0, 0, 0.02);`
	s := staticBuild.of("24")
	for mode, want := range map[string]string{"auto": "while a thread woke", "on": "", "off": "--deopts is off"} {
		r := s.record(t, "--deopts", mode, "--", s.node(t), "-e", program)
		if r.noted("not recorded") != (want != "") || want != "" && !r.noted(want) {
			t.Errorf("--deopts %s: notes %q", mode, r.Notes)
		}
	}
}

func TestManyThreadsWithFewDescriptors(t *testing.T) {
	const program = `const { Worker } = require('worker_threads');
let started = 0;
for (let i = 0; i < 60; i++) new Worker('setInterval(() => {}, 1e6)', { eval: true }).on('online', () => ++started === 60 && setTimeout(spin));
function spin() { console.log(process.pid); for (;;); }`
	s := staticBuild.of("24")
	target := start(t, s.command(t, s.node(t), "-e", program))
	target.line(t)
	for _, limit := range []string{"64", "128", "256"} {
		path := filepath.Join(scratch(t), "out.jsprof")
		got := testenv.Run(t, s.command(t, "sh", "-c", `ulimit -n "$0" && exec "$@"`, limit, testenv.Binary(t), "record", "-o", path, "--pid", target.pid(), "--duration", "1s"))
		r := load(t, path)
		if got.Status != 0 || strings.Contains(got.Stderr, "exited") || r.weight("spin") < r.weight()/2 || r.Meta.Sampler == "ptrace" && !r.noted("ulimit -n is "+limit) {
			t.Errorf("with %s descriptors: %v in spin, exit status %d\n%s", limit, r.weight("spin"), got.Status, got.Stderr)
		}
	}
}

func TestStopsNeverCutAReadShort(t *testing.T) {
	const program = `const fs = require('fs'), buffer = Buffer.alloc(1 << 20);
let short = 0;
function reader(fd) { short += fs.readSync(fd, buffer) < buffer.length; }
for (const fd of ['/dev/urandom', '/dev/zero'].map((path) => fs.openSync(path))) for (let i = 0; i < 200; i++) reader(fd);
console.log(short);`
	r := withoutPerf.of("24").run(t, "-e", program)
	if r.Stdout != "0\n" || r.weight("reader") < r.weight()/2 {
		t.Errorf("%s reads were short, and the reader has %v of %v", r.Stdout, r.weight("reader"), r.weight())
	}
}
