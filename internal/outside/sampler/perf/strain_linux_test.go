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
