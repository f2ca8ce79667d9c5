// Package walk is the fast stage of the outside sampler. It follows processes and their
// mappings, walks each sampled stack through native frames and those of engines, and pins
// every frame to a site before the pointers in it go stale. It makes no system call itself.
package walk

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// Options say what a walker reads, and how.
type Options struct {
	System   target.System
	Engines  []engine.Engine
	Features engine.Features
	// Logged, if set, walks the engines that cannot be read, and leaves their frames for their logs to name.
	Logged engine.Logged
	// Controls is the sampler. It may be nil.
	Controls sampler.Controls
	// Traps, if set, sample allocations.
	Traps sampler.Traps
	// Start is when the recording began.
	Start time.Duration
	// Snapshot keeps the samples of helper threads that wait for work.
	Snapshot bool
	// NoDeopts sets no breakpoint.
	NoDeopts bool
	// Target is the process that the user named, if any.
	Target int
	// PollsMappings is for a sampler that does not report them.
	PollsMappings bool
	// Probes lets an engine run a target's program on a probe, to learn its layout.
	Probes bool
}

// Walker takes a sampler's events, and adds what it makes of them to Batch.
type Walker struct {
	Options
	Batch *site.Batch
	// SawEngine is set once any process turned out to run an engine that can be read.
	SawEngine bool
	// Urgent is set when a sample needed the live stack, which pays only if samples are read at once,
	// and when a main thread has exited, since the others are about to.
	Urgent bool
	// Stale is set when a frame could not be named, as happens more the later samples are read.
	Stale bool
	// Deoptimized is set after a deoptimization. They come in bursts, and most are of code that has yet to be read.
	Deoptimized bool

	labels      *site.Labels
	processes   map[int]*process
	threads     map[int]*thread
	threadCount uint64
	images      map[imageKey]*image
	notes       map[string]bool
	// unsampled are the threads of the rows that stand for time without samples.
	unsampled map[*site.Site]*thread
	// stopping are the threads that have spare samples.
	stopping   map[*thread]bool
	allocating map[*thread]*allocating
	held       map[*thread][]heldSample

	// sawBrowser is set once any file turned out to be a browser.
	sawBrowser bool

	lastExec  time.Duration
	countedAt time.Duration
	// watchAt is the earliest time for the next look at the loops, and watchSoon what the last one asked for.
	watchAt, watchSoon time.Duration
	loops              int
	peeked             []byte
	round              uint64
	memory             target.Cache
	// reading is the process whose memory is cached.
	reading *process
	walk    engine.Walk
	trail   []checkpoint
	splicer splicer
}

// New returns a walker that follows nothing yet.
func New(options Options) *Walker {
	return &Walker{
		Options: options, Batch: &site.Batch{}, labels: site.NewLabels(), processes: map[int]*process{}, threads: map[int]*thread{},
		images: map[imageKey]*image{}, notes: map[string]bool{}, unsampled: map[*site.Site]*thread{}, stopping: map[*thread]bool{},
		allocating: map[*thread]*allocating{}, held: map[*thread][]heldSample{},
	}
}

// NextRound precedes each drain of the sampler: what was read of the target before is stale now.
func (w *Walker) NextRound() {
	w.round++
	w.reading, w.Urgent, w.Stale, w.Deoptimized = nil, false, false, false
}

// NewestProcess returns when a process last began a program.
func (w *Walker) NewestProcess() time.Duration { return w.lastExec }

// Note adds a sentence for the reader of the recording, once.
func (w *Walker) Note(text string) {
	if !w.notes[text] {
		w.notes[text] = true
		w.Batch.Notes = append(w.Batch.Notes, text)
	}
}

// Handle takes a sampler's events, in time order.
func (w *Walker) Handle(e *sampler.Event) {
	if len(w.stopping) > 0 {
		w.reviewStopping(e.Time)
	}
	if len(w.held) > 0 {
		w.reviewHeld(e.Time)
	}
	switch e.Kind {
	case sampler.Sample:
		w.sample(e)
	case sampler.Suspended:
		w.suspended(e)
	case sampler.Spare:
		w.spare(e)
	case sampler.Breakpoint:
		if e.IsTrap() {
			w.trapped(e)
		} else {
			w.deoptimization(e)
		}
	case sampler.Attached:
		w.attached(e.PID)
	case sampler.Started:
		w.started(e.Task, e.Parent)
	case sampler.Renamed:
		w.thread(e.Task).identify(func(identity *profile.Thread) { identity.Name = e.Text })
	case sampler.Execed:
		w.execed(e.Task, e.Text)
	case sampler.Mapped:
		if p := w.processes[e.PID]; p != nil {
			p.addRegion(e.Mapping)
			p.prune()
		}
	case sampler.Exited:
		w.removeThread(e.TID)
		w.Urgent = w.Urgent || e.TID == e.PID && w.processes[e.PID] != nil
	case sampler.Note:
		w.Note(e.Text)
	case sampler.Lost:
		w.lost(e.Time, e.Count)
	case sampler.Unsampled:
		w.addUnsampled(e)
	case sampler.Queued:
		t := w.thread(e.Task)
		t.queued, t.lastTime = t.queued+e.Weight, max(t.lastTime, e.Time)
	case sampler.Thinned:
		w.Note("The rate fell while jsprof could not keep up. Samples were skipped at random and the others weigh more, so totals and shares hold.")
		w.Batch.Add(site.Event{Time: max(e.Time-e.Weight-w.Start, 0), Marker: &profile.Marker{
			Name: "Lower rate", Detail: fmt.Sprintf("%d%% of the samples were read", e.Count), Duration: e.Weight,
		}})
	}
}

// Finish follows the last event.
func (w *Walker) Finish() {
	for t := range w.allocating {
		w.finishAllocations(t)
	}
	for t := range w.stopping {
		w.addOwed(t)
	}
	for _, t := range w.threads {
		w.releaseAll(t)
		w.addQueued(t, nil)
		w.lookAtLoop(t)
		w.closeLoop(t)
		w.closeCounters(t)
		if w.Snapshot && w.Features.Async {
			w.addPending(t)
		}
	}
}

func (w *Walker) addUnsampled(e *sampler.Event) {
	label := w.labels.Unsampled
	if e.InKernel {
		label = w.labels.Kernel
		w.Note("Time in the kernel is one row, since only root may sample it here (kernel.perf_event_paranoid is above 1).")
	}
	t := w.unsampled[label]
	if t == nil {
		t = w.newThread(nil, profile.Thread{Name: label.Function().Name})
		w.unsampled[label] = t
	}
	t.lastTime = max(t.lastTime, e.Time)
	w.Batch.Add(site.Event{Thread: t.number, Identity: t.identity, Time: t.lastTime - w.Start, Weight: e.Weight}, label)
}

// The attributes of samples that have no others.
var (
	waitingAttrs = []profile.Attr{profile.Waiting}
	splicedAttrs = []profile.Attr{profile.Spliced}
)

func (w *Walker) sample(e *sampler.Event) {
	t := w.thread(e.Task)
	if w.mayHide(t) && !t.process.generatesCode() {
		return
	}
	w.read(t.process)
	if e.Unchanged {
		if len(t.waiting) > 0 {
			w.addSample(t, e, e.Weight, waitingAttrs, t.waiting)
		}
		return
	}
	var end ending
	w.guarded(t, func() {
		end = w.walkStack(t, e)
		w.addAwaiters(t, e)
	})
	if w.hides(t, w.walk.Sites...) {
		return
	}
	defer w.considerStops(t, e.Stack)
	if !e.Waiting {
		w.considerFocus(t)
	}
	var attrs []profile.Attr
	switch {
	case e.Waiting:
		t.waiting = t.waiting[:0]
		if !w.classifyWait(t) {
			return
		}
		t.waiting, attrs = append(t.waiting, w.walk.Sites...), waitingAttrs
	case w.owes(t, e, end), end == cut && w.holds(t, e):
		return
	case end == spliced:
		attrs = splicedAttrs
	}
	w.addSample(t, e, e.Weight, attrs, w.walk.Sites)
}

func (w *Walker) addSample(t *thread, e *sampler.Event, weight time.Duration, attrs []profile.Attr, stack []*site.Site) {
	if len(e.Attrs) > 0 {
		attrs = append(attrs[:len(attrs):len(attrs)], e.Attrs...)
	}
	// Two samplers stamp a thread's samples, each a moment before it queues them.
	t.lastTime = max(t.lastTime, e.Time)
	if t.queued > 0 && !e.Waiting {
		w.addQueued(t, stack)
		if weight == 0 && len(e.Values) == 0 {
			w.takeFindings(t, e.Time)
			return
		}
	}
	var turn uint32
	// The watch on the loop accounts for waits, with or without their samples.
	if !e.Waiting && weight > 0 {
		turn = w.turnAt(t, e)
		t.noteWork(e.Time, weight, stack)
	}
	w.Batch.Add(site.Event{
		Thread: t.number, Identity: t.identity, Time: t.lastTime - w.Start, Weight: weight, Values: e.Values, Attrs: attrs,
		Turn: turn,
	}, stack...)
	w.takeFindings(t, e.Time)
}

// deoptimization takes the breakpoint on entry to the deoptimizer.
func (w *Walker) deoptimization(e *sampler.Event) {
	t := w.thread(e.Task)
	if t.reader == nil {
		return
	}
	w.Deoptimized = true
	w.guarded(t, func() {
		w.walk.Reset(&e.Regs, e.Stack, e.Time, w.round)
		t.reader.Deoptimized(&w.walk)
	})
	w.takeFindings(t, e.Time)
}

// read turns the cache of memory to a process.
func (w *Walker) read(p *process) {
	if w.reading != p {
		w.reading = p
		w.memory.Reset(p.Target)
	}
}

// guarded runs a walk, and again if a collection got in its way.
func (w *Walker) guarded(t *thread, walk func()) {
	giveUp := func() {
		w.walk.Sites = append(w.walk.Sites[:0], w.labels.Unknown)
		t.memo.forget()
	}
	// A library that is cut short on disk faults where it is mapped.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if _, fault := cause.(interface{ Addr() uintptr }); !fault {
				panic(cause)
			}
			giveUp()
		}
	}()
	w.read(t.process)
	const attempts = 3
	for range attempts {
		misses := w.memory.Misses
		walk()
		if w.memory.Misses == misses || !w.walk.Entered || !t.reader.Disturbed() {
			return
		}
		t.memo.forget()
	}
	giveUp()
}

func (w *Walker) takeFindings(t *thread, at time.Duration) {
	if t.reader == nil {
		return
	}
	for _, finding := range t.reader.TakeFindings() {
		if w.hides(t, finding.Site) {
			continue
		}
		w.Batch.Add(site.Event{Identity: t.identity, Time: at - w.Start, Marker: &finding.Marker}, finding.Site)
	}
}
