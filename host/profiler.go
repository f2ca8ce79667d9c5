// Package host profiles JavaScript that is embedded in a Go program.
//
// A [Profiler] watches any number of runtimes. The host describes its own work with
// labels and markers on each [Runtime], and takes profiles with [Profiler.Start],
// [Runtime.Start] or over HTTP. Package gojaprof attaches goja; another engine needs
// only an [Engine].
//
// Samples measure elapsed time while a runtime has a frame or a label on its stack,
// so a host function that blocks gets all the time that it takes.
package host

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Sampling rates, in samples per second for each runtime.
const (
	DefaultRate = 1000
	MaxRate     = 20000
)

// Profiler samples and traces runtimes. The zero value is ready to use, and does
// nothing until a profile starts. Its methods are safe for concurrent use.
type Profiler struct {
	// Rate is in samples per second; 0 is [DefaultRate]. Set it before the first use.
	Rate int

	requests atomic.Int32 // over HTTP

	mu          sync.Mutex
	runtimes    map[*Runtime]struct{}
	sessions    []*Session // those that are running, oldest first
	lastRuntime int
	lastSession int64
	sampling    bool // the sampler's goroutine is running
}

// epoch makes times cheap to read and to store.
var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

func (p *Profiler) period() time.Duration {
	if p.Rate <= 0 {
		return time.Second / DefaultRate
	}
	return time.Second / time.Duration(min(p.Rate, MaxRate))
}

// Attach adds a runtime. The profiler keeps it alive until [Runtime.Close].
func (p *Profiler) Attach(engine Engine, options Options) *Runtime {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastRuntime++
	r := &Runtime{profiler: p, engine: engine, options: options, attached: now()}
	r.thread = profile.Thread{
		PID: os.Getpid(), TID: p.lastRuntime, Process: programName(), Engine: engine.Name(),
		Name: cmp.Or(options.Name, "runtime "+strconv.Itoa(p.lastRuntime)),
	}
	if p.runtimes == nil {
		p.runtimes = map[*Runtime]struct{}{}
	}
	p.runtimes[r] = struct{}{}
	r.connect()
	return r
}

// Start starts a profile that sees every runtime, those attached later included.
// If one with this title is running it returns that one. Profiles with no title never clash.
func (p *Profiler) Start(title string, mode Mode) *Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.start(&Session{title: title, mode: mode, keeps: true})
}

// Stop ends the profile that [Profiler.Start] began under a title or, for "", the
// latest. It returns nil if there is none.
func (p *Profiler) Stop(title string) *profile.Profile { return p.stop(nil, title) }

func (p *Profiler) stop(origin *Runtime, title string) *profile.Profile {
	p.mu.Lock()
	s := p.latest(origin, title)
	p.mu.Unlock()
	if s == nil {
		return nil
	}
	return s.Stop()
}

// The methods below need p.mu.

func (p *Profiler) latest(origin *Runtime, title string) *Session {
	for _, s := range slices.Backward(p.sessions) {
		if s.origin == origin && (title == "" || s.title == title) {
			return s
		}
	}
	return nil
}

func (p *Profiler) start(s *Session) *Session {
	if running := p.latest(s.origin, s.title); running != nil && s.title != "" {
		return running
	}
	p.lastSession++
	s.profiler, s.id, s.started = p, p.lastSession, now()
	s.reset()
	if s.origin != nil && s.origin.closed {
		s.ended = s.started
		return s
	}
	p.sessions = append(p.sessions, s)
	p.connect(s)
	return s
}

// connect brings the runtimes that s sees, and the sampler, up to date with its state.
func (p *Profiler) connect(s *Session) {
	for r := range p.runtimes {
		if s.sees(r) {
			r.connect()
		}
	}
	if !p.sampling && s.samples() {
		p.sampling = true
		go p.sample()
	}
}
