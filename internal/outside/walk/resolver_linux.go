package walk

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/profile"
)

// Resolver implements [sampler.Handler], and adds what it resolves to Batch.
type Resolver struct {
	Batch *site.Batch
	// Logged leaves the frames of engines that cannot be read for their logs to name.
	Logged bool
	// Browser leaves out the processes that compile no code. The rest are forked, and never run exec.
	Browser bool
	// SawEngine is set once any process turned out to run a V8 that can be read.
	SawEngine bool
	// Snapshot keeps the samples of helper threads that wait for work, and sets no breakpoint.
	Snapshot bool
	// Target is the process that the user named, if any.
	Target int
	// PollsMappings is for a sampler that does not report them.
	PollsMappings bool
	// Urgent is set when a sample needed the live stack, which pays only if samples are read at once.
	Urgent bool
	// Stale is set when a frame could not be named, as happens more the later samples are read.
	Stale bool

	start     time.Duration
	watch     func(sampler.Task, uint64) error
	labels    *site.Labels
	processes map[int]*process
	threads   map[int]*thread
	images    map[imageKey]*image
	notes     map[string]bool
	kernel    *thread

	lastExec time.Duration
	round    uint64
	memory   proc.Cache
	// reading is the process whose memory is cached.
	reading *process
	walk    v8.Walk
	trail   []checkpoint
	splicer splicer
}

type thread struct {
	timeline *site.Thread
	identity *profile.Thread
	process  *process
	isolate  *v8.Isolate
	// others are isolates that it has run before.
	others  []*v8.Isolate
	watched bool
	// forked is set in a child process until it runs exec.
	forked bool
	deopt  deoptimization
	loop   eventLoop
	// waiting is the stack with which it was last found waiting.
	waiting []*site.Site
	deep    deepStack
	memo    memo
}

// New returns a resolver for a recording that began at start. watch sets a breakpoint.
func New(start time.Duration, watch func(sampler.Task, uint64) error) *Resolver {
	return &Resolver{
		Batch: &site.Batch{}, start: start, watch: watch, labels: site.NewLabels(),
		processes: map[int]*process{}, threads: map[int]*thread{}, images: map[imageKey]*image{}, notes: map[string]bool{},
	}
}

// NextRound precedes each drain of the sampler: what was read of the target before is stale now.
func (r *Resolver) NextRound() {
	r.round++
	r.reading, r.Urgent, r.Stale = nil, false, false
}

// NewestProcess returns when a process last began a program.
func (r *Resolver) NewestProcess() time.Duration { return r.lastExec }

// Follows reports whether a process is being sampled.
func (r *Resolver) Follows(pid int) bool { return r.processes[pid] != nil }

// Processes returns those that are being sampled.
func (r *Resolver) Processes() []int { return slices.Collect(maps.Keys(r.processes)) }

// Forget drops a process that is no longer sampled, and whose exit will not be reported.
func (r *Resolver) Forget(pid int) {
	for tid, t := range r.threads {
		if t.identity.PID == pid {
			r.removeThread(tid)
		}
	}
}

// Check returns the version of a running process's V8, or why its JavaScript cannot be read.
func (r *Resolver) Check(pid int) (version string, err error) {
	p := &process{pid: proc.PID(pid)}
	p.reread()
	if err := r.findEngine(p); err != nil {
		return "", err
	}
	return p.engine.Binary.Version, nil
}

// Note implements [sampler.Handler].
func (r *Resolver) Note(text string) {
	if !r.notes[text] {
		r.notes[text] = true
		r.Batch.Notes = append(r.Batch.Notes, text)
	}
}

// process returns a process, which is read from /proc if its start was not seen.
func (r *Resolver) process(pid int) *process {
	p := r.processes[pid]
	if p == nil {
		p = &process{pid: proc.PID(pid), name: proc.PID(pid).Name()}
		if path := p.pid.Executable(); path != "" {
			p.name = filepath.Base(path)
		}
		p.reread()
		r.processes[pid] = p
	}
	return p
}

func (r *Resolver) thread(task sampler.Task) *thread {
	if t := r.threads[task.TID]; t != nil && t.identity.PID == task.PID {
		return t
	}
	return r.addThread(task, r.process(task.PID), proc.PID(task.TID).Name())
}

func (r *Resolver) addThread(task sampler.Task, p *process, name string) *thread {
	p.threads++
	r.removeThread(task.TID)
	r.processes[task.PID] = p
	t := &thread{timeline: &site.Thread{}, process: p, identity: &profile.Thread{PID: task.PID, TID: task.TID, Name: name, Process: p.name}}
	r.threads[task.TID] = t
	return t
}

func (r *Resolver) removeThread(tid int) {
	t := r.threads[tid]
	if t == nil {
		return
	}
	delete(r.threads, tid)
	if t.loop.address != 0 {
		r.Batch.Add(site.Event{Thread: t.timeline, Exited: true})
	}
	if t.process.threads--; t.process.threads == 0 && r.processes[t.identity.PID] == t.process {
		delete(r.processes, t.identity.PID)
	}
}

// Attached implements [sampler.Handler].
func (r *Resolver) Attached(pid int) {
	r.lastExec = sampler.Now()
	threads, _ := proc.PID(pid).Threads()
	for _, tid := range threads {
		r.thread(sampler.Task{PID: pid, TID: int(tid)})
	}
}

// Started implements [sampler.Handler].
func (r *Resolver) Started(child, parent sampler.Task) {
	// A thread that was attached to as it started is known already.
	if t := r.threads[child.TID]; t != nil && t.identity.PID == child.PID {
		return
	}
	creator := r.thread(parent)
	p := creator.process
	if child.PID != parent.PID {
		p = &process{pid: proc.PID(child.PID), name: p.name, regions: slices.Clone(p.regions)}
	}
	// Until it runs exec, a child is a copy of its parent's heap, which is not worth reading again.
	t := r.addThread(child, p, creator.identity.Name)
	t.forked = child.PID != parent.PID && !r.Browser
}

// Renamed implements [sampler.Handler].
func (r *Resolver) Renamed(task sampler.Task, name string, exec bool) {
	if exec {
		if r.lastExec = sampler.Now(); task.PID == r.Target {
			r.Note(fmt.Sprintf("Process %d replaced its program with %s, and the recording went on with that.", task.PID, name))
		}
		r.addThread(task, &process{pid: proc.PID(task.PID), name: name}, name)
		return
	}
	t := r.thread(task)
	identity := *t.identity
	identity.Name, t.identity = name, &identity
}

// Mapped implements [sampler.Handler].
func (r *Resolver) Mapped(pid int, m proc.Mapping) {
	if p := r.processes[pid]; p != nil {
		p.addRegion(m)
		p.prune()
	}
}

// Exited implements [sampler.Handler].
func (r *Resolver) Exited(task sampler.Task) { r.removeThread(task.TID) }

// Lost implements [sampler.Handler].
func (r *Resolver) Lost(at time.Duration, count int64) {
	r.Batch.Add(site.Event{Time: at - r.start, Marker: &profile.Marker{Kind: profile.MarkerLost, Count: count}})
	// Exits and execs may be among what was lost.
	for tid, t := range r.threads {
		// A forked process is read from /proc when it is next seen.
		if t.forked || proc.PID(tid).Name() == "" {
			r.removeThread(tid)
		} else {
			t.process.stale = true
		}
	}
}

// Unsampled implements [sampler.Handler].
func (r *Resolver) Unsampled(at, weight time.Duration) {
	if r.kernel == nil {
		r.kernel = &thread{timeline: &site.Thread{}, identity: &profile.Thread{Name: profile.NameKernel}}
		r.Note("Time in the kernel is one row, since only root may sample it here (kernel.perf_event_paranoid is above 1).")
	}
	r.Batch.Add(site.Event{Thread: r.kernel.timeline, Identity: r.kernel.identity, Time: at - r.start, Weight: weight}, r.labels.Kernel)
}

// Sample implements [sampler.Handler].
func (r *Resolver) Sample(s *sampler.Sample) {
	t := r.thread(s.Task)
	if r.Browser && !t.process.generatesCode() {
		return
	}
	event := site.Event{Thread: t.timeline, Time: s.Time - r.start, Weight: s.Weight, Waiting: s.Waiting}
	r.read(t.process)
	sites := t.waiting
	if !s.Unchanged {
		r.guarded(t, func() { event.Spliced = r.walkStack(t, s) })
		if s.Waiting {
			if t.waiting = t.waiting[:0]; !r.classifyWait(t) {
				return
			}
			t.waiting = append(t.waiting, r.walk.Sites...)
		}
		sites = r.walk.Sites
	} else if len(sites) == 0 {
		return
	}
	event.Identity, event.Turn = t.identity, t.loop.turnAt(&r.memory, r.round, s.Time, sampler.Now())
	r.Batch.Add(event, sites...)
	r.takeFindings(t, event.Time)
}

// read turns the cache of memory to a process.
func (r *Resolver) read(p *process) {
	if r.reading != p {
		r.reading = p
		r.memory.Reset(p.pid)
	}
}

// guarded runs f, which reads the target, and again if a major collection got in its way.
func (r *Resolver) guarded(t *thread, f func()) {
	// A library that is cut short on disk faults where it is mapped.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if _, fault := cause.(interface{ Addr() uintptr }); !fault {
				panic(cause)
			}
			r.walk.Sites = append(r.walk.Sites[:0], r.labels.Unknown)
			t.memo.forget()
		}
	}()
	r.read(t.process)
	const attempts = 3
	for range attempts {
		misses := r.memory.Misses
		if f(); r.memory.Misses == misses || t.isolate == nil || !t.isolate.CollectedMeanwhile() {
			return
		}
		t.memo.forget()
	}
}

func (r *Resolver) takeFindings(t *thread, at time.Duration) {
	if t.isolate == nil {
		return
	}
	for _, finding := range t.isolate.Findings {
		r.Batch.Add(site.Event{Identity: t.identity, Time: at, Marker: &finding.Marker}, finding.Site)
	}
	t.isolate.Findings = nil
}
