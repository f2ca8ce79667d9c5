package perfscript_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/perfscript"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(perfscript.Read)

const nodeSamples = `# captured on: today
V8 Worker 2 70/72 [001] 100.002000:    1000000 cpu-clock:ppp: 
	ffffffff816d92ca clear_page+0x7a ([kernel.kallsyms])
	          5678 std::max<int>(int, int) const+0x1 (inlined)
	          5678 Collect(void (*)(int))+0x10 (/opt/my app/node (deleted))
  heap.cc:12
	          9abc [unknown] (/lib/libc.so.6)
	             0 [unknown] ([unknown])

node 70/70 100.001500: PERF_RECORD_COMM: node:70/70
node 70/70 [000] 100.001000:    1000000 cpu-clock:ppp: 
	    7f00aa RegExp.> src: 'a+b' flags: 'g'+0x4 (/tmp/perf-70.map)
	    7f00bb JS:*'get size file:///app/a%20b.mjs:3:14+0x20 (/tmp/perf-70.map)
	    7f00cc Builtin:ArrayMap+0x9 (/tmp/perf-70.map)
	    7f00dd LazyCompile:~ /app/old.js:7 (/tmp/perf-70.map)
`

func TestFrames(t *testing.T) {
	p := read.Must(t, strings.ReplaceAll(nodeSamples, "\n", "\r\n"))
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{
		"(unknown) unknown other;[libc.so.6] native /lib/libc.so.6:0:0 other;Collect(void (*)(int)) native /opt/my app/node (deleted):0:0 other;" +
			"std::max<int>(int, int) const native other inlined;clear_page kernel [kernel.kallsyms]:0:0 kernel": 1e6,
		"(anonymous) js /app/old.js:7:0 javascript interpreter;Array.prototype.map builtin javascript;get size js /app/a b.mjs:3:14 javascript optimized;RegExp: a+b regexp regexp": 1e6,
	})
	formattest.Equal(t, p.Meta.ValueTypes[0], profile.CPUTime)
	formattest.Equal(t, p.Threads[p.Samples.Thread[1]], profile.Thread{PID: 70, TID: 72, Name: "V8 Worker 2"})
	formattest.Equal(t, p.Notes, nil)
}

func TestLostSamplesAreCounted(t *testing.T) {
	p := read.Must(t, "node 70/70 [000] 100.001700: PERF_RECORD_LOST lost 41\n"+nodeSamples)
	formattest.Equal(t, p.Markers, []profile.Marker{{Kind: profile.MarkerLost, Time: 1700 * time.Microsecond, Count: 41}})
}

func TestHeaders(t *testing.T) {
	for text, want := range map[string][]string{
		"a 1 cycles:\n\t1 f (m)\n":                 {"0s 1 f"},
		"kworker/0:1 1 250 cycles:u:\n\t1 f (m)\n": {"0s 250 f"},
		"      dd 5 1.000001: 7 cycles: 1f f+0x1 (m)\n      dd 5 1.000003: 9 cycles: 2 g (m)": {"0s 7 f", "2µs 9 g"},
		"a\t1 [0] 1.100000:\t5 x:\n  1\tf (m)\n\na\t1 [0] 1.5:\t5 x:\n  1\tg (m)":             {"0s 5 g", "99.995ms 5 f"},
		"a 1 1.000000001: 5 x:\n\t1 f (m)\n\na 1 1.000000003: 9 y:\n\n":                       {"0s 1 f", "2ns 1 (unknown)"},
		"a 1 [0] 1.000000: sched:sched_switch: prev=a ==> next=b\n\t1 f (m)\n":                {"0s 1 f"},
	} {
		if !perfscript.Detect([]byte(text)) {
			t.Errorf("%q is not recognised", text)
		}
		formattest.Equal(t, formattest.Timeline(read.Must(t, text)), want)
	}
	if perfscript.Detect([]byte("main;label 1: x 5\nadd 12\n")) {
		t.Error("collapsed stacks are recognised")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(nodeSamples)
	f.Fuzz(func(t *testing.T, text string) {
		perfscript.Detect([]byte(text))
		if p, _ := perfscript.Read(strings.NewReader(text)); p != nil && p.Validate() != nil {
			t.Error(p.Validate())
		}
	})
}
