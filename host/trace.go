package host

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/internal/inside/calltrace/calltree"
	"github.com/jsprof/jsprof/profile"
)

// Event is what a probe in the innermost open call reports.
type Event uint8

const (
	// Called says that the function starts.
	Called Event = iota
	// CalledUntimed says the same in code that has no other probes, so it cannot be timed.
	CalledUntimed
	// Ran says that the function has run since the previous probe. It is due before a
	// function returns, throws or suspends.
	Ran
	// Resumed says that the function goes on after an await or a yield.
	Resumed
)

// callRecorder passes a runtime's probes to a tree for each profile that counts them.
type callRecorder struct {
	on atomic.Bool

	mu     sync.Mutex // also guards the trees' contents
	trees  []*callTree
	timed  bool
	fresh  bool
	probed time.Duration // when the previous probe ended
}

// Tracing reports whether a profile is counting this runtime's calls.
func (r *Runtime) Tracing() bool { return r.calls.on.Load() }

// Probe is what the instrumented code of a [Tracer] calls. With no profile counting
// calls, it is one check.
func (r *Runtime) Probe(event Event) {
	if r.calls.on.Load() {
		r.calls.probe(r.engine.(Tracer), event)
	}
}

func (c *callRecorder) probe(engine Tracer, event Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.timed && event >= Ran {
		return
	}
	// The clock is read on the way in and on the way out, so the work between is charged to no one.
	var elapsed time.Duration
	if c.timed {
		elapsed = now() - c.probed
	}
	calls, unchanged := engine.OpenCalls(c.fresh)
	c.fresh = false
	for _, tree := range c.trees {
		tree.record(event, calls, unchanged, elapsed)
	}
	if c.timed {
		c.probed = now()
	}
}

// connectTrees follows a change in the runtime's watchers. It needs profiler.mu.
func (r *Runtime) connectTrees(titles []string) {
	engine, ok := r.engine.(Tracer)
	if !ok {
		return
	}
	c := &r.calls
	c.mu.Lock()
	defer c.mu.Unlock()
	wasTimed := c.timed
	c.trees, c.timed, c.fresh = nil, false, true
	for _, s := range r.watchers {
		if s.mode == Sample {
			continue
		}
		if s.trees[r] == nil {
			s.trees[r] = newCallTree(r, engine, s.mode == CountAndTime)
		}
		s.trees[r].SetTitles(titles)
		c.trees, c.timed = append(c.trees, s.trees[r]), c.timed || s.mode == CountAndTime
	}
	if !wasTimed {
		c.probed = now()
	}
	c.on.Store(len(c.trees) > 0)
}

// takeTrees returns the trees to flush, and forgets those that will get no more
// calls. It needs profiler.mu.
func (s *Session) takeTrees() []*callTree {
	var trees []*callTree
	for r, tree := range s.trees {
		trees = append(trees, tree)
		if _, attached := s.profiler.runtimes[r]; !attached || s.ended != 0 {
			delete(s.trees, r)
		}
	}
	slices.SortFunc(trees, func(a, b *callTree) int { return cmp.Compare(a.runtime.thread.TID, b.runtime.thread.TID) })
	return trees
}

// callTree is the calls that one profile has seen in one runtime.
type callTree struct {
	*calltree.Tree
	runtime   *Runtime
	timed     bool
	untimable bool
	// open has the root, and then the nodes of the outermost open calls.
	open      []calltree.Node
	functions map[*Function]calltree.Func
	sources   map[*profile.Source]calltree.Source
}

func newCallTree(r *Runtime, engine Tracer, timed bool) *callTree {
	t := &callTree{
		Tree:      calltree.New(calltree.Options{Thread: r.thread, Timed: timed}),
		runtime:   r,
		timed:     timed,
		open:      []calltree.Node{calltree.Root},
		functions: map[*Function]calltree.Func{},
		sources:   map[*profile.Source]calltree.Source{nil: 0},
	}
	if timed {
		t.SetProbeCost(engine.ProbeCost())
	}
	return t
}

func (t *callTree) record(event Event, calls []*Function, unchanged int, elapsed time.Duration) {
	running := calls // since the previous probe
	if event != Ran && len(calls) > 0 {
		running = calls[:len(calls)-1]
	}
	t.open = t.open[:min(len(t.open), unchanged+1, len(running)+1)]
	t.Leave(t.open[len(t.open)-1])
	for _, f := range running[len(t.open)-1:] {
		t.Resume(t.id(f))
		t.open = append(t.open, t.Current())
	}
	if t.timed && event == CalledUntimed {
		t.untimable = true
	} else if t.timed {
		t.Elapse(elapsed)
	}
	if event < Ran && len(calls) > 0 {
		t.Enter(t.id(calls[len(calls)-1]))
		t.open = append(t.open, t.Current())
	}
}

func (t *callTree) id(f *Function) calltree.Func {
	id, ok := t.functions[f]
	if !ok {
		if _, ok := t.sources[f.Source]; !ok {
			t.sources[f.Source] = t.AddSource(*f.Source)
		}
		id = t.AddFunction(calltree.Function{Name: f.Name, Source: t.sources[f.Source], Line: f.Line, Column: f.Column, Kind: f.Kind})
		t.functions[f] = id
	}
	return id
}

func (t *callTree) flush(out Sink, at time.Duration) {
	c := &t.runtime.calls
	c.mu.Lock()
	defer c.mu.Unlock()
	began := now()
	t.Flush(out.Builder, at, out.AddSource)
	if t.untimable {
		out.Builder.Note("Some code was instrumented for counting alone, so its calls have no times.")
	}
	c.probed += now() - began // a script that waited for the lock was not working
}
