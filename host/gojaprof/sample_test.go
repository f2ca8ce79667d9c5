package gojaprof_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
	"github.com/jsprof/jsprof/host/internal/hosttest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// subject is an attached runtime.
type subject struct {
	*gojaprof.Runtime
	t  *testing.T
	vm *goja.Runtime
}

func newSubject(t *testing.T, p *host.Profiler, options host.Options) *subject {
	t.Helper()
	s := &subject{t: t, vm: goja.New()}
	var err error
	if s.Runtime, err = gojaprof.Attach(p, s.vm, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func (s *subject) set(name string, value any) {
	if err := s.vm.Set(name, value); err != nil {
		s.t.Error(err)
	}
}

func (s *subject) run(text string) {
	s.t.Helper()
	if _, err := s.vm.RunScript("test.js", text); err != nil {
		s.t.Error(err)
	}
}

func (s *subject) stop(session *host.Session) *profile.Profile {
	s.t.Helper()
	p := session.Stop()
	if err := p.Validate(); err != nil {
		s.t.Fatal(err)
	}
	return p
}

// sample returns the profile of one run of a script.
func (s *subject) sample(text string) *profile.Profile {
	s.t.Helper()
	session := s.Start("", host.Sample)
	s.run(text)
	return s.stop(session)
}

func weigh(p *profile.Profile) hosttest.Weights { return hosttest.Weigh(p, profile.WallTime, "") }

// longestGap returns the longest time for which the sampler did not look.
func longestGap(p *profile.Profile) (longest time.Duration) {
	var previous time.Duration
	for _, at := range append(slices.Clone(p.Samples.Time), p.Meta.Duration) {
		longest, previous = max(longest, at-previous), at
	}
	return longest
}

func TestSharesWithOneProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := newSubject(t, &host.Profiler{}, host.Options{})
	// Go preempts a script only about 50 times a second.
	p := s.sample(testenv.EditedWorkload(t, "inlined.js", "+ 3000", "+ 15000"))
	for name, truth := range map[string]float64{"light": 0.25, "heavy": 0.75} {
		testenv.CheckShare(t, name, float64(weigh(p).Self("outer > middle > "+name)), testenv.WallTally(p), truth)
	}
	if len(p.Notes) == 0 || !regexp.MustCompile(`reached \d+ Hz of the 1000 Hz`).MatchString(p.Notes[0]) {
		t.Errorf("the notes are %q, want the rate that was reached", p.Notes)
	}

	// Work that ends before Go preempts it cannot be seen, but must not go to what follows it.
	var slept time.Duration
	s.set("sleep", func() {
		began := time.Now()
		time.Sleep(2 * time.Millisecond)
		slept += time.Since(began)
	})
	p = s.sample(`for (let i = 0; i < 200; i++) { for (const end = Date.now() + 7; Date.now() < end; ); sleep() }`)
	if got := time.Duration(weigh(p).Self("sleep")); got > 2*slept {
		t.Errorf("sleep took %v, and has %v", slept, got)
	}
}

func TestSharesOfABlockingHostFunction(t *testing.T) {
	s := newSubject(t, &host.Profiler{}, host.Options{})
	var waited, total time.Duration
	s.set("query", func(callback func()) {
		defer s.Push(host.Label{Name: "database", Category: profile.CategoryStorage}).Pop()
		began := time.Now()
		time.Sleep(300 * time.Millisecond)
		waited += time.Since(began)
		callback()
		total += time.Since(began)
	})
	defer s.Push(host.Label{Name: "request"}).Pop()
	p := s.sample(`(function handle() { query(function onRows() { for (const end = Date.now() + 200; Date.now() < end; ); }) })()`)
	const path = "request > (program) > handle > query > database"
	// Each phase is one stretch of time, so chance comes in only at its two ends.
	w, slack := weigh(p), 2*longestGap(p)+total/100
	if got := time.Duration(w[path]); (got - waited).Abs() > slack {
		t.Errorf("the wait has %v, want %v ± %v", got, waited, slack)
	}
	if got := time.Duration(w.Total(path + " > onRows")); (got - (total - waited)).Abs() > slack {
		t.Errorf("onRows has %v, want %v ± %v", got, total-waited, slack)
	}
}

func TestSharesOfShortCalls(t *testing.T) {
	// A sampler that favours long calls would give this time to the caller.
	const text = `(() => {
		const step = x => (x * 3 + 1) & 0xffff;
		const calling = x => { for (let i = 0; i < 1e4; i++) x = step(step(step(step(x)))); };
		for (const end = Date.now() + 3000; Date.now() < end; ) calling(1);
	})()`
	p := newSubject(t, &host.Profiler{Rate: host.MaxRate}, host.Options{}).sample(text)
	testenv.CheckShareAtLeast(t, "step, which has most of the instructions", float64(weigh(p).Self("calling > step")), testenv.WallTally(p), 0.5)
}

// TestStacksAreTrue samples code that calls, returns, throws and suspends every few nanoseconds.
func TestStacksAreTrue(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	const text = `
		function x() { return 1 } function y() { return 2 } function a() { return x() } function b(q) { return y() }
		function thrower() { throw 1 } function through() { thrower() } function catcher() { try { through() } catch {} }
		function mapper() { return 1 } function* generator() { yield x() } async function later() { y() }
		class Made { constructor() { a() } } function grow(n) { if (n) grow(n - 1) } function evaluate() { eval('y()') }
		function main() {
			for (const end = Date.now() + 2000; Date.now() < end; grow(Date.now() % 300), evaluate()) {
				for (let i = 0; i < 100; i++) {
					catcher(); a(); catcher(); b(i); catcher(); [1].map(mapper); for (const v of generator()); new Made(); later();
				}
			}
		}
		main()`
	possible := regexp.MustCompile(`^(\(unknown\)|\(promise jobs\)|\(program\)( > main( > (a( > x)?|b( > y)?|catcher( > through( > thrower)?)?|Array.prototype.map( > mapper)?|` +
		`generator( > x)?|later( > y)?|Made( > a( > x)?)?|grow( > grow)*|evaluate( > \(eval\)( > y)?)?|Date.now))?)?)$`)
	s := newSubject(t, &host.Profiler{Rate: host.MaxRate}, host.Options{})
	counts, total, wrong := map[string]int{}, 0, 0
	for total < 5000 {
		p := s.sample("{" + text + "}")
		// A thread that waits for a processor shows one stack again and again.
		for _, stack := range slices.Compact(p.Samples.Stack) {
			counts[hosttest.Path(p, stack)]++
			total++
		}
	}
	for path, n := range counts {
		if !possible.MatchString(path) {
			t.Logf("%d of %d samples are %s", n, total, path)
			wrong += n
		}
	}
	if wrong > total/1000 || counts[profile.NameUnknown] > total/50 {
		t.Errorf("of %d samples, %d are impossible and %d unknown", total, wrong, counts[profile.NameUnknown])
	}
}

func TestRuntimesStayApart(t *testing.T) {
	const runtimes = 100
	var profiler host.Profiler
	session := profiler.Start("", host.Sample)
	var running sync.WaitGroup
	var done atomic.Bool
	for i := range runtimes {
		name := fmt.Sprint("r", i)
		s := newSubject(t, &profiler, host.Options{Name: name})
		s.set("pause", func() { time.Sleep(200 * time.Millisecond) }) // leaves the sampler a processor
		running.Go(func() {
			defer s.Push(host.Label{Name: name + "_label"}).Pop()
			for !done.Load() {
				// Each round is on another goroutine, and so may be on another thread.
				var round sync.WaitGroup
				round.Go(func() {
					s.run(strings.ReplaceAll(`function R_leaf() { for (let i = 0; i < 500; i++); } (function R_main() { R_leaf(); pause() })()`, "R", name))
				})
				round.Wait()
			}
		})
	}
	b := profile.NewBuilder(profile.Meta{Start: time.Now(), ValueTypes: host.Sample.ValueTypes()})
	for seen := map[string]bool{}; len(seen) < runtimes || b.Samples.Len() < 20_000; time.Sleep(100 * time.Millisecond) {
		from := b.Samples.Len()
		session.Drain(host.Sink{Builder: b})
		for i := from; i < b.Samples.Len(); i++ {
			thread, path := b.Threads[b.Samples.Thread[i]].Name, hosttest.Path(b.Profile, b.Samples.Stack[i])
			if strings.Count(path, "_") != strings.Count(" "+path, " "+thread+"_") {
				t.Errorf("%s shows %s", thread, path)
			} else if strings.Contains(path, "_main") {
				seen[thread] = true
			}
		}
	}
	done.Store(true)
	running.Wait()
	session.End()
}

type database struct{ Open func(func()) }

func (*database) Query(callback func()) { callback() }

func namedInGo(callback func()) { callback() }

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		`(function named() { here() })()`:                                                                 "named",
		`(() => here())()`:                                                                                "(anonymous)",
		`const arrow = () => here(); arrow()`:                                                             "arrow",
		`const a = {b: {}}; a.b.c = function () { here() }; a.b.c()`:                                      "a.b.c",
		`function A() {} A.prototype.m = function () { here() }; new A().m()`:                             "A.m",
		`new (class Made { constructor() { here() } })`:                                                   "Made",
		`const B = class extends class { constructor() { here() } } { constructor() { super() } }; new B`: "B > (anonymous)",
		`({ get size() { here() } }).size`:                                                                "get size",
		`new (class { set #size(v) { here() } m() { this.#size = 1 } })().m()`:                            "m > set #size",
		`[...{ *[Symbol.iterator]() { here() } }]`:                                                        "[Symbol.iterator]",
		`new (class { field = here() })`:                                                                  "<instance_members_initializer>",
		`(function défaut(a = here()) {})()`:                                                              "défaut",
		`eval('here()')`:                                                                                  "(eval)",
		`new Function('here()')()`:                                                                        "anonymous",
		`JSON.parse('1', function reviver() { here() })`:                                                  "JSON.parse > reviver",
		`(function target() { here() }).bind(null).call()`:                                                "Function.prototype.call > target",
		`const p = new Proxy(function target() { here() }, {}); p()`:                                      "p > target",
		`namedInGo(() => here())`:                                                                         "gojaprof_test.namedInGo > (anonymous)",
		`db.Query(() => here())`:                                                                          "Query > (anonymous)",
		`db.Open(() => here())`:                                                                           "gojaprof_test.namedInGo > (anonymous)",
		`closure(() => here())`:                                                                           "closure > (anonymous)",
	} {
		s := newSubject(t, &host.Profiler{}, host.Options{})
		s.set("here", func() { s.Mark("", profile.CategoryOther) })
		s.set("namedInGo", namedInGo)
		s.set("db", &database{namedInGo})
		s.set("closure", func(callback func()) { callback() })
		p := s.sample(text)
		if got, want := hosttest.Path(p, p.Markers[0].Stack), "(program) > "+want+" > here"; got != want {
			t.Errorf("%s\n has %s\nwant %s", text, got, want)
		}
	}
}

func TestPositionsAndSources(t *testing.T) {
	s := newSubject(t, &host.Profiler{}, host.Options{})
	session := s.Start("", host.Sample)
	first, second := "// é\r\n/* 😀 */ function f (a) {\r\n  performance.mark('m') }\r\n", "f()"
	s.run(first)
	s.run(second)
	s.run("eval('performance.mark(\"e\")\\n//# sourceURL=made.js')")
	p := s.stop(session)
	var got []string
	for _, marker := range p.Markers {
		for _, id := range p.AppendFrames(nil, marker.Stack)[1:] {
			frame := p.Frames[id]
			f := p.Functions[frame.Function]
			if frame.Flags&profile.HasBytecode == 0 || frame.Bytecode == 0 || frame.Tier != profile.TierInterpreter {
				t.Errorf("%s has the frame %+v", f.Name, frame)
			}
			got = append(got, fmt.Sprintf("%s %s %s:%d:%d at %d:%d in %d bytes", marker.Name, f.Name, p.File(&f), f.Line, f.Column, frame.Line, frame.Column, len(p.Sources[f.Source].Text)))
		}
	}
	want := []string{
		fmt.Sprintf("m f test.js:2:21 at 3:19 in %d bytes", len(first)), "m (program) test.js:1:1 at 1:2 in 3 bytes",
		"e (eval) made.js:1:1 at 1:17 in 43 bytes", "e (program) test.js:1:1 at 1:5 in 52 bytes",
	}
	if !slices.Equal(got, want) {
		t.Errorf("frames are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLabelsBalanceAfterAnyEnding(t *testing.T) {
	s := newSubject(t, &host.Profiler{}, host.Options{})
	s.set("labelled", func(callback func()) {
		defer s.Push(host.Label{Name: "label"}).Pop()
		callback()
	})
	s.set("interrupt", func() { s.vm.Interrupt("stop") })
	s.set("crash", func() { panic("crash") })
	for _, ending := range []string{"throw new Error()", "interrupt(); for (;;);", "crash()"} {
		var err error
		func() {
			defer func() {
				if failure := recover(); failure != nil {
					err = fmt.Errorf("%v", failure)
				}
			}()
			_, err = s.vm.RunString("labelled(() => labelled(() => {" + ending + "}))")
		}()
		p := s.sample("performance.mark()")
		if path := hosttest.Path(p, p.Markers[0].Stack); err == nil || s.Labels() != 0 || path != "(program) > mark" {
			t.Errorf("after %s (%v), %d labels are left and the stack is %s", ending, err, s.Labels(), path)
		}
	}
}

func TestScriptsTakeTitledProfiles(t *testing.T) {
	marks := map[string][]string{}
	s := newSubject(t, &host.Profiler{}, host.Options{OnProfile: func(title string, p *profile.Profile) {
		for _, m := range p.Markers {
			if m.Kind == profile.MarkerEvent {
				marks[title] = append(marks[title], m.Name)
			}
		}
	}})
	s.run(`console.profile('a'); performance.mark(1); console.profile(); console.profile('a'); performance.mark(2);
		console.profileEnd('a'); console.profile('open'); console.profile('last'); performance.mark(3); console.profileEnd(); performance.mark(4)`)
	s.Close()
	want := map[string][]string{"a": {"1", "2"}, "Profile 2": {"2", "3", "4"}, "last": {"3"}, "open": {"3", "4"}}
	if !maps.EqualFunc(marks, want, slices.Equal) {
		t.Errorf("profiles saw %v, want %v", marks, want)
	}
}

type console struct{ lines []string }

func (c *console) Log(line string) { c.lines = append(c.lines, line) }

func TestTheHostsOwnGlobalsKeepWorking(t *testing.T) {
	vm, own := goja.New(), &console{}
	err := errors.Join(vm.Set("console", own), vm.Set("performance", map[string]any{"mark": own.Log}))
	if err != nil {
		t.Fatal(err)
	}
	rt, err := gojaprof.Attach(&host.Profiler{}, vm, host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	if _, err := vm.RunString(`console.profile(); console.Log('a'); performance.mark('b')`); err != nil || !slices.Equal(own.lines, []string{"a", "b"}) {
		t.Errorf("the host got %q: %v", own.lines, err)
	}
}
