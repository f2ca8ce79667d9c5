package analysis_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// simulation is a program, in megabytes and seconds.
type simulation struct {
	seconds float64
	// live gives what it holds in the heap at a time, and buffers what it holds outside. Either may be nil.
	live, buffers func(at float64) float64
	// garbage is what dies in the old space each second.
	garbage float64
	// every forces collections. Without it they come as V8's do, once the heap has doubled.
	every float64
}

func (s simulation) memory() *analysis.Memory {
	b := profile.NewBuilder(profile.Meta{})
	thread := b.Thread(profile.Thread{PID: 1, TID: 1})
	var left, garbage, collectedAt float64
	var majors int64
	for at := 0.25; at <= s.seconds; at += 0.25 {
		count := func(name string, value int64) {
			b.AddMarker(profile.Marker{Kind: profile.MarkerCounter, Time: time.Duration(at * 1e9), Thread: thread, Name: name, Count: value})
		}
		live := 5.0
		if s.live != nil {
			live += s.live(at)
		}
		if garbage += s.garbage / 4; s.every == 0 && live+garbage > max(2*left, 20) || s.every > 0 && at-collectedAt >= s.every {
			left, garbage, collectedAt, majors = live, 0, at, majors+1
			count(profile.CounterHeapLive, int64(left*1e6))
			count(profile.CounterMajors, majors)
		}
		count(profile.CounterHeap, int64((live+garbage)*1e6))
		count(profile.CounterHeapOld, int64((live+garbage)*1e6))
		if s.buffers != nil {
			count(profile.CounterExternal, int64(s.buffers(at)*1e6))
		}
	}
	return analysis.MemoryOf(b.Profile, analysis.Span{To: time.Duration(s.seconds * 1e9)})
}

func TestOnlyALeakKeepsGrowing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rising := func(rate float64) func(float64) float64 { return func(at float64) float64 { return rate * at } }
	starting := func(at float64) float64 { return 100 * min(at, 3) }
	for name, c := range map[string]struct {
		simulation
		want string
	}{
		"a fast leak":               {simulation{seconds: 10, live: rising(30)}, "heap"},
		"a leak under churn":        {simulation{seconds: 60, live: rising(2), garbage: 50}, "heap"},
		"a leak with forced ones":   {simulation{seconds: 4, live: rising(10), every: 0.5}, "heap"},
		"a slow leak, a large heap": {simulation{seconds: 3600, live: func(at float64) float64 { return 1000 + at/30 + 20*random.Float64() }, garbage: 20}, "heap"},
		"a leak after a start":      {simulation{seconds: 60, live: func(at float64) float64 { return starting(at) + 3*at }, garbage: 100}, "heap"},
		"Buffers":                   {simulation{seconds: 10, buffers: func(at float64) float64 { return 40*at + 60*random.Float64() }, every: 1}, "external"},

		"a start, then rest":       {simulation{seconds: 10, live: starting}, ""},
		"a start, then some churn": {simulation{seconds: 10, live: starting, garbage: 10}, ""},
		"a start, then much churn": {simulation{seconds: 10, live: starting, garbage: 200}, ""},
		"a start with forced ones": {simulation{seconds: 8, live: starting, every: 0.5}, ""},
		"a cache that fills":       {simulation{seconds: 60, live: func(at float64) float64 { return 200 * (1 - math.Exp(-at/8)) }, garbage: 100}, ""},
		"a short run":              {simulation{seconds: 1.5, live: rising(200)}, ""},
		"churn":                    {simulation{seconds: 60, garbage: 100}, ""},
		"churn of Buffers":         {simulation{seconds: 60, buffers: func(float64) float64 { return 100 * random.Float64() }, every: 1}, ""},
	} {
		got := ""
		if rise := c.memory().Growth; rise != nil {
			got = map[bool]string{false: "heap", true: "external"}[rise.External]
		}
		if got != c.want {
			t.Errorf("%s: %q grows, want %q", name, got, c.want)
		}
	}
}

func TestALoadThatComesAndGoesIsSeldomTakenForALeak(t *testing.T) {
	random, alarms := rand.New(rand.NewPCG(1, 2)), 0
	const runs = 1000
	for range runs {
		s := simulation{seconds: 3 + 60*random.Float64(), live: func(float64) float64 { return 50 + 100*random.Float64() }, garbage: 10 + 200*random.Float64()}
		if s.memory().Growth != nil {
			alarms++
		}
	}
	if alarms > runs/100 {
		t.Errorf("%d false alarms in %d runs", alarms, runs)
	}
}
