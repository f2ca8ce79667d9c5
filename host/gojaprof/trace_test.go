package gojaprof_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
	"github.com/jsprof/jsprof/host/internal/hosttest"
	"github.com/jsprof/jsprof/internal/inside/calltrace/randprog"
	"github.com/jsprof/jsprof/profile"
)

var traceModes = []host.Mode{host.Count, host.CountAndTime}

func (s *subject) runInstrumented(text string, options gojaprof.TraceOptions) (goja.Value, error) {
	s.t.Helper()
	program, err := gojaprof.Compile("test.js", text, options)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, text)
	}
	return s.RunInstrumented(program)
}

func (s *subject) trace(text string, mode host.Mode) *profile.Profile {
	s.t.Helper()
	session := s.Start("", mode)
	if _, err := s.runInstrumented(text, gojaprof.TraceOptions{Time: mode == host.CountAndTime}); err != nil {
		s.t.Fatalf("%v\n%s", err, text)
	}
	return s.stop(session)
}

// wantCalls compares paths, in which P stands for the top level.
func wantCalls(t *testing.T, what string, p *profile.Profile, title string, want hosttest.Weights) {
	t.Helper()
	got := hosttest.Weights{}
	for path, calls := range hosttest.Weigh(p, profile.Calls, title) {
		if path != profile.NameProgram {
			got[strings.ReplaceAll(path, profile.NameProgram, "P")] = calls
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got)\n%s", what, diff)
	}
}

func TestCallTrees(t *testing.T) {
	for text, want := range map[string]hosttest.Weights{
		`function t() { null.x } function p() { t() } function c() { try { p() } catch { leaf() } finally { leaf() } } c(); c()`: {
			"P > c": 2, "P > c > p": 2, "P > c > p > t": 2, "P > c > leaf": 4},
		`function a() { leaf() } function b() { [1, 2].forEach(leaf) } a(); [1].forEach(leaf); b()`: {
			"P > a": 1, "P > a > leaf": 1, "P > leaf": 1, "P > b": 1, "P > b > leaf": 2},
		`function r(n, x = leaf()) { if (n) r(n - 1) } function a() { r(0) } function b() { r(1) } a(); b()`: {
			"P > a": 1, "P > a > r": 1, "P > a > r > leaf": 1, "P > b": 1, "P > b > r": 1, "P > b > r > leaf": 1, "P > b > r > r": 1, "P > b > r > r > leaf": 1},
		`function* g() { for (;;) yield leaf() } const i = g(); function a() { i.next() } function b() { i.next() } a(); b()`: {
			"P > a": 1, "P > a > g": 1, "P > a > g > leaf": 1, "P > b": 1, "P > b > g > leaf": 1},
		`function* inner() { try { yield leaf(); yield leaf() } finally { leaf() } } function* middle() { yield* inner() }
		 function* outer() { yield* middle(); leaf() } for (const v of outer()) leaf(); const [first] = outer()`: {
			"P > outer": 2, "P > outer > middle": 2, "P > outer > middle > inner": 2, "P > outer > middle > inner > leaf": 5, "P > outer > leaf": 1, "P > leaf": 2},
		`async function no() { await 0; throw 1 } async function a() { try { await no() } catch { leaf() } } a(); leaf()`: {
			"P > a": 1, "P > a > no": 1, "P > leaf": 1, "a > leaf": 1},
		`class A { f = leaf(); constructor() { this.x } get x() { leaf() } static { leaf() } } class B extends A { constructor() { super() } } new B`: {
			"P > leaf": 1, "P > B": 1, "P > B > leaf": 1, "P > B > A": 1, "P > B > A > get x": 1, "P > B > A > get x > leaf": 1},
		`(() => leaf())(); new Proxy(leaf, {})(); leaf.bind()(); counted(leaf); counted(() => counted(leaf))`: {
			"P > (anonymous)": 1, "P > (anonymous) > leaf": 1, "P > leaf": 2, "P > counted": 2, "P > counted > leaf": 1,
			"P > counted > (anonymous)": 1, "P > counted > (anonymous) > counted": 1, "P > counted > (anonymous) > counted > leaf": 1},
	} {
		for _, mode := range traceModes {
			s := newSubject(t, &host.Profiler{}, host.Options{})
			s.set("counted", s.Counted("counted", func(call goja.FunctionCall) goja.Value {
				return call.Argument(0).Export().(func(goja.FunctionCall) goja.Value)(goja.FunctionCall{})
			}))
			wantCalls(t, text, s.trace("function leaf() {}\n"+text, mode), "", want)
		}
	}
}

func TestCallsAreToldApartByPosition(t *testing.T) {
	p := newSubject(t, &host.Profiler{}, host.Options{}).trace("(function f() {})(); (function f() {})();\n(function f() {})()", host.Count)
	var got []string
	for _, stack := range p.Samples.Stack {
		f := p.FunctionOf(stack)
		got = append(got, fmt.Sprintf("%s %s:%d:%d", f.Name, p.File(f), f.Line, f.Column))
	}
	if diff := cmp.Diff([]string{"(program) test.js:1:1", "f test.js:1:12", "f test.js:1:33", "f test.js:2:12"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTracingGoesOnAfterAnInterrupt(t *testing.T) {
	s := newSubject(t, &host.Profiler{}, host.Options{})
	s.set("interrupt", func() { s.vm.Interrupt("stop") })
	session := s.Start("", host.Count)
	if _, err := s.runInstrumented(`function leaf() {} (function cut() { interrupt() })()`, gojaprof.TraceOptions{}); err == nil {
		t.Fatal("the script was not interrupted")
	}
	s.run("(function plain() { leaf() })()")
	wantCalls(t, "calls", s.stop(session), "", hosttest.Weights{"P > cut": 1, "leaf": 1})
}

func TestExcludedFunctionsPassTheirCalleesOn(t *testing.T) {
	s := newSubject(t, &host.Profiler{}, host.Options{})
	session := s.Start("", host.Count)
	_, err := s.runInstrumented("function a() { b() }\nfunction b() { c() }\nfunction c() {} a()", gojaprof.TraceOptions{Include: func(at file.Position) bool { return at.Line != 2 }})
	if err != nil {
		t.Fatal(err)
	}
	wantCalls(t, "calls", s.stop(session), "", hosttest.Weights{"P > a": 1, "P > a > c": 1})
}

func TestTitledTraces(t *testing.T) {
	const text = `function f() {} function main() { f(); console.profile('a'); f(); console.profile('b'); f(); f(); console.profileEnd('a'); f(); console.profileEnd(); f() } main()`
	own := map[string]*profile.Profile{}
	s := newSubject(t, &host.Profiler{}, host.Options{ScriptMode: host.Count, OnProfile: func(title string, p *profile.Profile) { own[title] = p }})
	// With no profile running at first, the open calls are found on the stack.
	if _, err := s.runInstrumented(text, gojaprof.TraceOptions{}); err != nil {
		t.Fatal(err)
	}
	first, all := maps.Clone(own), s.trace(text, host.Count)
	wantCalls(t, "all", all, "", hosttest.Weights{"P > main": 1, "P > main > f": 6})
	for _, title := range []string{"a", "b"} {
		wantCalls(t, title+" alone", first[title], "", hosttest.Weights{"P > main > f": 3})
		wantCalls(t, title+" within all", all, title, hosttest.Weights{"P > main > f": 3})
	}
}

func TestATraceCanBeDrainedWhileItRuns(t *testing.T) {
	var profiler host.Profiler
	b := profile.NewBuilder(profile.Meta{Start: time.Now(), ValueTypes: host.Count.ValueTypes()})
	session := profiler.Start("", host.Count)
	program, err := gojaprof.Compile("", `function f() {} for (let i = 0; i < 20000; i++) f()`, gojaprof.TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	for range 4 {
		s := newSubject(t, &profiler, host.Options{})
		running.Go(func() {
			defer s.Close()
			if _, err := s.RunInstrumented(program); err != nil {
				t.Error(err)
			}
		})
	}
	for range 20 {
		profiler.Start("", host.Count).Stop()
		session.Drain(host.Sink{Builder: b})
		time.Sleep(time.Millisecond)
	}
	running.Wait()
	session.Drain(host.Sink{Builder: b})
	wantCalls(t, "calls", b.Profile, "", hosttest.Weights{"P > f": 80000})
}

func TestTimeGoesToTheFunctionThatRan(t *testing.T) {
	// Each wait lasts at least 20 ms, so any that goes to the wrong function leaves the right one short.
	const text = `
		function returns() { wait(); return 1 } const arrow = () => wait(); function throws() { wait(); throw 1 }
		function catches() { try { throws() } catch { wait() } } function cleans() { try { return 1 } finally { wait() } }
		function* yields() { wait(); yield; wait() } function consumes() { for (const v of yields()) wait() }
		async function awaits() { wait(); await 0; wait(); try { await Promise.reject() } catch { wait() } try { wait() } finally { wait() } }
		returns(); arrow(); catches(); cleans(); consumes(); awaits(); wait()`
	s := newSubject(t, &host.Profiler{}, host.Options{})
	s.set("wait", func() { time.Sleep(20 * time.Millisecond) })
	p := s.trace(text, host.CountAndTime)
	w := hosttest.Weigh(p, profile.WallTime, "")
	for name, waits := range map[string]int64{"returns": 1, "arrow": 1, "throws": 1, "catches": 1, "cleans": 1, "yields": 2, "consumes": 1, "awaits": 5, "(program)": 1} {
		if got := time.Duration(w.Self(name)); got < time.Duration(waits)*19*time.Millisecond {
			t.Errorf("%s waited %d times and has %v", name, waits, got)
		}
	}
	if sum := time.Duration(w.Sum(func(string) bool { return true })); sum > p.Meta.Duration {
		t.Errorf("functions have %v of %v", sum, p.Meta.Duration)
	}
}

func TestCodeWithoutTimeProbesGetsNoTime(t *testing.T) {
	s := newSubject(t, &host.Profiler{}, host.Options{})
	session := s.Start("", host.CountAndTime)
	if _, err := s.runInstrumented(`function f() { for (let i = 0; i < 1e5; i++); } f(); f()`, gojaprof.TraceOptions{}); err != nil {
		t.Fatal(err)
	}
	p := s.stop(session)
	if w := hosttest.Weigh(p, profile.WallTime, ""); len(w) != 0 || len(p.Notes) != 1 {
		t.Errorf("times are %v, with the notes %q", w, p.Notes)
	}
}

func TestAScriptsResultIsItsOwn(t *testing.T) {
	for _, text := range []string{
		``, `'use strict'`, `1; function f() {}`, `2; var x`, `try { 3 } finally { 4 }`, `if (true) { 5 }`, `throw 6`,
		`Object.getOwnPropertyNames(globalThis).filter(name => /jsprof/.test(name)).length`,
		`(function () { 'other'; 'use strict'; return typeof this })()`, `(function (a) { arguments[0] = 7; return a })(1)`,
		`(function (f) { function f() {} var f; return typeof f })(1)`, `(x => x).toString()`, `(() => function () {})().name`,
		`with (new Proxy({}, {has: () => true, get: () => 8})) (function () { return x })()`,
		`(function* () { yield* 9 })().next()`,
	} {
		want := fmt.Sprint(goja.New().RunScript("test.js", text))
		for _, timed := range []bool{false, true} {
			s := newSubject(t, &host.Profiler{}, host.Options{})
			s.Start("", host.CountAndTime)
			if got := fmt.Sprint(s.runInstrumented(text, gojaprof.TraceOptions{Time: timed})); withoutPC(got) != withoutPC(want) {
				t.Errorf("%s gives %s, want %s", text, got, want)
			}
		}
	}
}

// withoutPC drops the bytecode offsets that goja puts in stack traces.
func withoutPC(trace string) string {
	return regexp.MustCompile(`(:\d+)\(\d+\)`).ReplaceAllString(trace, "$1")
}

func TestRandomProgramsBehaveTheSameAndCountExactly(t *testing.T) {
	for seed := range uint64(60) {
		text := randprog.Generate(seed, randprog.Options{Strict: seed%3 == 1, NoAsyncIteration: true})
		logging := func() (*subject, *strings.Builder) {
			var output strings.Builder
			s := newSubject(t, &host.Profiler{}, host.Options{})
			s.set("console", map[string]any{"log": func(line string) { output.WriteString(line + "\n") }})
			return s, &output
		}
		plain, want := logging()
		plain.run(text)
		wantEdges, err := randprog.Edges(want.String())
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, mode := range traceModes {
			s, got := logging()
			p := s.trace(text, mode)
			if diff := cmp.Diff(want.String(), got.String()) + cmp.Diff(wantEdges, edges(p)); diff != "" {
				t.Fatalf("seed %d in mode %d (-plain +traced)\n%s\n%s", seed, mode, diff, text)
			}
		}
	}
}

// edges returns the calls between a random program's functions, without its helpers.
func edges(p *profile.Profile) map[string]int64 {
	calls := map[string]int64{}
	for path, n := range hosttest.Weigh(p, profile.Calls, "") {
		names := strings.Split(path, " > ")
		callee := randprog.Name(names[len(names)-1])
		for i := len(names) - 2; i >= 0 && callee != ""; i-- {
			if caller := randprog.Name(names[i]); caller != "" {
				calls[caller+">"+callee] += n
				break
			}
		}
	}
	return calls
}
