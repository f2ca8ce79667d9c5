package e2e

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// lastCounters returns the latest values in a recording that is being written, by thread and name.
func lastCounters(path string) map[int]map[string]float64 {
	last := map[int]map[string]float64{}
	if p, err := format.ReadFile(path); err == nil {
		for _, c := range analysis.Counters(p) {
			tid := p.Threads[c.Thread].TID
			if last[tid] == nil {
				last[tid] = map[string]float64{}
			}
			last[tid][c.Name] = float64(c.Points[len(c.Points)-1].Value)
		}
	}
	return last
}

func TestMemoryCountersAgreeWithNode(t *testing.T) {
	// Only the worker runs in the end, and it allocates nothing.
	const program = `new (require('worker_threads').Worker)(process.argv[1], { eval: true })`
	const worker = `
globalThis.kept = [Array.from({ length: 5e5 }, (_, id) => ({ id })), Buffer.alloc(4e7, 1)];
gc(); gc();
const used = (name) => require('v8').getHeapSpaceStatistics().find((s) => s.space_name == name).space_used_size;
const { heapUsed, external, rss } = process.memoryUsage();
require('fs').writeSync(1, JSON.stringify({
  'heap used': heapUsed, 'heap after collection': heapUsed, 'external memory': external, 'resident memory': rss,
  'heap: old space': used('old_space'), 'heap: large objects': used('large_object_space'),
}) + '\n');
for (const end = Date.now() + 6e4, cell = new Int32Array(new SharedArrayBuffer(4)); ; ) {
  for (let i = 0; i < 1e6; i++) cell[0]++;
  Atomics.wait(cell, 0, cell[0], 1);
  if (Date.now() > end) break;
}`
	eachVersion(t, func(t *testing.T, s setting) {
		path := filepath.Join(scratch(t), "out.jsprof")
		target := start(t, s.command(t, s.node(t), "--expose-gc", "-e", program, worker))
		var truth map[string]float64
		if err := json.Unmarshal([]byte(target.line(t)), &truth); err != nil {
			t.Fatal(err)
		}
		start(t, s.jsprof(t, "record", "-o", path, "--pid", target.pid()))
		var got map[string]float64
		await(t, "the worker's counters", func() bool {
			all := lastCounters(path)
			for tid, counters := range all {
				if resident := all[target.Process.Pid][profile.CounterResident]; tid != target.Process.Pid && counters[profile.CounterHeap] > 0 && resident > 0 {
					got, counters[profile.CounterResident] = counters, resident
				}
			}
			return got != nil
		})
		for name, want := range truth {
			// Printing allocates a little, and V8 gives pages back in its own time.
			slack := 0.05*want + 1e6
			if name == profile.CounterResident {
				slack = want / 2
			}
			if math.Abs(got[name]-want) > slack {
				t.Errorf("%s is %.0f, want %.0f", name, got[name], want)
			}
		}
	}, unprivileged)
}

func TestALeakIsPointedOut(t *testing.T) {
	const program = `
const kept = [];
setInterval(() => { kept.push(new Array(250_000).fill(0.5)); gc(); }, 100);
setTimeout(process.exit, 6e4);`
	eachSampler(t, func(t *testing.T, s setting) {
		path := filepath.Join(scratch(t), "out.jsprof")
		start(t, s.jsprof(t, "record", "--rate", "200", "-o", path, "--", s.node(t), "--expose-gc", "-e", program))
		await(t, "the report to tell of the leak", func() bool {
			text := strings.Join(strings.Fields(testenv.Run(t, s.jsprof(t, "report", path)).Stdout), " ")
			return strings.Contains(text, "The heap keeps growing") && strings.Contains(text, "jsprof heap --growth")
		})
	})
}
