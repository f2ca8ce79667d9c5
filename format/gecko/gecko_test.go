package gecko_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format/gecko"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(gecko.Read)

const page = `{"libs":[{"start":4096,"end":8192,"offset":0,"path":"/lib/libxul.so","codeId":"ab"}],
"meta":{"version":34,"startTime":1700000000010,"categories":[{"name":"Other","subcategories":["Other"]},
	{"name":"JavaScript","subcategories":["Other","Interpreter","JIT (ion)","Builtin API","Wasm (baseline)"]},{"name":"GC / CC","subcategories":["Other"]}]},
"sources":{"schema":{"id":0,"filename":1,"startLine":2,"startColumn":3,"sourceMapURL":4},"data":[["x","file:///a.js",1,1,"a.map"],["y","file:///a.js",1,1]]},
"pausedRanges":[{"startTime":8,"endTime":9,"reason":"profiler-paused"},{"startTime":1,"endTime":2,"reason":"collecting"}],
"threads":[{"name":"GeckoMain","processName":"Web Content","pid":5,"tid":6,
	"stringTable":["(root)","file:///a.js[0]","f (file:///a.js:3:14)[0]","f (file:///a.js:3:14)[1]","0x1010","JSON.parse","w (a.wasm:30)","Bailout","Invalidate","GCMinor","DOMEvent","click"],
	"frameTable":{"data":[[0],[1,false,77,null,9,1,1,1],[2,false,77,null,4,2,1,2],[3,false,78,null,null,null,1,2],[4],[5,true,0,null,null,null,1,3],[6,false,0,null,null,null,1,4]],
		"schema":{"location":0,"relevantForJS":1,"innerWindowID":2,"implementation":3,"line":4,"column":5,"category":6,"subcategory":7}},
	"stackTable":{"schema":{"prefix":0,"frame":1},"data":[[null,0],[0,1],[1,2],[2,4],[0,3],[0,5],[0,6]]},
	"samples":{"schema":{"stack":0,"time":1,"threadCPUDelta":2},"data":[[3,2,900],[4,4],[5,6],[6,8],[null,10]]},
	"markers":{"schema":{"name":0,"startTime":1,"endTime":2,"phase":3,"category":4,"data":5},"data":[
		[7,3,0,0,1,{"type":"Text","name":"TranspiledCacheIR at GetArg on line 4 of file:///a.js:3"}],
		[8,4,0,0,1,{"type":"Text","name":"file:///a.js:20:2"}],[9,5,6,1,2],
		[10,6,0,2,0,{"name":11,"stack":{"samples":{"schema":{"stack":0,"time":1},"data":[[1,6]]}}}],[10,0,7,3,0,null]]}}]}`

const browser = `{"meta":{"version":34,"interval":2,"startTime":1700000000000,"sampleUnits":{"threadCPUDelta":"µs"}},"threads":[],"processes":[` + page + `]}`

func TestSubProcess(t *testing.T) {
	p := read.Must(t, browser)
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{
		"(program) js /a.js:0:0 javascript at 9:1 interpreter;f js /a.js:3:14 javascript at 4:2 optimized;0x10 native /lib/libxul.so:0:0 other": 2e6,
		"f js /a.js:3:14 javascript optimized realm 1": 2e6,
		"JSON.parse builtin javascript":                2e6,
		"w wasm a.wasm:30:0 wasm baseline":             2e6,
		"":                                             2e6,
	})
	formattest.Equal(t, formattest.Markers(p, formattest.Frame), []string{
		"pause | 8ms+1ms",
		"deopt TranspiledCacheIR|eager 3ms+0s f js /a.js:3:14 javascript at 4:0 optimized",
		"deopt Invalidate|lazy 4ms+0s (anonymous) js /a.js:20:2 javascript at 20:2 optimized",
		"gc GCMinor| 5ms+1ms",
		"event DOMEvent|click 6ms+1ms (program) js /a.js:0:0 javascript at 9:1 interpreter",
	})
	formattest.Equal(t, p.Threads[1:], []profile.Thread{{PID: 5, TID: 6, Name: "GeckoMain", Process: "Web Content", Engine: profile.SpiderMonkey}})
	formattest.Equal(t, p.Meta.Start, time.UnixMilli(1700000000010))
	formattest.Equal(t, p.Column(profile.CPUTime), []int64{900_000, 0, 0, 0, 0})
}

func TestSourceIndexKeepsScriptsApart(t *testing.T) {
	p := read.Must(t, browser)
	first, second := p.FunctionOf(p.Stacks[p.Samples.Stack[0]].Parent), p.FunctionOf(p.Samples.Stack[1])
	formattest.Equal(t, []profile.Source{p.Sources[first.Source], p.Sources[second.Source]}, []profile.Source{{URL: "/a.js", MapURL: "a.map"}, {URL: "/a.js"}})
}

func TestExportEndsLocationsInSourceIndex(t *testing.T) {
	b := analysistest.New()
	b.Texts["/a.js"] = "one"
	b.Run(1, "f@/a.js:3:14;stub kind=native")
	b.Texts["/a.js"] = "another"
	b.Run(1, "f@/a.js:3:14")
	var out bytes.Buffer
	if err := gecko.Write(&out, b.Profile); err != nil {
		t.Fatal(err)
	}
	var file struct {
		Sources struct{ Data [][]any }
		Threads []struct{ StringTable []string }
	}
	if err := json.Unmarshal(out.Bytes(), &file); err != nil {
		t.Fatal(err)
	}
	formattest.Equal(t, file.Threads[0].StringTable, []string{"f (file:///a.js:3:14)[0]", "stub", "f (file:///a.js:3:14)[1]"})
	formattest.Equal(t, fmt.Sprint(file.Sources.Data), "[[1 file:///a.js 1 1 <nil> one] [2 file:///a.js 1 1 <nil> another]]")
	formattest.Equal(t, read.Must(t, out.String()).Sources, b.Sources)
}

func oneFrame(location string) string {
	return fmt.Sprintf(`{"meta":{"version":9},"threads":[{"stringTable":[%q],"frameTable":{"schema":{"location":0},"data":[[0]]},
		"stackTable":{"schema":{"prefix":0,"frame":1},"data":[[null,0]]},"samples":{"schema":{"stack":0,"time":1},"data":[[0,1]]}}]}`, location)
}

func TestLocations(t *testing.T) {
	for location, want := range map[string]string{
		"f (http://host:80/a.js:12)":               "f js http://host:80/a.js:12:0",
		"get x (http://h/a (1).js:1:2)":            "get x js http://h/a (1).js:1:2",
		"f/< (resource://a.js -> chrome://b.js:7)": "f/< js chrome://b.js:7:0",
		"f (g) (http://h/a.js:1:2)":                "f (g) js http://h/a.js:1:2",
		"http://h/a.js:5:9":                        "(anonymous) js http://h/a.js:5:9",
		"http://h/a.js:1":                          "(program) js http://h/a.js:1:0",
		"map (self-hosted:163:18)":                 "map builtin self-hosted:163:18",
		"malloc (in libc.so) + 12":                 "malloc native libc.so:0:0",
		"0x7f00":                                   "0x7f00 native",
		"Layout http://host:8080":                  "Layout http://host:8080 label",
		"Array::at[3]":                             "Array::at[3] label",
		"Paint (slow)":                             "Paint (slow) label",
		"(root)":                                   "(root) label",
	} {
		formattest.Equal(t, formattest.Weights(read.Must(t, oneFrame(location)), formattest.Function), map[string]int64{want: 1e6})
	}
}

func TestOldContainers(t *testing.T) {
	for _, text := range []string{
		fmt.Sprintf(`{"libs":"[]","meta":{"version":3},"threads":[%q]}`, oneFrame("f")),
		`{"markers":[],"profile":` + oneFrame("f") + `,"fileType":"Recorded Performance Data"}`,
	} {
		formattest.Equal(t, formattest.Timeline(read.Must(t, text)), []string{"1ms 1000000 f"})
	}
}

func TestRefusals(t *testing.T) {
	broken := func(from, to string) string { return strings.Replace(oneFrame("f"), from, to, 1) }
	read.Refuses(t, map[string]string{
		"cycle":                          broken("[[null,0]]", "[[1,0],[0,0]]"),
		"parent, 5, is out of range":     broken("[[null,0]]", "[[5,0]]"),
		"frame of stack 0 is out of":     broken("[[null,0]]", "[[null,4]]"),
		"stack, 3, is out of range":      broken("[[0,1]]", "[[3,1]]"),
		"location, 2, is out of range":   broken("[[0]]", "[[2]]"),
		"no threads":                     `{"meta":{},"threads":[]}`,
		"processes nest more than 64 de": strings.Repeat(`{"processes":[`, 100),
	})
}
