package perf

import (
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

func TestSamplesThatAreReadLateWeighAsWhenTheyWereTaken(t *testing.T) {
	const slowClock = 1
	task := sampler.Task{PID: 1, TID: 1}
	s := &Sampler{slow: map[uint64]bool{slowClock: true}, threads: map[int]*thread{}}
	s.threads[task.TID] = &thread{Task: task, clocks: map[int]uint64{0: slowClock}, focusedAt: time.Second, unfocusedAt: 3 * time.Second}
	for at, alone := range map[time.Duration]bool{time.Second / 2: true, 2 * time.Second: false, 4 * time.Second: true} {
		e := sampler.Event{Task: task, Source: slowClock, Time: at, Weight: time.Millisecond}
		if !s.weigh(&e) || (e.Weight > 3*time.Millisecond) != alone {
			t.Errorf("a sample from %v weighs %v", at, e.Weight)
		}
	}
}

func TestACrowdOfThreadsIsForeseenAsStrain(t *testing.T) {
	for _, c := range []struct {
		threads        int
		behind, strain bool
	}{{threads: 100, behind: true, strain: true}, {threads: 100}, {threads: 16, behind: true}} {
		now := sampler.Now()
		s := &Sampler{copier: &copier{}, shared: make([]*ring, 2), threads: map[int]*thread{}}
		s.copier.deadline.Store(int64(backlog / 2))
		if c.behind {
			s.copier.busyUntil.Store(int64(now + time.Hour))
		}
		for tid := range c.threads {
			s.threads[tid], s.threads[-1-tid] = &thread{sampledAt: now, wanted: true}, &thread{sampledAt: now}
		}
		if s.followStrain(now); s.strained != c.strain {
			t.Errorf("%+v: strained is %t", c, s.strained)
		}
	}
}
