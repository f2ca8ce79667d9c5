package walk

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// This file follows the threads and processes that come and go.

type thread struct {
	number   uint64
	identity *profile.Thread
	process  *process
	// role names the main thread of a worker process, whose siblings all have one name of their own.
	role string
	// reader is nil until the thread is seen in an engine's code.
	reader  engine.Thread
	focused bool
	// inspected is set once it is stopped for its samples.
	inspected bool
	// census is nil unless its suspended functions are counted.
	census engine.Census
	// ownWork counts its samples that are not an engine's housekeeping, until it is in focus.
	ownWork int
	// forked is set in a child process until it runs exec.
	forked   bool
	lastTime time.Duration
	loop     eventLoop
	watch    watch
	health   health
	// counters has the values that were last recorded.
	counters map[string]int64
	// waiting is the stack with which it was last found waiting.
	waiting []*site.Site
	// queued is its time in a run queue since its last sample.
	queued time.Duration
	deep   deepStack
	debt   debt
	memo   memo
}

func (t *thread) task() sampler.Task { return sampler.Task{PID: t.identity.PID, TID: t.identity.TID} }

// identify changes a copy of the identity, since the slow stage may be reading the old one.
func (t *thread) identify(change func(*profile.Thread)) {
	identity := *t.identity
	change(&identity)
	identity.Name = cmp.Or(t.role, identity.Name)
	t.identity = &identity
}

// Follows reports whether a process is being sampled.
func (w *Walker) Follows(pid int) bool { return w.processes[pid] != nil }

// FollowsAny reports whether any process is being sampled.
func (w *Walker) FollowsAny() bool { return len(w.processes) > 0 }

// Processes returns those that are being sampled.
func (w *Walker) Processes() []int { return slices.Collect(maps.Keys(w.processes)) }

// Forget drops a process that is no longer sampled, and whose exit will not be reported.
func (w *Walker) Forget(pid int) {
	for tid, t := range w.threads {
		if t.identity.PID == pid {
			w.removeThread(tid)
		}
	}
}

func (w *Walker) newProcess(pid int, name string) *process {
	return &process{Target: w.System.Process(pid), now: w.System.Now, name: name}
}

// process returns a process, which is read from the system if its start was not seen.
func (w *Walker) process(pid int) *process {
	p := w.processes[pid]
	if p == nil {
		p = w.newProcess(pid, "")
		if program := p.Executable(); program != "" {
			p.name = path.Base(program)
		} else {
			p.name, _ = p.ThreadName(pid)
		}
		p.reread()
		w.processes[pid] = p
	}
	return p
}

func (w *Walker) thread(task sampler.Task) *thread {
	if t := w.threads[task.TID]; t != nil && t.identity.PID == task.PID {
		return t
	}
	p := w.process(task.PID)
	name, _ := p.ThreadName(task.TID)
	return w.addThread(task, p, name)
}

func (w *Walker) newThread(p *process, identity profile.Thread) *thread {
	w.threadCount++
	return &thread{number: w.threadCount, process: p, identity: &identity}
}

func (w *Walker) addThread(task sampler.Task, p *process, name string) *thread {
	p.threads++
	w.removeThread(task.TID)
	w.processes[task.PID] = p
	t := w.newThread(p, profile.Thread{PID: task.PID, TID: task.TID, Name: name, Process: p.name})
	w.threads[task.TID] = t
	return t
}

func (w *Walker) removeThread(tid int) {
	t := w.threads[tid]
	if t == nil {
		return
	}
	w.finishAllocations(t)
	w.addOwed(t)
	w.releaseAll(t)
	w.addQueued(t, nil)
	w.closeLoop(t)
	w.closeCounters(t)
	delete(w.stopping, t)
	delete(w.threads, tid)
	if t.lastTime != 0 || t.watch.lookedAt != 0 {
		w.Batch.Add(site.Event{Thread: t.number, Exited: true})
	}
	t.process.threads--
	if t.process.threads == 0 && w.processes[t.identity.PID] == t.process {
		delete(w.processes, t.identity.PID)
	}
}

// considerFocus follows a walk. Only the threads that compile and collect for an engine, or hardly run, stay at the lower rate.
func (w *Walker) considerFocus(t *thread) {
	const busy = 8
	if t.focused || t.forked {
		return
	}
	housekeeping := slices.ContainsFunc(w.walk.Sites, func(s *site.Site) bool { return s.Function().Housekeeping })
	if !housekeeping {
		t.ownWork++
	}
	if t.ownWork >= busy || t.identity.TID == t.identity.PID {
		w.focus(t)
	}
}

// focus asks for the full rate.
func (w *Walker) focus(t *thread) {
	if !t.focused && w.Controls != nil {
		t.focused = true
		w.Controls.Focus(t.task())
	}
}

func (w *Walker) attached(pid int) {
	w.lastExec = w.System.Now()
	for _, tid := range w.System.Process(pid).Threads() {
		t := w.thread(sampler.Task{PID: pid, TID: tid})
		t.watch.unseen = true
		// After a change of the rate, the sampler has forgotten what it was asked for.
		if tid == pid || t.focused {
			t.focused = false
			w.focus(t)
			w.expectAllocations(t)
		}
	}
}

func (w *Walker) started(child, parent sampler.Task) {
	// A thread that was attached to as it started is known already.
	if t := w.threads[child.TID]; t != nil && t.identity.PID == child.PID {
		return
	}
	creator := w.thread(parent)
	p := creator.process
	if child.PID != parent.PID {
		p = w.newProcess(child.PID, p.name)
		p.regions = slices.Clone(creator.process.regions)
	}
	// Until it runs exec, a child is a copy of its parent's heap, which is not worth reading again.
	t := w.addThread(child, p, creator.identity.Name)
	t.forked = child.PID != parent.PID && !w.isBrowser(p)
}

func (w *Walker) execed(task sampler.Task, name string) {
	w.lastExec = w.System.Now()
	if task.PID == w.Target {
		w.Note(fmt.Sprintf("Process %d replaced its program with %s, and the recording went on with that.", task.PID, name))
	}
	w.addThread(task, w.newProcess(task.PID, name), name)
}

func (w *Walker) lost(at time.Duration, count int64) {
	w.Batch.Add(site.Event{Time: at - w.Start, Marker: &profile.Marker{Kind: profile.MarkerLost, Count: count}})
	// Exits and execs may be among what was lost.
	for tid, t := range w.threads {
		// A forked process is read from the system when it is next seen.
		if _, exists := t.process.ThreadName(tid); t.forked || !exists {
			w.removeThread(tid)
		} else {
			t.process.stale = true
		}
	}
}
