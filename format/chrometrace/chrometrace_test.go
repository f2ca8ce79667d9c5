package chrometrace_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format/chrometrace"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(chrometrace.Read)

// events expands "B a 0, X b 1 2": a phase, a name or -, a time and a duration.
func events(short string) string {
	var all []string
	for event := range strings.SplitSeq(short, ",") {
		f := strings.Fields(event)
		text := fmt.Sprintf(`{"pid":1,"tid":"2","ph":%q,"name":%q,"ts":%s`, f[0], strings.Trim(f[1], "-"), f[2])
		if len(f) > 3 {
			text += `,"dur":` + f[3]
		}
		all = append(all, text+"}")
	}
	return "[" + strings.Join(all, ",")
}

func TestDurations(t *testing.T) {
	for short, want := range map[string]map[string]int64{
		"B a 0, B b 1, E b 4, E a 9":                   {"a": 6000, "a;b": 3000},
		"E a 9, E b 4, B b 1, B a 0":                   {"a": 6000, "a;b": 3000},
		"B a 0, B b 1, E - 4, E - 9":                   {"a": 6000, "a;b": 3000},
		"B a 0, B b 1, E done 4, E done 9":             {"a": 6000, "a;b": 3000},
		"X b 0 3, X a 0 9":                             {"a": 6000, "a;b": 3000},
		"B a 0, X b 0 3, E a 9":                        {"a": 6000, "a;b": 3000},
		"B a 0, X b 6 3":                               {"a": 6000, "a;b": 3000},
		"X a 0, X b 6 3":                               {"a": 6000, "a;b": 3000},
		"B a 0, B b 6, E a 9, E b 9":                   {"a": 6000, "a;b": 3000},
		"B a 0, E c 2, B c 2, E a 9":                   {"a": 9000},
		"E z 0, B a 1, E a 2, E a 3":                   {"a": 1000},
		"X a 0 10.001, X b 10 10":                      {"a": 10000, "b": 10000},
		"X a 0 10, X b 1 9.001":                        {"a": 1000, "a;b": 9000},
		"X a 1700000000000000.125 0.25, I mark 1.7e15": {"a": 250},
	} {
		// An array may end as a log does.
		for _, end := range []string{"]", "", ",\n", ",]"} {
			t.Run(short+end, func(t *testing.T) {
				formattest.Equal(t, formattest.Weights(read.Must(t, events(short)+end), formattest.Name), want)
			})
		}
	}
}

func TestProfileChunks(t *testing.T) {
	p := read.Must(t, `{"metadata":{"startTime":"2024-05-06T07:08:09Z"},"traceEvents":[
		{"args":{"data":{"cpuProfile":{"nodes":[{"id":3,"parent":2,"callFrame":{"functionName":"g","url":"a.js","scriptId":5,"lineNumber":7,"columnNumber":0}},
			{"id":4,"parent":77,"callFrame":{"functionName":"orphan"}}],"samples":[3,9,4]},"timeDeltas":[10,10,10],"lines":[9,0,0],"columns":[4,0,0]}},
			"id":"0x1","name":"ProfileChunk","ph":"P","pid":1,"tid":99,"ts":160},
		{"name":"Profile","ph":"P","id":"0x1","pid":1,"tid":2,"ts":100,"args":{"data":{"startTime":100}}},
		{"name":"ProfileChunk","ph":"P","id":"0x1","pid":1,"tid":99,"ts":120,"args":{"data":{"cpuProfile":{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}},
			{"id":2,"parent":1,"callFrame":{"functionName":"f","url":"a.js","scriptId":5}}],"samples":[2]},"timeDeltas":[10]}}},
		{"name":"ProfileChunk","ph":"P","id":"0x1","pid":1,"tid":99,"ts":170,"args":{}},
		{"name":"CpuProfile","ph":"I","pid":8,"tid":9,"ts":900,"args":{"data":{"cpuProfile":{"startTime":200,"endTime":300,"samples":[1],"timeDeltas":[7],
			"nodes":[{"id":1,"callFrame":{"functionName":"f","url":"a.js","scriptId":"61"}}]}}}},
		{"name":"thread_name","ph":"M","pid":1,"tid":2,"args":{"name":"CrRendererMain"}},
		{"name":"process_name","ph":"M","pid":1,"args":{"name":"Renderer"}},
		{"name":"MinorGC","ph":"X","pid":1,"tid":2,"ts":105,"dur":3,"args":{"name":[1],"data":{"startTime":"soon"}}},
		{"name":"Unsampled","ph":"X","pid":1,"tid":3,"ts":105,"dur":3}]}`)
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{
		"f js a.js:0:0 javascript":                                 17000,
		"f js a.js:0:0 javascript;g js a.js:8:1 javascript at 9:4": 10000,
		"(unknown) unknown other":                                  10000,
		"(truncated) label other;orphan host native":               10000,
	})
	formattest.Equal(t, p.Threads[1:], []profile.Thread{{PID: 1, TID: 2, Name: "CrRendererMain", Process: "Renderer", Engine: profile.V8}, {PID: 8, TID: 9, Engine: profile.V8}})
	formattest.Equal(t, formattest.Markers(p, formattest.Name), []string{"gc MinorGC| 5µs+3µs"})
	formattest.Equal(t, p.Samples.Time[4], 107*time.Microsecond)
	formattest.Equal(t, p.Meta.Start.Year(), 2024)
	formattest.Equal(t, len(p.Sources), 2) // one script, which two isolates number differently
}

const hermes = `{"traceEvents":[{"name":"thread_name","ph":"M","pid":7,"ts":"1","tid":"8","args":{"name":"js"}}],
	"samples":[{"ts":"100","pid":7,"tid":"8","weight":"1","sf":2},{"ts":"110","pid":7,"tid":"8","sf":3},{"ts":"120","pid":7,"tid":"8","sf":1}],
	"stackFrames":{"3":{"name":"[GC Young Gen]","category":"Metadata","parent":2},"1":{"name":"[root]","category":"root"},
	"2":{"name":"render(http://localhost:8081/index.bundle?dev=false:12:34)","category":"JavaScript","funcLine":"10","funcColumn":"5","parent":1}}}`

func TestHermes(t *testing.T) {
	const render = "render js http://localhost:8081/index.bundle?dev=false:10:5 javascript at 12:34"
	formattest.Equal(t, formattest.Weights(read.Must(t, hermes), formattest.Frame),
		map[string]int64{render: 10000, render + ";[GC Young Gen] label gc": 10000, "(root) label other": 10000})
	converted := `[{"ph":"X","name":"f","ts":0,"dur":1,"args":{"line":5,"column":2,"url":"/app/a.js","allocatedName":"f"}}]`
	formattest.Equal(t, formattest.Weights(read.Must(t, converted), formattest.Function), map[string]int64{"f js /app/a.js:5:2": 1000})
}

func TestRefusals(t *testing.T) {
	read.Refuses(t, map[string]string{
		"cycle":                     strings.Replace(hermes, `"parent":1`, `"parent":3`, 1),
		`parent "6", which does`:    strings.Replace(hermes, `"parent":1`, `"parent":6`, 1),
		`frame "6", which does not`: strings.Replace(hermes, `"sf":3`, `"sf":6`, 1),
		"has no time":               `[{"ph":"B","name":"a"}]`,
		"no CPU profile":            `{"traceEvents":[]}`,
		"cut short":                 `[{"ph":"B","name":"a","ts":1},{"ph":"E"`,
	})
}

func hermesSamples(frames string, samples ...string) string {
	return `{"samples":[` + strings.Join(samples, ",") + `],"stackFrames":{` + frames + `}}`
}

func TestSamplesAreNotChargedForGaps(t *testing.T) {
	const frames = `"1":{"name":"busy"},"2":{"name":"onTap"}`
	var samples []string
	for i := range 9 {
		samples = append(samples, fmt.Sprintf(`{"ts":"%d","sf":1}`, 2000*i))
	}
	p := read.Must(t, hermesSamples(frames, append(samples, `{"ts":"10000000","sf":2}`)...))
	formattest.Equal(t, formattest.Weights(p, formattest.Name), map[string]int64{"busy": 18e6, "onTap": 2e6})
	formattest.Equal(t, len(p.Notes), 1)

	p = read.Must(t, hermesSamples(frames, `{"ts":0,"sf":1,"weight":"3"}`, `{"ts":10,"sf":2,"weight":1}`))
	formattest.Equal(t, formattest.Weights(p, formattest.Name), map[string]int64{"busy": 15e3, "onTap": 5e3})
}

func TestNamelessFunctionsOfHermesStayApart(t *testing.T) {
	p := read.Must(t, hermesSamples(`"1":{"name":"","category":"JavaScript","funcVirtAddr":"41","offset":"0"},
		"2":{"name":"","category":"JavaScript","funcVirtAddr":"85","offset":"7"},
		"3":{"name":"(a.js:3:4)","category":"JavaScript"},"4":{"name":"(a.js:9:1)","category":"JavaScript"}`,
		`{"ts":0,"sf":1}`, `{"ts":1,"sf":2}`, `{"ts":2,"sf":3}`, `{"ts":3,"sf":4}`))
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{
		"(anonymous) js (bytecode):1:42 javascript":         1000,
		"(anonymous) js (bytecode):1:86 javascript at 1:93": 1000,
		"(anonymous) js a.js:3:4 javascript at 3:4":         1000,
		"(anonymous) js a.js:9:1 javascript at 9:1":         1000,
	})
}

func TestEventsKeepTheirFiles(t *testing.T) {
	p := read.Must(t, `[{"ph":"X","name":"parse","ts":0,"dur":1,"args":{"path":"src/a.ts"}},
		{"ph":"B","name":"check","ts":1,"args":{"path":"/app/src/a.ts"}},{"ph":"X","name":"relate","ts":2,"dur":2,"args":{"sourceId":7}},{"ph":"E","name":"check","ts":6},
		{"ph":"B","name":"check","ts":6},{"ph":"E","name":"check","ts":10,"args":{"path":"/app/b.ts"}},
		{"args":{"data":{"url":"http://host/c.js","lineNumber":3,"columnNumber":9}},"ph":"X","name":"FunctionCall","ts":10,"dur":7},
		{"ph":"X","name":"Layout","ts":11,"dur":1,"args":{"path":[1]}}]`)
	formattest.Equal(t, formattest.Weights(p, formattest.Function), map[string]int64{
		"parse label /app/src/a.ts:0:0":                                1000,
		"check label /app/src/a.ts:0:0":                                3000,
		"check label /app/src/a.ts:0:0;relate label /app/src/a.ts:0:0": 2000,
		"check label /app/b.ts:0:0":                                    4000,
		"FunctionCall label http://host/c.js:3:9":                      6000,
		"FunctionCall label http://host/c.js:3:9;Layout label":         1000,
	})
}

func TestAsynchronousEventsPairByID(t *testing.T) {
	for _, id := range []string{`"id":%d`, `"id":"0x%d"`, `"id2":{"local":"0x%d"}`} {
		event := func(phase string, n, at int) string {
			return fmt.Sprintf(`{"ph":%q,"name":"read","ts":%d,`+id+`}`, phase, at, n)
		}
		p := read.Must(t, "["+strings.Join([]string{event("b", 1, 0), event("b", 2, 1), event("e", 2, 2), event("e", 1, 9)}, ","))
		formattest.Equal(t, formattest.Markers(p, formattest.Name), []string{"event read| 0s+9µs", "event read| 1µs+1µs"})
	}
}

func TestSourceMapsSavedWithATrace(t *testing.T) {
	p := read.Must(t, `{"metadata":{"sourceMaps":[{"url":"https://host/app.js","sourceMapUrl":"https://host/app.js.map",
		"sourceMap":{"version":3,"sources":["src/cart.ts"],"sourcesContent":["\n\nfunction total() {}"],"names":[],"mappings":"AAEA,UAAc"}}]},
		"traceEvents":[{"name":"CpuProfile","ph":"I","ts":9,"args":{"data":{"cpuProfile":{"samples":[1],"timeDeltas":[7],
		"nodes":[{"id":1,"callFrame":{"functionName":"t","url":"https://host/app.js","scriptId":"1","lineNumber":0,"columnNumber":10}}]}}}}]}`)
	sourcemap.Apply(p, nil)
	formattest.Equal(t, formattest.Weights(p, formattest.Function), map[string]int64{"total js https://host/src/cart.ts:3:15": 7000})
}

func TestTotalsMatchSamples(t *testing.T) {
	chunk := func(pid int, samples string) string {
		return fmt.Sprintf(`{"name":"CpuProfile","ph":"I","pid":%d,"ts":9,"args":{"data":{"cpuProfile":{"samples":[%s],"timeDeltas":[7,7,8,9],"nodes":[
			{"id":1,"callFrame":{"functionName":"f","url":"a.js"}},{"id":2,"parent":1,"callFrame":{"functionName":"g","url":"a.js"}}]},"lines":[3,4,3,3]}}}`, pid, samples)
	}
	text := "[" + chunk(1, "1,2,2,9") + "," + chunk(2, "2,1,2,2")
	each, totals := read.Must(t, text), formattest.Reader(chrometrace.ReadTotals).Must(t, text)
	formattest.Equal(t, formattest.Weights(totals, formattest.Frame), formattest.Weights(each, formattest.Frame))
	formattest.Equal(t, totals.Meta.Duration, each.Meta.Duration)
	formattest.Equal(t, totals.Column(profile.SampleCount), []int64{1, 1, 1, 1, 3, 1})
}
