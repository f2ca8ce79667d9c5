package v8log_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/v8log"
	"github.com/jsprof/jsprof/profile"
)

// The script has "function outer() {" on line 1, "inner();" on line 2, and inner on lines 4 and 5.
const header = `v8-version,13,6,233,17,-node.66,0
shared-library,/bin/node,0x400000,0x500000,0
profiler,begin,1000
code-creation,Builtin,2,1,0x100,64,LoadIC_Megamorphic
code-creation,Builtin,2,1,0x200,64,ArrayPrototypeJoin
code-creation,JS,9,10,0x1000,32,outer /my app/a.js:1:15,0xa0,~
script-source,7,/my app/a.js,function outer() {\n  inner();\n}\nfunction inner() { // \u65e5\x2C\xe9\ud83d\ude00\n  return x.y;\n}
code-source-info,0x1000,7,14,31,C0O14C4O21,,
code-creation,JS,9,20,0x2000,32,inner /my app/a.js:4:15,0xb0,~
code-source-info,0x2000,7,46,75,C0O46C2O62,,
`

func read(t *testing.T, log string) *profile.Profile {
	t.Helper()
	p, err := format.Read(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// describe gives a stack outermost first, as name:line:column with * for an inlined frame.
func describe(p *profile.Profile, stack profile.StackID) string {
	var names []string
	for _, id := range slices.Backward(p.AppendFrames(nil, stack)) {
		frame := p.Frames[id]
		name := p.Functions[frame.Function].Name
		if frame.Line != 0 {
			name += fmt.Sprintf(":%d:%d", frame.Line, frame.Column)
		}
		if frame.Flags&profile.Inlined != 0 {
			name += "*"
		}
		names = append(names, name)
	}
	return strings.Join(names, " > ")
}

const optimized = `code-creation,JS,12,30,0x3000,256,outer /my app/a.js:1:15,0xa0,*
code-source-info,0x3000,7,14,31,C0O14C16O62I0C64O21,F0O21,S0xb0
`

func TestTicks(t *testing.T) {
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"bytecode has exact lines": {
			"tick,0x200,100,0,0x0,0,0x2002,0x1004\n",
			[]string{"outer:2:3 > inner:5:3 > Array.prototype.join"},
		},
		"inlined frames, and a return address belongs to its call": {
			optimized + "tick,0x3010,100,0,0x0,0\ntick,0x3040,200,0,0x0,0\ntick,0x400100,300,0,0x0,5,0x400200,0x3040\n",
			[]string{"outer:2:3 > inner:5:3*", "outer:2:3", "outer:2:3 > inner:5:3* > [node] > 0x100"},
		},
		"an address that is used again": {
			"code-creation,JS,12,30,0x3000,64,first b.js:1:1,0xc0,*\ntick,0x3008,100,0,0x0,0\n" +
				"code-creation,JS,12,150,0x2ff0,64,second b.js:2:1,0xc0,*\ntick,0x3008,200,0,0x0,0\ntick,0x3038,300,0,0x0,0\n",
			[]string{"first", "second", "(unknown)"},
		},
		"code and functions that move": {
			"sfi-move,0xb0,0xd0\n" + strings.Replace(optimized, "S0xb0", "S0xd0", 1) + "code-move,0x3000,0x5000\ntick,0x5010,100,0,0x0,0\n",
			[]string{"outer:2:3 > inner:5:3*"},
		},
		"a stub without a frame keeps the function that called it": {
			"code-creation,JS,12,30,0x3000,64,inner /my app/a.js:4:15,0xb0,*\ntick,0x3008,100,0,0x0,0,0x1004\ntick,0x108,200,0,0x0,0,0x1004\n",
			[]string{"outer:2:3 > inner", "outer:2:3 > inner > LoadIC_Megamorphic"},
		},
		"kinds of code": {
			"code-creation,RegExp,3,30,0x3000,64,(a\\x2Cb)+\ncode-creation,JS,4,30,0x4000,64,spin,0x77,*\ncode-creation,Callback,-2,30,0x400300,1,get title\n" +
				"tick,0x3000,100,0,0x0,0\ntick,0x4000,200,0,0x0,0\ntick,0x400400,300,1,0x400300,6,0x1004\ntick,0x400400,400,0,0x0,1\ntick,0x0,500,0,0x0,0\n",
			[]string{"RegExp: (a,b)+", "spin", "outer:2:3 > get title > [node] > 0x400", "(garbage collector) > [node] > 0x400", "(unknown)"},
		},
		"names in either encoding": {
			"code-creation,JS,12,30,0x3000,64,get \\xc3\\xa9 /x y/b.js:1:1,0xc0,*\ncode-creation,JS,12,30,0x4000,64,日 b.js:2:1,0xd0,*\n" +
				"tick,0x3000,100,0,0x0,0\ntick,0x4000,200,0,0x0,0\n",
			[]string{"get é", "日"},
		},
		"a stack at V8's limit": {
			"tick,0x200,100,0,0x0,0,overflow" + strings.Repeat(",0x1004", 255) + "\n",
			[]string{"(truncated) > " + strings.Repeat("outer:2:3 > ", 255) + "Array.prototype.join"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := read(t, header+c.log+"profiler,end\n")
			var got []string
			for _, stack := range p.Samples.Stack {
				got = append(got, describe(p, stack))
			}
			if !slices.Equal(got, c.want) || len(p.Notes) > 0 {
				t.Errorf("got %q with notes %q, want %q", got, p.Notes, c.want)
			}
		})
	}
}

func TestDeoptimizations(t *testing.T) {
	p := read(t, header+optimized+`code-deopt,50,256,0x3000,0,62,deopt-eager,<a.js:5:3> inlined at <a.js:2:3>,wrong map
code-deopt,60,256,0x3000,-1,21,deopt-eager,<a.js:2:3>,prepare for on stack replacement (OSR)
code-deopt,70,256,0x3000,-1,14,dependency-change,<a.js:1:15>,field type changed
code-deopt,71,256,0x3000,-1,21,deopt-lazy,<a.js:2:3>,(unknown)
code-disable-optimization,inner,Function is too big
profiler,end
`)
	var got []string
	for _, m := range p.Markers {
		got = append(got, fmt.Sprintf("%v %s %s at %s", m.Kind, m.Detail, m.Name, describe(p, m.Stack)))
	}
	want := []string{
		"deopt eager wrong map at outer:2:3 > inner:5:3*",
		"deopt lazy field type changed at outer:1:15",
		"opt-disabled  Function is too big at inner",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if s := p.Sources[1]; s.URL != "/my app/a.js" || !strings.Contains(s.Text, "// 日,é😀\n") {
		t.Errorf("the script is %+v", s)
	}
}

func TestScriptInsideAPage(t *testing.T) {
	p := read(t, `v8-version,15,6,1,1,0
code-creation,JS,9,10,0x1000,32,f http://host/page.html:40:19,0xa0,~
script-source,3,http://host/page.html,function f() {\n g();}
code-source-info,0x1000,3,10,21,C0O10C4O16,,
tick,0x1000,100,0,0x0,0
tick,0x1004,200,0,0x0,0
`)
	if a, b := describe(p, p.Samples.Stack[0]), describe(p, p.Samples.Stack[1]); a != "f:40:19" || b != "f:41:2" {
		t.Errorf("got %s and %s", a, b)
	}
}

const whole = header + optimized + "tick,0x3010,100,0,0x0,0\ntick,0x200,1200,0,0x0,0,0x2002,0x1004\ntick,0x3040,2300,0,0x0,0\nprofiler,end\n"

func TestCutLogGivesItsWholeTicks(t *testing.T) {
	all := read(t, whole)
	for size := len(header); size < len(whole)-1; size++ {
		p := read(t, whole[:size])
		want := strings.Count(whole[:strings.LastIndexByte(whole[:size], '\n')], "\ntick,")
		if p.Samples.Len() != want || len(p.Notes) != 1 || !strings.Contains(p.Notes[0], "ends early") {
			t.Fatalf("cut at %d: %d samples and notes %q, want %d and a warning", size, p.Samples.Len(), p.Notes, want)
		}
		for i, stack := range p.Samples.Stack {
			if got := describe(p, stack); got != describe(all, all.Samples.Stack[i]) {
				t.Fatalf("cut at %d: sample %d is %s", size, i, got)
			}
		}
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(whole))
	w.Close()
	for name, log := range map[string]string{
		"CRLF": strings.ReplaceAll(whole, "\n", "\r\n"), "no last newline": strings.TrimSpace(whole), "byte-order mark": "\uFEFF" + whole,
		"blank lines": strings.ReplaceAll(whole, "\n", "\n\n"), "gzip without its trailer": packed.String()[:packed.Len()-4],
	} {
		if p := read(t, log); p.Samples.Len() != 3 || describe(p, p.Samples.Stack[0]) != "outer:2:3 > inner:5:3*" {
			t.Errorf("%s: %d samples", name, p.Samples.Len())
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	p := read(t, strings.Replace(whole, "tick,0x3040", "tick,0x30?0", 1))
	if p.Samples.Len() != 2 || len(p.Notes) != 1 || !strings.Contains(p.Notes[0], "0x30?0") {
		t.Errorf("%d samples, notes %q", p.Samples.Len(), p.Notes)
	}
}

func TestDeoptimizationsOfUnloggedCode(t *testing.T) {
	p := read(t, `v8-version,13,6,233,17,-node.66,0
code-creation,JS,12,30,0x3000,256,outer /a.js:1:15,0xa0,*
code-deopt,50,256,0x3000,0,62,deopt-eager,</b.js:5:3> inlined at </a.js:2:3>,wrong map
code-deopt,60,256,0x7000,-1,14,dependency-change,</a.js:7:1>,field type changed
code-deopt,61,256,0x7000,-1,21,deopt-lazy,</a.js:8:3>,(unknown)
code-deopt,70,256,0x8000,-1,-1,deopt-eager,<unknown>,overflow
`)
	var got []string
	for _, m := range p.Markers {
		got = append(got, m.Name+" at "+describe(p, m.Stack))
	}
	formattest.Equal(t, got, []string{"wrong map at outer:2:3 > (unknown):5:3*", "field type changed at (unknown):7:1", "overflow at (unknown)"})
}

func TestTimersAndInlineCaches(t *testing.T) {
	p := read(t, header+`timer-event-start,V8.Execute,100
timer-event,mark,120
LoadIC,0x2002,130,5,12,1,P,0x77,y,,
LoadIC,0x2002,140,5,12,P,N,0x78,y,,
LoadIC,0x2002,150,5,12,N,N,0x79,y,,
timer-event-end,V8.Execute,300
profiler,end
`)
	formattest.Equal(t, formattest.Markers(p, formattest.Name), []string{
		"user mark| 120µs+0s", "event LoadIC became megamorphic| 140µs+0s inner", "event V8.Execute| 100µs+200µs",
	})
}

func TestIntervalOfATick(t *testing.T) {
	for start, want := range map[string]int64{
		"v8-version,13,6,1,1,0\nprofiler,begin,1000\nshared-library,C:\\\\Windows\\\\ntdll.dll,0x10,0x20,0\n": 15_600_000,
		// Elsewhere such ticks come from a program that mostly sleeps.
		"v8-version,13,6,1,1,0\nprofiler,begin,1000\n": 1_000_000,
		"v8-version,6,0,1,1,0\nprofiler,\"begin\",1\n": 1_000_000,
	} {
		p := read(t, start+"tick,0x1,15600,0,0x0,0\ntick,0x1,31200,0,0x0,0\ntick,0x1,46800,0,0x0,0\n")
		formattest.Equal(t, p.Samples.Values[0], []int64{want, want, want})
	}
}

const preprocessed = `{"code":[{"name":"/bin/node","type":"SHARED_LIB"},{"name":"node::Work(int, int)","type":"CPP"},
	{"name":"inner a,b.js:2:15","type":"JS","kind":"Unopt","func":0,"source":{"script":1,"start":42,"end":60,"positions":"C0O42","inlined":"","fns":[]}},
	{"name":"outer a,b.js:1:15","type":"JS","kind":"Opt","func":1,"source":{"script":1,"start":14,"end":27,"positions":"C0O14C16O47I0","inlined":"F0O19","fns":[0]},
		"deopt":{"tm":1500,"inliningId":0,"scriptOffset":47,"posText":"","reason":"wrong map","bailoutType":"deopt-eager"}},
	{"name":"a\\d,","type":"CODE","kind":"RegExp"}],
	"functions":[{"name":"inner","codes":[2]},{"name":"outer","codes":[3]}],
	"ticks":[{"tm":1000,"vm":0,"s":[3,20]},{"tm":1250,"vm":6,"s":[1,5,3,4]},{"tm":1500,"vm":0,"s":[4,0,2,0]},{"tm":1750,"vm":0,"s":[-1,18446744073709551615]}],
	"scripts":[null,{"url":"a,b.js","source":"function outer() { inner() }\nfunction inner() { x.y; }"}]}`

func TestPreprocessed(t *testing.T) {
	for _, before := range []string{"", "Testing v8 version different from logging version\n"} {
		p := read(t, before+preprocessed)
		formattest.Equal(t, formattest.Timeline(p), []string{
			"1ms 250000 outer;inner", "1.25ms 250000 outer;node::Work(int, int)", `1.5ms 250000 inner;RegExp: a\d,`, "1.75ms 250000 (unknown)",
		})
		formattest.Equal(t, describe(p, p.Markers[0].Stack), "outer:1:20 > inner:2:19*")
		formattest.Equal(t, p.Notes, nil)
	}
	formattest.Reader(format.Read).Refuses(t, map[string]string{
		"names code 9": strings.Replace(preprocessed, "[3,20]", "[9,20]", 1),
		"cut short":    preprocessed[:len(preprocessed)-9],
	})
}

func FuzzRead(f *testing.F) {
	f.Add(whole)
	f.Add(preprocessed)
	f.Add(header + strings.Replace(optimized, "F0O21", "F0O21I0", 1) + "tick,0x3010,100,0,0x0,0\ncode-deopt,50,256,0x3000,0,62,deopt-eager,,x\n")
	f.Add("v8-version,6,0,287,53,0\ncode-creation,LazyCompile,1,86,0x10,524,\"a,b c.js:20:11\",0x34,*\ntick,0x11,1,0,0x0,0\n")
	f.Fuzz(func(t *testing.T, log string) {
		if p, err := v8log.Read(strings.NewReader(log)); err == nil && p.Samples.Len() > strings.Count(log, "tick")+strings.Count(log, "{")+strings.Count(log, "null") {
			t.Errorf("%d samples from fewer ticks", p.Samples.Len())
		}
	})
}
