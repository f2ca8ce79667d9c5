package host

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Options describe a [Runtime].
type Options struct {
	// Name is the runtime's name as a thread in profiles.
	Name string
	// Group joins runtimes: a profile that one of them starts sees them all. A runtime
	// with no group is alone.
	Group string
	// Skip is asked at each sample, and leaves it out by returning true, as for a
	// thread that is off the CPU. It may be nil.
	Skip func() bool
	// OnProfile receives each profile that a script takes, on the goroutine that ends
	// it. If it is nil, a script's profile only gives its title to what other profiles
	// see in that time, so a script cannot make the host sample.
	OnProfile func(title string, p *profile.Profile)
	// ScriptMode is the mode of the profiles that go to OnProfile.
	ScriptMode Mode
}

// MaxScriptProfiles is how many profiles can run at once in one runtime before
// [Runtime.StartFromScript] does nothing.
const MaxScriptProfiles = 256

// Runtime is one global object and its stack. Like a script, labels and probes
// belong to one goroutine at a time, which may change. All other methods are safe
// for concurrent use.
type Runtime struct {
	profiler *Profiler
	engine   Engine
	options  Options
	thread   profile.Thread
	attached time.Duration

	labels  labelStack
	calls   callRecorder
	watched atomic.Bool

	// These need profiler.mu.
	closed         bool
	watchers       []*Session // the profiles that keep what this runtime does now
	titles         []profile.Attr
	reader         stackReader
	scriptProfiles int
}

// Start starts a profile that sees this runtime's group. If one with this title is
// running here it returns that one. Profiles with no title never clash.
func (r *Runtime) Start(title string, mode Mode) *Session {
	r.profiler.mu.Lock()
	defer r.profiler.mu.Unlock()
	return r.profiler.start(&Session{origin: r, title: title, mode: mode, keeps: true})
}

// Stop ends this runtime's profile of that title or, for "", its latest. It returns
// nil if there is none.
func (r *Runtime) Stop(title string) *profile.Profile { return r.profiler.stop(r, title) }

// StartFromScript is what an engine calls for console.profile; see [Options].
func (r *Runtime) StartFromScript(title string) {
	p := r.profiler
	p.mu.Lock()
	defer p.mu.Unlock()
	if title == "" {
		title = "Profile " + strconv.Itoa(r.scriptProfiles+1)
	}
	if p.latest(r, title) == nil && len(r.ownSessions()) < MaxScriptProfiles {
		r.scriptProfiles++
		p.start(&Session{origin: r, title: title, mode: r.options.ScriptMode, keeps: r.options.OnProfile != nil, byScript: true})
	}
}

// StopFromScript is what an engine calls for console.profileEnd. It cannot end a
// profile that the host started.
func (r *Runtime) StopFromScript(title string) {
	r.profiler.mu.Lock()
	own := r.ownSessions()
	r.profiler.mu.Unlock()
	for _, s := range slices.Backward(own) {
		if s.byScript && (title == "" || s.title == title) {
			s.Stop()
			return
		}
	}
}

// Mark puts a named event, with the stack of this moment, on the timeline.
func (r *Runtime) Mark(name string, category profile.Category) {
	if !r.watched.Load() {
		return
	}
	r.profiler.mu.Lock()
	defer r.profiler.mu.Unlock()
	stack := r.readStack()
	for _, s := range r.watchers {
		s.log.addMarker(r, stack, profile.Marker{Time: now(), Name: name, Category: category})
	}
}

// Close detaches the runtime and ends the profiles that it started. [Session.Stop]
// still returns each of them.
func (r *Runtime) Close() {
	p := r.profiler
	p.mu.Lock()
	r.closed = true
	own := r.ownSessions()
	p.mu.Unlock()
	for _, s := range slices.Backward(own) {
		s.Stop()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.runtimes, r)
	r.watch(nil)
}

// The methods below need profiler.mu.

func (r *Runtime) ownSessions() []*Session {
	return slices.DeleteFunc(slices.Clone(r.profiler.sessions), func(s *Session) bool { return s.origin != r })
}

func (r *Runtime) connect() { r.watch(r.profiler.sessions) }

func (r *Runtime) watch(sessions []*Session) {
	var titles []string
	r.watchers, r.titles = nil, nil
	for _, s := range sessions {
		if s.paused || !s.sees(r) {
			continue
		}
		if s.keeps {
			r.watchers = append(r.watchers, s)
		}
		if s.title != "" && !slices.Contains(titles, s.title) {
			titles = append(titles, s.title)
			r.titles = append(r.titles, profile.Attr{Key: profile.AttrTitle, Value: s.title})
		}
	}
	r.watched.Store(len(r.watchers) > 0)
	r.connectTrees(titles)
}

func programName() string {
	if len(os.Args) == 0 {
		return ""
	}
	return filepath.Base(os.Args[0])
}
