package host

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/inside/calltrace/calltree"
	"github.com/jsprof/jsprof/profile"
)

// Mode is what a profile measures.
type Mode uint8

const (
	// Sample looks at the stacks at the profiler's rate.
	Sample Mode = iota
	// Count counts every call of instrumented code.
	Count
	// CountAndTime also times each of those calls.
	CountAndTime
)

// ValueTypes returns the columns of a profile in this mode.
func (m Mode) ValueTypes() []profile.ValueType {
	if m == Sample {
		return []profile.ValueType{profile.WallTime}
	}
	return calltree.ValueTypes(m == CountAndTime)
}

// Session is a profile that is being taken. Its methods are safe for concurrent use.
type Session struct {
	profiler *Profiler
	origin   *Runtime // nil if it sees all
	id       int64
	title    string
	mode     Mode
	byScript bool
	keeps    bool // false if it only lends its title to other profiles

	// These need profiler.mu.
	started, ended time.Duration
	paused         bool
	resumed        time.Duration // when it was last started, cleared, paused or resumed
	log            *log
	trees          map[*Runtime]*callTree
	ticks          int64
	sampled        time.Duration // the time that those ticks cover

	draining  sync.Mutex
	resolvers resolvers
	stop      sync.Once
	result    *profile.Profile
}

// ID tells the profiles of one profiler apart.
func (s *Session) ID() int64 { return s.id }

// Title returns the title that the profile was started with.
func (s *Session) Title() string { return s.title }

// Pause leaves out what happens until [Session.Resume].
func (s *Session) Pause() { s.setPaused(true) }

// Resume undoes [Session.Pause].
func (s *Session) Resume() { s.setPaused(false) }

func (s *Session) setPaused(paused bool) {
	s.profiler.mu.Lock()
	defer s.profiler.mu.Unlock()
	if s.paused != paused && s.ended == 0 {
		s.markPause()
		s.paused, s.resumed = paused, now()
		s.profiler.connect(s)
	}
}

// Clear forgets what was gathered so far.
func (s *Session) Clear() {
	s.profiler.mu.Lock()
	defer s.profiler.mu.Unlock()
	if s.ended == 0 {
		s.started = now()
		s.reset()
		s.profiler.connect(s)
	}
}

// Sink is where [Session.Drain] puts rows.
type Sink struct {
	// Builder must have the columns of [Mode.ValueTypes]. Times count from its Meta.Start.
	Builder *profile.Builder
	// AddSource adds a script to Builder; nil stands for [profile.Builder.Source].
	AddSource func(profile.Source) profile.SourceID
}

// Drain moves what was gathered so far into a sink, which may differ from call to
// call. A profile that is drained now and then stays small however long it runs.
func (s *Session) Drain(out Sink) {
	if out.AddSource == nil {
		out.AddSource = out.Builder.Source
	}
	s.draining.Lock()
	defer s.draining.Unlock()
	zero := out.Builder.Meta.Start.Sub(epoch)

	p := s.profiler
	p.mu.Lock()
	gathered, trees, until := s.log, s.takeTrees(), s.ended
	s.log = newLog()
	if until == 0 {
		until = now()
	} else if s.mode == Sample {
		s.noteRate(out.Builder)
	}
	p.mu.Unlock()

	if s.resolvers == nil {
		s.resolvers = resolvers{}
	}
	gathered.resolve(out, zero, s.resolvers)
	for _, tree := range trees {
		tree.flush(out, until-zero)
	}
	out.Builder.Meta.Duration = max(out.Builder.Meta.Duration, until-zero)
}

// End stops gathering, and leaves what was gathered to [Session.Drain] or [Session.Stop].
func (s *Session) End() {
	p := s.profiler
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.ended != 0 {
		return
	}
	s.markPause()
	s.ended = now()
	for _, other := range p.sessions {
		s.markSpan(other, s.ended)
		if other != s {
			other.markSpan(s, s.ended)
		}
	}
	p.sessions = slices.DeleteFunc(p.sessions, func(other *Session) bool { return other == s })
	p.connect(s)
}

// Stop ends the profile and returns what has not been drained. Later calls return the same.
func (s *Session) Stop() *profile.Profile {
	deliver := false
	s.stop.Do(func() {
		s.End()
		meta := profile.Meta{Program: programName(), Sampler: "trace", Start: epoch.Add(s.started), ValueTypes: s.mode.ValueTypes()}
		if s.mode == Sample {
			meta.Sampler, meta.Period = "embedded", s.profiler.period()
		}
		b := profile.NewBuilder(meta)
		s.Drain(Sink{Builder: b})
		s.result, deliver = b.Profile, s.byScript && s.keeps
	})
	if deliver {
		s.origin.options.OnProfile(s.title, s.result)
	}
	return s.result
}

// The methods below need profiler.mu.

func (s *Session) reset() {
	s.log, s.trees = newLog(), map[*Runtime]*callTree{}
	s.resumed, s.ticks, s.sampled = s.started, 0, 0
}

func (s *Session) sees(r *Runtime) bool {
	return s.origin == nil || s.origin == r || r.options.Group != "" && r.options.Group == s.origin.options.Group
}

func (s *Session) samples() bool { return s.keeps && s.mode == Sample && !s.paused && s.ended == 0 }

func (s *Session) markPause() {
	if s.paused {
		s.log.addMarker(nil, nil, profile.Marker{Kind: profile.MarkerPause, Time: s.resumed, Duration: now() - s.resumed})
	}
}

// markSpan shows on this profile's timeline when a titled one ran.
func (s *Session) markSpan(titled *Session, until time.Duration) {
	if s.keeps && titled.title != "" && (titled == s || titled.origin != nil && s.sees(titled.origin)) {
		s.log.addMarker(titled.origin, nil, profile.Marker{
			Kind: profile.MarkerProfile, Name: titled.title, Count: titled.id, Time: titled.started, Duration: until - titled.started,
		})
	}
}

func (s *Session) noteRate(b *profile.Builder) {
	period := s.profiler.period()
	if due := int64(s.sampled / period); due >= 10 && s.ticks < due*9/10 {
		b.Note(fmt.Sprintf("Sampling reached %.0f Hz of the %d Hz asked for, because the sampler had to wait for a processor. Each sample weighs the time since the one before it.",
			float64(s.ticks)/s.sampled.Seconds(), time.Second/period))
	}
}
