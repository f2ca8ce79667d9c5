package perf

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// calmAfter is how long the rings must have been emptied in time before the full rate comes back.
const calmAfter = 2 * time.Second

// followStrain stops the fast clocks while the copier is kept from its CPU for longer than a ring lasts, as it is among many
// threads under a CPU limit. The slow ones alone fill a ring in four times as long, and the reader could not have kept up anyway.
func (s *Sampler) followStrain(now time.Duration) {
	strainedAt := time.Duration(s.copier.strainedAt.Load())
	strained := strainedAt != 0 && now-strainedAt < calmAfter || s.isCrowded(now)
	if strained == s.strained {
		return
	}
	s.strained = strained
	for _, t := range s.threads {
		switch {
		case !strained && t.wanted:
			s.Focus(t.Task)
		case strained && t.fast != nil:
			s.unfocus(t)
			t.unfocusedAt = sampler.Now()
			s.note("The rate fell to about a quarter while jsprof had to wait long for a CPU. Those samples weigh more, so totals and shares hold.")
		}
	}
}

// hadFastClock reports whether a thread's fast clock ran at a time.
func (t *thread) hadFastClock(at time.Duration) bool {
	return at >= t.focusedAt && (t.fast != nil || at < t.unfocusedAt)
}

// isCrowded foresees strain. Go stops all goroutines, the copier too, twice in each collection, and goes on only once each of
// its threads has had a turn. That is too long if so many of the program's threads take turns that a round outlasts a ring.
func (s *Sampler) isCrowded(now time.Duration) bool {
	const turn, lately = 4 * time.Millisecond, time.Second
	// At the lower rate the reader may keep up, which does not show that the crowd is gone.
	if !s.copier.busy() && !s.strained {
		return false
	}
	var round time.Duration
	for _, t := range s.threads {
		if t.wanted && now-t.sampledAt < lately {
			round += turn / time.Duration(len(s.shared))
		}
	}
	return round > s.copier.ringsLast()
}
