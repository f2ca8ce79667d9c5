// Package codelog reads the log that V8 writes under --prof and --log-code: the code
// of one isolate as it is created, moved and deoptimized, and V8's own samples.
//
// Records are applied in the order of the log, so each sample meets the code of its time.
package codelog

import (
	"bytes"
	"errors"
	"time"

	"github.com/jsprof/jsprof/internal/jitlog/codemap"
	"github.com/jsprof/jsprof/internal/jitlog/pace"
	"github.com/jsprof/jsprof/profile"
)

// DefaultPeriod is V8's interval between ticks.
const DefaultPeriod = time.Millisecond

// ErrMalformed is returned for a record that lacks a field or has a wrong one.
var ErrMalformed = errors.New("malformed record")

// Options say where a log's rows go. The zero value suits a log that is read from a file.
type Options struct {
	// Thread is the thread that ran the isolate.
	Thread profile.Thread
	// Start is the time in the profile at which the log's own clock started.
	Start time.Duration
	// AddSource adds a script to the builder, in place of its Source method.
	AddSource func(profile.Source) profile.SourceID
	// IsSystemCall reports whether an offset in a library is at or just after a system call.
	IsSystemCall func(library string, offset uint64) bool
	// DropWaiting leaves out the ticks of a thread that was waiting.
	DropWaiting bool
	// DropLogging leaves out the time that V8 took to write this log, where it tells.
	DropLogging bool
	// Events makes markers of timers and of inline caches that became megamorphic.
	Events bool
	// IsHosts reports whether a script is part of a browser. If it is set, an isolate
	// adds nothing to the profile for as long as it has run only such scripts.
	IsHosts func(url string) bool
}

// Log is the state of one isolate, as far as its log has been applied.
type Log struct {
	Options

	code      codemap.Map[*code]
	libraries codemap.Map[*library]
	// functions are keyed by the address of their SharedFunctionInfo.
	functions map[uint64]*function
	byName    map[string]*function
	scripts   map[int64]*script
	versions  versions
	// lastIdentity is that of the function whose code was created last.
	lastIdentity uint64
	// unnamed are the scripts whose text the log lacks, by URL.
	unnamed map[string]*script

	// invalid holds the addresses of unlogged code that was declared invalid.
	invalid map[uint64]bool
	// extents holds the functions of each URL, for a log with no code.
	extents    map[string][]extent
	scriptURLs map[int64]string
	// timers holds the starts of the timers that are running, by name.
	timers             map[string][]time.Duration
	hasCode, onWindows bool
	slides             slideRule

	// ran says which sorts of script the log has had; see Options.IsHosts.
	ran struct{ hosts, pages, nameless bool }

	// quoted is set for the older form of the log.
	quoted bool
	// fileURLsAreModules holds in Node.js and Deno, but not in a browser.
	fileURLsAreModules bool
	period             time.Duration
	pace               pace.Timed
	now                time.Duration
	ticks              ticks

	builder *profile.Builder
	// epoch tells the ids of this builder from those of earlier ones.
	epoch  uint32
	thread profile.ThreadID
}

// New returns the state before a log's first line.
func New(options Options) *Log {
	options.Thread.Engine = profile.V8
	return &Log{
		Options:    options,
		functions:  map[uint64]*function{},
		byName:     map[string]*function{},
		scripts:    map[int64]*script{},
		unnamed:    map[string]*script{},
		invalid:    map[uint64]bool{},
		extents:    map[string][]extent{},
		scriptURLs: map[int64]string{},
		timers:     map[string][]time.Duration{},
		period:     DefaultPeriod,
		pace:       pace.NewTimed(DefaultPeriod),
	}
}

// Period returns the interval between ticks that V8 was asked for.
func (l *Log) Period() time.Duration { return l.period }

// Interval returns the interval between ticks that V8 achieved.
func (l *Log) Interval() time.Duration { return l.pace.Interval() }

// Uneven reports whether the system's timer was such that each tick has a weight of its own.
func (l *Log) Uneven() bool { return l.pace.Strayed }

// HasCode reports whether the log has had any record of code.
func (l *Log) HasCode() bool { return l.hasCode }

// Hidden reports whether the isolate has so far done only a browser's own work.
func (l *Log) Hidden() bool {
	return l.IsHosts != nil && !l.ran.pages && (l.ran.hosts || !l.ran.nameless)
}

func (l *Log) use(b *profile.Builder) {
	if b != l.builder {
		l.builder, l.thread = b, 0
		l.epoch++
	}
}

func (l *Log) threadID() profile.ThreadID {
	if l.thread == 0 {
		l.thread = l.builder.Thread(l.Thread)
	}
	return l.thread
}

// maxMicroseconds keeps times far from overflow: about ten years.
const maxMicroseconds = 1 << 48

func (f *fields) time() time.Duration {
	microseconds := f.number()
	f.bad = f.bad || microseconds < 0 || microseconds > maxMicroseconds
	return time.Duration(microseconds) * time.Microsecond
}

// advance returns the time in the profile of a time in the log. It never goes back.
func (l *Log) advance(at time.Duration) time.Duration {
	l.now = max(l.now, l.Start+at)
	return l.now
}

// Apply takes the next line, and adds the sample or marker that it holds to b.
// Records of other kinds are ignored.
func (l *Log) Apply(b *profile.Builder, line []byte) error {
	l.use(b)
	f := &fields{rest: line}
	switch kind := f.next(); string(kind) {
	case "tick":
		if !l.Hidden() {
			l.tick(f)
		}
	case "code-creation":
		l.create(f)
	case "code-source-info":
		l.describe(f)
	case "script-source":
		l.addScript(f)
	case "code-move":
		if from, to := f.address(), f.address(); !f.bad {
			l.code.Move(from, to)
		}
	case "code-delete":
		if at := f.address(); !f.bad {
			l.code.Remove(at, at+1)
		}
	case "sfi-move":
		if from, to := f.address(), f.address(); !f.bad {
			moved := l.functions[from]
			delete(l.functions, from)
			l.functions[to] = moved
		}
	case "code-deopt":
		l.deopt(f)
	case "code-disable-optimization":
		l.disableOptimization(f)
	case "timer-event", "timer-event-start", "timer-event-end":
		if l.Events {
			l.timerEvent(f, string(kind))
		}
	case "LoadIC", "StoreIC", "KeyedLoadIC", "KeyedStoreIC":
		if l.Events {
			l.cacheTransition(f, string(kind))
		}
	case "script-details":
		if id, url := f.number(), f.text(l.quoted); l.Events {
			l.scriptURLs[id] = url
		}
	case "function":
		if l.Events && !l.hasCode {
			l.functionEvent(f)
		}
	case "shared-library":
		l.addLibrary(f)
	case "profiler":
		if f.text(l.quoted) == "begin" {
			if period := f.time(); !f.bad && period > 0 {
				if period == time.Microsecond && l.quoted {
					period = time.Millisecond // the unit of old logs
				}
				l.period, l.pace = period, pace.NewTimed(period)
			}
		}
	case "v8-platform":
		l.onWindows = l.onWindows || bytes.HasPrefix(f.rest, []byte("windows"))
	case "v8-version":
		major, minor := f.number(), f.number()
		l.slides.presume(major)
		l.quoted = major < 6 || major == 6 && minor < 4
		if bytes.Contains(line, []byte(",-node")) {
			l.Thread.Process, l.fileURLsAreModules = "node", true
		} else if bytes.Contains(line, []byte(",-rusty")) {
			l.Thread.Process, l.fileURLsAreModules = "deno", true
		}
	}
	if f.bad {
		return ErrMalformed
	}
	return nil
}
