package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestDeoptHasReasonPositionAndInlining(t *testing.T) {
	type row struct {
		Name, Reason string
		Line         int
		InlinedInto  []string
	}
	eachVersion(t, func(t *testing.T, s setting) {
		var deopts struct{ Rows []row }
		out := testenv.JSProf(t, "deopts", "--json", s.run(t, workload(t, "deopt.js")).path).Stdout
		if err := json.Unmarshal([]byte(out), &deopts); err != nil || strings.Contains(out, "OSR") {
			t.Fatalf("%v\n%s", err, out)
		}
		if !slices.ContainsFunc(deopts.Rows, func(r row) bool {
			return r.Name == "area" && r.Reason == "wrong map" && r.Line == 4 && slices.Contains(r.InlinedInto, "totalArea")
		}) {
			t.Errorf("no wrong map at line 4 in:\n%s", out)
		}
	}, sharedBuild, unprivileged)
}

func TestReportSaysThatDeoptsWereNotRecorded(t *testing.T) {
	r := withoutPerf.of("24").run(t, "-e", "for (const end = Date.now() + 200; Date.now() < end; );")
	if out := testenv.JSProf(t, "deopts", r.path); !strings.Contains(out.Stdout+out.Stderr, "not recorded") {
		t.Errorf("deopts printed:\n%s", out.Stdout)
	}
}

func TestLazyDeoptAndDisabledOptimization(t *testing.T) {
	const program = `
function forbidden(x) { for (let i = 0; i < 5e6; i++) x = (x * 31 + i) | 0; return x; }
%NeverOptimizeFunction(forbidden);
forbidden(1);
var limit = { value: 1 };
function change(now) { if (now) limit = { other: 1, value: 2 }; }
%NeverOptimizeFunction(change);
function victim(now) { const before = limit.value; change(now); return before + limit.value; }
%PrepareFunctionForOptimization(victim);
victim(false); victim(false);
%OptimizeFunctionOnNextCall(victim);
victim(false);
setTimeout(victim, 100, true);
setTimeout(() => {}, 200);`
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "--allow-natives-syntax", "-e", program)
		find := func(kind profile.MarkerKind, function string) profile.Marker {
			for _, m := range r.markers(kind) {
				if r.FunctionOf(m.Stack).Name == function {
					return m
				}
			}
			t.Fatalf("no %v marker for %s in %+v", kind, function, r.Markers)
			return profile.Marker{}
		}
		if m := find(profile.MarkerOptDisabled, "forbidden"); !strings.Contains(m.Name, "always disabled") {
			t.Errorf("optimization is disabled for the reason %q", m.Name)
		}
		if m := find(profile.MarkerDeopt, "victim"); m.Detail != "lazy" || r.Frames[r.Stacks[m.Stack].Frame].Line != 8 {
			t.Errorf("deoptimized as %+v, at line %d", m, r.Frames[r.Stacks[m.Stack].Frame].Line)
		}
	}, sharedBuild)
}

func TestNamesSourcesAndRealms(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, workload(t, "names.js"))
		if r.Status != 0 {
			t.Fatal(r.Stderr)
		}
		callers, twins, realms := map[string]int{}, map[string]bool{}, map[uint32]bool{}
		for _, sample := range r.samples {
			frames := sample.script()
			if len(frames) < 2 {
				continue
			}
			f, source := frames[0], r.Sources[frames[0].function.Source]
			switch f.name {
			case "burn":
				callers[frames[1].name]++
			case "evaluated":
				callers[f.name+" in "+source.URL]++
			case "twin":
				twins[source.URL+source.Text[len(source.Text)-4:]] = true
			case "sandboxed":
				if realms[f.Realm] = true; f.function.Line != 11 || f.function.Column != 24 || frames[1].name != profile.NameProgram || frames[len(frames)-1].Realm != 0 {
					t.Fatalf("sandboxed is at %d:%d, in %q", f.function.Line, f.function.Column, names(frames))
				}
			}
		}
		for _, name := range []string{
			"First", "Second", "Renamed", "guarded", "Shape", "area", "get size", "set size", "holder.inner.inferred",
			profile.NameAnonymous, profile.NameEval, "evaluated in made-up.js",
		} {
			if callers[name] < 10 {
				t.Errorf("%s is missing from %v", name, callers)
			}
		}
		if !twins["twin.js one"] || !twins["twin.js two"] || len(realms) != 2 || realms[0] {
			t.Errorf("scripts %v and realms %v, want two of each", twins, realms)
		}
	}, sharedBuild)
}

// The code runs too briefly for a sample to show its realm.
func TestADeoptimizationHasItsRealm(t *testing.T) {
	const program = `require('vm').runInNewContext(` + "`" + `function victim(o) { return o.x; }
%PrepareFunctionForOptimization(victim); victim({ x: 1 }); %OptimizeFunctionOnNextCall(victim); victim({ x: 1 }); victim({ y: 1, x: 1 });` + "`" + `);
setTimeout(() => {}, 500);`
	r := sharedBuild.of("24").run(t, "--allow-natives-syntax", "-e", program)
	if !slices.ContainsFunc(r.markers(profile.MarkerDeopt), func(m profile.Marker) bool {
		return r.FunctionOf(m.Stack).Name == "victim" && r.Frames[r.Stacks[m.Stack].Frame].Realm != 0
	}) {
		t.Errorf("no deoptimization of victim outside the main realm is in %+v", r.Markers)
	}
}

func TestCategoriesPausesAndOSR(t *testing.T) {
	const program = `
const shapes = Array.from({ length: 20 }, (_, i) => ({ ['p' + i]: i, value: i })), kept = [];
function megamorphic() { let sum = 0; for (let i = 0; i < 1e5; i++) sum += shapes[i % 20].value; return sum; }
function allocate() { for (let i = 0; i < 2e5; i++) kept[i] = { i, text: 'x' + i }; }
function storage() { for (let i = 0; i < 100; i++) require('fs').statSync('/'); }
function looping() { let x = 0; for (let i = 0; i < 2e8; i++) x = (x + i) | 0; return x; }
const cpuTime = () => process.cpuUsage().user + process.cpuUsage().system;
for (const work of [megamorphic, allocate, storage]) for (const end = cpuTime() + 5e5; cpuTime() < end; ) work();
looping();`
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "-e", program)
		weights := map[string]time.Duration{}
		for _, sample := range r.samples {
			script := sample.script()
			for _, f := range sample.frames {
				if len(script) > 0 && f.Category != profile.CategoryOther && f.Category != profile.CategoryKernel {
					weights[fmt.Sprintf("%v in %s", f.Category, script[0].name)] += sample.weight
					break
				}
			}
			if i := slices.Index(names(script), "looping"); i >= 0 && script[i].Flags&profile.OSR != 0 && !slices.Contains(names(script[i+1:]), "looping") {
				weights["OSR"] += sample.weight
			}
			if slices.ContainsFunc(sample.frames, func(f frame) bool { return f.function.Kind == profile.KindHost }) && sample.has("storage") {
				weights["host"] += sample.weight
			}
		}
		for _, m := range r.markers(profile.MarkerGC) {
			if m.Stack != 0 && slices.Contains(names(framesOf(r.Profile, m.Stack)), "allocate") {
				weights["pauses"] += m.Duration
			}
		}
		for _, key := range []string{"ic-megamorphic in megamorphic", "gc in allocate", "storage in statSync", "host", "OSR", "pauses"} {
			if weights[key] < 20*time.Millisecond {
				t.Errorf("%s is missing from %v", key, weights)
			}
		}
	}, staticBuild)
}

func TestClosuresKeepTheirOwnNamesWhenInlined(t *testing.T) {
	const program = `
function make(name) {
  const made = function (x) { for (let i = 0; i < 50; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7); return x; };
  made.displayName = name;
  return made;
}
const alpha = make('alpha'), beta = make('beta');
function callAlpha(x) { for (let i = 0; i < 1000; i++) x = alpha(x); return x; }
function callBeta(x) { for (let i = 0; i < 1000; i++) x = beta(x); return x; }
for (const end = Date.now() + 500; Date.now() < end; ) callBeta(callAlpha(1));`
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "-e", program)
		if wrong := r.weight("callAlpha", "beta") + r.weight("callBeta", "alpha"); wrong > 0 || r.weight("callAlpha", "alpha") == 0 || r.weight("callBeta", "beta") == 0 {
			t.Errorf("%v under the other closure's name; alpha has %v and beta %v", wrong, r.weight("alpha"), r.weight("beta"))
		}
	}, staticBuild)
}
