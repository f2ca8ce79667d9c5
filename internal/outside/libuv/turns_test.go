package libuv

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

const ms = time.Millisecond

// step is one round of a loop: it polls, waits, and then works.
type step struct{ wait, work time.Duration }

// stateAt runs a loop that starts at one second, on a clock that is ahead by some time.
func stateAt(steps []step, now, ahead time.Duration) (s State) {
	at := time.Second
	for _, step := range steps {
		s.Polls++
		s.Noted = (at + ahead).Truncate(ms)
		if now < at+step.wait {
			s.WaitingSince = at + ahead
			return s
		}
		at, s.Idle = at+step.wait, s.Idle+step.wait
		s.Noted = (at + ahead).Truncate(ms)
		if at += step.work; now < at {
			return s
		}
	}
	s.Polls, s.WaitingSince = s.Polls+1, at+ahead
	return s
}

func drawTime(t *rapid.T, least, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, "time"))
}

// watch looks at a loop at a steady pace, and returns its turns of over 50 ms.
func watch(steps []step, pace, ahead time.Duration) (turns Turns, long []Turn) {
	end := time.Second + 2*pace
	for _, step := range steps {
		end += step.wait + step.work
	}
	for now := time.Second; now < end; now += pace {
		if ended := turns.Look(stateAt(steps, now, ahead), now); ended.Length() > 50*ms {
			long = append(long, ended)
		}
	}
	return turns, long
}

func TestStallsOfAQuietLoopAreExactHoweverRareTheLooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pace := drawTime(t, 10*ms, 250*ms)
		var steps []step
		var busy time.Duration
		for range rapid.IntRange(1, 5).Draw(t, "stalls") {
			steps = append(steps, step{wait: drawTime(t, 2*pace, time.Second), work: drawTime(t, 55*ms, time.Second)})
			busy += steps[len(steps)-1].work
		}
		turns, long := watch(steps, pace, 0)
		if len(long) != len(steps) || turns.Busy != busy {
			t.Fatalf("got %v and %v busy, want %v and %v", long, turns.Busy, steps, busy)
		}
		at := time.Second
		for i, step := range steps {
			at += step.wait
			if long[i].Start != at || long[i].Length() != step.work {
				t.Fatalf("stall %d is %v, want %v from %v", i, long[i], step.work, at)
			}
			at += step.work
		}
	})
}

func TestAStallAmongShortTurnsIsOffByLessThanALook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pace, length := drawTime(t, 10*ms, 25*ms), drawTime(t, 100*ms, time.Second)
		short := func() (steps []step) {
			for range 100 {
				steps = append(steps, step{wait: drawTime(t, 0, ms), work: drawTime(t, ms/2, 2*ms)})
			}
			return steps
		}
		steps := append(append(short(), step{work: length}), short()...)
		// A time namespace may put the loop's clock anywhere.
		ahead := rapid.SampledFrom([]time.Duration{0, time.Hour}).Draw(t, "ahead")
		if _, long := watch(steps, pace, ahead); len(long) != 1 || (long[0].Length()-length).Abs() > pace+2*ms {
			t.Fatalf("got %v, want one stall of %v", long, length)
		}
	})
}

func TestAScriptsTopLevelIsATurn(t *testing.T) {
	var turns Turns
	turns.BeforeLoop(100*ms, 101*ms)
	turns.BeforeLoop(400*ms, 400*ms)
	if ended := turns.Look(State{Polls: 1, WaitingSince: 401 * ms}, 450*ms); ended.Start != 100*ms || ended.End != 400*ms || turns.Busy != 300*ms {
		t.Errorf("got %v and %v busy", ended, turns.Busy)
	}
}
