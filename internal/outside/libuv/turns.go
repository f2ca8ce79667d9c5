package libuv

import "time"

// Turn is a time in which a loop did not look for I/O. Number is zero for none.
type Turn struct {
	Number     uint32
	Start, End time.Duration
}

// Length is the turn's length so far.
func (t Turn) Length() time.Duration { return t.End - t.Start }

// Holds reports whether a time lies in the turn.
func (t Turn) Holds(at time.Duration) bool { return t.Number != 0 && t.Start <= at && at <= t.End }

// Turns works out a loop's turns from looks at its [State]. Samples alone cannot: a loop that runs one
// callback after another never shows itself idle, and one that is blocked gives no samples.
//
// The loop's sum of idle time makes a turn exact if it is the only one between two looks.
// Otherwise its bounds are off by less than the time between them.
type Turns struct {
	// Current is the turn of the last look, and ends there for now.
	Current Turn
	// Busy is the time that the loop has not been idle, since the first look.
	Busy time.Duration

	count uint32
	// state is from the look at lookedAt, and idle includes the wait that was going on then.
	state          State
	lookedAt, idle time.Duration
	// shift leads from the loop's clock to the looker's. They differ in a time namespace.
	shift time.Duration
}

// BeforeLoop says that the thread ran a script, from one time to another, before its loop first turned.
func (t *Turns) BeforeLoop(from, to time.Duration) {
	if t.Current.Number == 0 {
		t.begin(from, from)
	}
	t.Busy += max(to-t.Current.End, 0)
	t.Current.End = max(t.Current.End, to)
}

// Stop ends the current turn where it was last seen, and returns it.
func (t *Turns) Stop() (ended Turn) {
	ended, t.Current = t.Current, Turn{}
	return ended
}

func (t *Turns) begin(start, now time.Duration) {
	t.count++
	t.Current = Turn{Number: t.count, Start: start, End: now}
}

// Look takes a loop's state, and returns the turn that has ended since the last look, if one is known.
func (t *Turns) Look(s State, now time.Duration) (ended Turn) {
	if t.lookedAt == 0 {
		return t.firstLook(s, now)
	}
	t.followClock(s, now)
	polls, idle := s.Polls-t.state.Polls, t.idleAt(s, now)
	// A look may fall between the end of a wait and its addition to the sum.
	idled := min(max(idle-t.idle, 0), now-t.lookedAt)
	busy, working := now-t.lookedAt-idled, s.WaitingSince == 0
	same := working && polls == 0 && s.Idle == t.state.Idle && t.Current.Number != 0
	before := t.lookedAt
	t.state, t.lookedAt, t.idle, t.Busy = s, now, t.idle+idled, t.Busy+busy
	if same {
		t.Current.End = now
		return Turn{}
	}
	ended = t.Stop()
	start := now
	switch {
	case !working:
	case polls == 0:
		start = now - busy
	default:
		start = min(max(s.Noted+t.shift, now-busy), now)
	}
	// This much work came before the present turn or wait.
	earlier := busy - (now - start)
	// The callback of a timer or of I/O is often followed by a turn or two that do next to nothing.
	const few = 3
	switch {
	case ended.Number != 0 && polls <= few:
		ended.End = before + earlier
	case ended.Number != 0:
		ended.End = before + earlier/2
	case polls <= few && !working && earlier > 0:
		end := max(s.WaitingSince+t.shift, before+earlier)
		t.begin(end-earlier, end)
		ended = t.Stop()
	}
	if working {
		t.begin(start, now)
	}
	return ended
}

func (t *Turns) firstLook(s State, now time.Duration) (ended Turn) {
	if ahead := max(s.Noted, s.WaitingSince) - now; ahead > clockSlack {
		t.shift = -ahead
	}
	t.state, t.lookedAt, t.idle = s, now, t.idleAt(s, now)
	if t.Current.Number != 0 && s.Polls == 0 {
		t.BeforeLoop(now, now)
		return Turn{}
	}
	ended = t.Stop()
	if s.WaitingSince == 0 {
		t.begin(min(max(s.Noted+t.shift, ended.End), now), now)
	}
	return ended
}

// clockSlack allows for a coarse clock, and for a look that was held up.
const clockSlack = time.Second

// followClock corrects the shift when the loop has noted a time that cannot lie between two looks.
func (t *Turns) followClock(s State, now time.Duration) {
	if noted := s.Noted + t.shift; s.Noted != t.state.Noted && (noted > now+clockSlack || noted < t.lookedAt-clockSlack) {
		t.shift = now - s.Noted
		t.idle = t.idleAt(t.state, t.lookedAt)
	}
}

func (t *Turns) idleAt(s State, now time.Duration) time.Duration {
	if s.WaitingSince == 0 {
		return s.Idle
	}
	return s.Idle + max(now-s.WaitingSince-t.shift, 0)
}
