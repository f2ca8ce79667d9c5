package analysis

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// counted is a profile of ten seconds in which each thread's counters have one value after another, for equal times.
func counted(threads map[profile.Thread]map[string][]int64) *profile.Profile {
	b := profile.NewBuilder(profile.Meta{Duration: 10 * time.Second, ValueTypes: []profile.ValueType{profile.CPUTime}})
	for thread, counters := range threads {
		for name, values := range counters {
			for i, value := range values {
				at := b.Meta.Duration * time.Duration(i) / time.Duration(len(values))
				b.AddMarker(profile.Marker{Kind: profile.MarkerCounter, Thread: b.Thread(thread), Name: name, Count: value, Time: at})
			}
		}
	}
	return b.Profile
}

func TestEachMatterIsNamed(t *testing.T) {
	const busy, running, queued = profile.CounterLoopBusy, profile.CounterRunning, profile.CounterQueued
	main := profile.Thread{PID: 7, TID: 7}
	for matter, c := range map[Matter]struct {
		counters map[string][]int64
		says     string
	}{
		MatterCPU:        {map[string][]int64{busy: {100}, running: {80}, queued: {20}}, "ran for 80%"},
		MatterBlocking:   {map[string][]int64{busy: {0, 100}, running: {0, 10}}, "45% of the time"},
		MatterAwaiting:   {map[string][]int64{busy: {20}, running: {20}}, "idle for 80%"},
		MatterCollection: {map[string][]int64{busy: {100}, running: {100}, profile.CounterCollecting: {40}}, "40%"},
		MatterStarvation: {map[string][]int64{busy: {100}, running: {3}, queued: {97}, profile.CounterThrottled: {100}}, "CPU limit"},
		MatterPool: {map[string][]int64{
			busy: {35}, running: {2}, queued: {18}, profile.CounterPoolThreads: {4}, profile.CounterPoolQueue: {0, 9, 9, 9},
		}, "its 4 threads 75%"},
	} {
		// A pool's worker that waits in Atomics.wait is not the one to speak of.
		p := counted(map[profile.Thread]map[string][]int64{main: c.counters, {PID: 7, TID: 8}: {busy: {100}, running: {0}}})
		h := HealthOf(p, Span{To: p.Meta.Duration})
		if said := Diagnose(h, "a.jsprof"); h.Thread != main || h.Matter() != matter || !strings.Contains(said, c.says) {
			t.Errorf("want %s and %q, got %+v: %s", matter, c.says, h, said)
		}
	}
}

func TestAWorkerThatWaitsForACPUIsBusierThanAnIdleMainThread(t *testing.T) {
	const busy, running, queued = profile.CounterLoopBusy, profile.CounterRunning, profile.CounterQueued
	worker := profile.Thread{PID: 7, TID: 8}
	p := counted(map[profile.Thread]map[string][]int64{
		{PID: 7, TID: 7}: {busy: {6}, running: {2}, queued: {4}},
		worker:           {busy: {100}, running: {6}, queued: {94}},
	})
	if h := HealthOf(p, Span{To: p.Meta.Duration}); h.Thread != worker || h.Matter() != MatterStarvation {
		t.Errorf("got %s: %+v", h.Matter(), h)
	}
}

func TestHealthIsOfTheSelectedTimeUntilTheThreadEnds(t *testing.T) {
	p := counted(map[profile.Thread]map[string][]int64{{PID: 7, TID: 7}: {profile.CounterLoopBusy: {10, 90, 50, profile.CounterEnded}}})
	span := Span{From: 3750 * time.Millisecond, To: p.Meta.Duration}
	selected := (&selection{span: span}).of(p)
	if h := HealthOf(selected, span); h.Watched != 3750*time.Millisecond || math.Abs(h.Busy-(0.9+2*0.5)/3) > 1e-9 {
		t.Errorf("got %+v", h)
	}
	if h := HealthOf(p, Span{From: 8 * time.Second, To: p.Meta.Duration}); h != nil {
		t.Errorf("after its end, got %+v", h)
	}
}
