package analysis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func names(p *profile.Profile, stack profile.StackID) []string {
	var names []string
	for _, frame := range slices.Backward(p.AppendFrames(nil, stack)) {
		names = append(names, p.Functions[p.Frames[frame].Function].Name)
	}
	return names
}

func TestFold(t *testing.T) {
	for stack, want := range map[string]string{
		"start kind=native;f;LoadIC internal;memcpy kind=native":                                    "f",
		"f;parse kind=builtin;JsonParser kind=native;reviver":                                       "f;parse;reviver",
		"f;writeSync kind=host;write kind=native;(kernel)":                                          "f;writeSync",
		"f;Collect kind=native category=gc;memcpy kind=native;(kernel)":                             "f;(garbage collector)",
		"f;Collect kind=native category=gc;callback":                                                "f;callback",
		"f;MinorGC kind=label category=gc;memcpy kind=native":                                       "f;MinorGC",
		"f;Compile kind=native category=compile":                                                    "f",
		"thread kind=native;Sweeper kind=native category=gc":                                        "(garbage collector)",
		"thread kind=native;Job kind=native category=compile;(kernel)":                              "(compiler)",
		"uv_run kind=native;epoll kind=native category=idle":                                        "(idle)",
		"thread kind=native;(kernel)":                                                               "(native)",
		"(truncated);deflate kind=native":                                                           "(truncated);(zlib)",
		"(truncated);memcpy kind=native":                                                            "(truncated);(native)",
		"worker kind=native;node::crypto::PBKDF2Traits::DeriveBits kind=native;deflate kind=native": "(PBKDF2)",
		"worker kind=native;uv__fs_work kind=native;(kernel)":                                       "(file I/O)",
		"f;writeSync kind=host;deflate kind=native":                                                 "f;writeSync",
		"(kernel)": "(kernel)",
	} {
		b := analysistest.New().Run(1, stack).Run(1, "script")
		p := analysis.Fold(b.Profile)
		check(t, strings.Join(names(p, p.Samples.Stack[0]), ";"), want)
	}
}

func TestNothingFoldsWithoutJavaScript(t *testing.T) {
	b := analysistest.New().Run(1, "main kind=native;(kernel)")
	check(t, summary(table(analysis.Fold(b.Profile), analysis.ByFunction)), "(kernel) 1/1, main 0/1")
}

func instant(t *testing.T, text string) (i analysis.Instant) {
	t.Helper()
	if err := i.Set(text); err != nil {
		t.Fatal(err)
	}
	return i
}

func TestFilters(t *testing.T) {
	b := analysistest.New()
	// Midnight falls after the second sample.
	b.Meta.Start = time.Date(2026, 5, 1, 23, 59, 59, 998e6, time.UTC)
	b.Run(2, "fib@a.js:3:1").On(7, "Worker 1").Run(3, "fibonacci@b.js:9:1;gc kind=native category=gc")
	b.Next.Attrs = b.AttrSet(profile.Attr{Key: profile.AttrTitle, Value: "load"}, profile.Attr{Key: profile.AttrTitle, Value: "all"})
	b.On(8, "Worker 10").Run(4, "main kind=native;f(x;leaf")
	for _, c := range []struct {
		filter  analysis.Filter
		samples int
		err     string
	}{
		{filter: analysis.Filter{Threads: []string{"main"}}, samples: 2},
		{filter: analysis.Filter{Threads: []string{"Worker 1"}}, samples: 3},
		{filter: analysis.Filter{Threads: []string{"worker"}}, samples: 7},
		{filter: analysis.Filter{Threads: []string{"1", "1/8"}}, samples: 6},
		{filter: analysis.Filter{Threads: []string{"1/"}}, samples: 9},
		{filter: analysis.Filter{Threads: []string{"gpu"}}, err: `"Worker 1" "Worker 10" "node"`},
		{filter: analysis.Filter{Focus: "fib"}, samples: 2},
		{filter: analysis.Filter{Focus: "^fi"}, samples: 5},
		{filter: analysis.Filter{Focus: "b.js:9"}, samples: 3},
		{filter: analysis.Filter{Focus: "(x"}, samples: 4},
		{filter: analysis.Filter{Focus: "(garbage collector)"}, samples: 3},
		{filter: analysis.Filter{Focus: "main"}, err: "--frames all"},
		{filter: analysis.Filter{Focus: "Fibonaci"}, err: `nearest names are ["fibonacci"`},
		{filter: analysis.Filter{Focus: "nothing"}, err: "matches no function"},
		{filter: analysis.Filter{Focus: "(garbage collector)", Frames: analysis.OwnFrames}, samples: 3},
		{filter: analysis.Filter{Labels: analysis.Labels{{Key: "title", Value: "all"}}}, samples: 4},
		{filter: analysis.Filter{Labels: analysis.Labels{{Key: "title", Value: "some"}}}, err: `"title=all"`},
		{filter: analysis.Filter{Value: "cpu"}, samples: 9},
		{filter: analysis.Filter{Value: "alloc"}, err: `values are ["cpu"]`},
		{filter: analysis.Filter{From: instant(t, "-3ms")}, samples: 3},
		{filter: analysis.Filter{From: instant(t, "-5m"), To: instant(t, "-2ms")}, samples: 7},
		{filter: analysis.Filter{Focus: "main", Frames: analysis.AllFrames}, samples: 4},
		{filter: analysis.Filter{Focus: "^fi", Ignore: "fib"}, samples: 3},
		{filter: analysis.Filter{Title: "all"}, samples: 4},
		{filter: analysis.Filter{Title: "save"}, err: `"all" "load"`},
		{filter: analysis.Filter{From: instant(t, "2ms"), To: instant(t, "0.005s")}, samples: 3},
		{filter: analysis.Filter{From: instant(t, "00:00:00Z")}, samples: 7},
		{filter: analysis.Filter{From: instant(t, "23:59Z"), To: instant(t, "2026-05-02T02:00:00.001+02:00")}, samples: 3},
		{filter: analysis.Filter{From: instant(t, "2s"), To: instant(t, "1s")}, err: "before --from"},
	} {
		switch p, err := c.filter.Apply(b.Profile); {
		case err != nil && (c.err == "" || !strings.Contains(err.Error(), c.err)), err == nil && c.err != "":
			t.Errorf("%+v: error %v, want %q", c.filter, err, c.err)
		case err == nil && p.Samples.Len() != c.samples:
			t.Errorf("%+v keeps %d samples, want %d", c.filter, p.Samples.Len(), c.samples)
		}
	}
}

func TestValuePicksTheWeight(t *testing.T) {
	b := analysistest.New(profile.WallTime, profile.Calls).Add("run", 3*ms, 7*ms)
	b.Next.Attrs = b.AttrSet(profile.Waiting)
	b.Add("wait", 9*ms, 1*ms)
	for value, want := range map[string]string{"wall": "wait 9/9, run 3/3", "cpu": "run 3/3", "calls": "run 7/7, wait 1/1"} {
		p, err := analysis.WithValue(b.Profile, value)
		if err != nil {
			t.Fatal(err)
		}
		check(t, []string{p.Meta.ValueTypes[0].Name, summary(table(p, analysis.ByFunction))}, []string{value, want})
	}
}

func TestAddonsAreNamedForTheirPackages(t *testing.T) {
	for path, want := range map[string]string{
		"/app/node_modules/bcrypt/prebuilds/linux-x64/bcrypt.glibc.node":    "(bcrypt)",
		"/app/node_modules/@rolldown/binding-linux-x64-gnu/binding.node":    "(rolldown)",
		"/app/node_modules/@next/swc-linux-x64-gnu/next-swc.linux-x64.node": "(Turbopack and SWC)",
		"/app/node_modules/@esbuild/linux-x64/bin/esbuild":                  "(esbuild)",
		"/app/build/Release/mine.node":                                      "(mine.node)",
		"/app/node_modules/node/bin/node":                                   "(native)",
	} {
		b := analysistest.New()
		work := b.Frame(profile.Frame{Function: b.Function(profile.Function{Name: "work", Kind: profile.KindNative, Mapping: b.Mapping(profile.Mapping{Path: path})})})
		b.AddSample(profile.Sample{Stack: b.Stack(b.Parse("worker kind=native"), work)}, ms)
		b.AddSample(profile.Sample{Stack: b.Stack(b.Parse("f;v8impl::Invoke kind=host"), work)}, ms)
		p := analysis.Fold(b.Profile)
		check(t, names(p, p.Samples.Stack[0]), []string{want})
		check(t, names(p, p.Samples.Stack[1]), slices.DeleteFunc([]string{"f", want}, func(name string) bool { return name == "(native)" }))
	}
}

func TestTimesThatAProfileLacks(t *testing.T) {
	b := analysistest.New().Run(1, "f")
	if _, err := (&analysis.Filter{From: instant(t, "12:00")}).Apply(b.Profile); err == nil {
		t.Error("a clock time was accepted for a profile with no start")
	}
	b.Meta.Untimed = true
	if _, err := (&analysis.Filter{To: instant(t, "1s")}).Apply(b.Profile); err == nil {
		t.Error("a span was accepted for a profile with no times")
	}
}

func TestSpanCutsALongWait(t *testing.T) {
	b := analysistest.New(profile.WallTime)
	b.Next.Time = 999 * time.Millisecond
	b.Add("sleep", 1000*ms)
	p, err := (&analysis.Filter{From: instant(t, "100ms"), To: instant(t, "400ms")}).Apply(b.Profile)
	if err != nil {
		t.Fatal(err)
	}
	check(t, summary(table(p, analysis.ByFunction)), "sleep 300/300")
}

func TestTrimLeavesNothingOfWhatWasFilteredOut(t *testing.T) {
	b := analysistest.New().Run(5, "secret@secret.js").On(2, "kept").Run(2, "f@a.js")
	b.Meta.Start = time.Unix(100, 0)
	filter := analysis.Filter{From: instant(t, "5ms")}
	p, err := filter.Apply(b.Profile)
	if err != nil {
		t.Fatal(err)
	}
	p = analysis.Trim(p, filter.Span(&p.Meta))
	check(t, p.Sources, []profile.Source{{}, {URL: "a.js"}})
	check(t, []int{len(p.Functions), len(p.Threads)}, []int{2, 2})
	check(t, p.Samples.Time, []time.Duration{time.Millisecond, 2 * time.Millisecond})
	check(t, p.Meta.Start, time.Unix(100, 5*ms))
}
