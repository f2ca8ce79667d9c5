package route

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/inside/logdir"
	"github.com/jsprof/jsprof/internal/jitlog/codelog"
	"github.com/jsprof/jsprof/internal/outside/describe"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// logNamer joins the outside sampler's samples to the logs of engines that it cannot
// read. It implements [pipeline.Logs].
type logNamer struct {
	*follower
	describer *describe.Describer
	processes map[int]*loggedProcess
	sawLog    bool
}

// loggedProcess is a process that has been sampled, or has a log.
type loggedProcess struct {
	isolates []*isolateLog
	// threads are those that have been seen to run an isolate.
	threads map[int]*isolateLog
	// identities are its threads, with the engine filled in.
	identities map[*profile.Thread]*profile.Thread
	ended      bool
}

// isolateLog holds back a log's lines until the samples have caught up with them.
type isolateLog struct {
	*codelog.Log
	pending [][]byte
}

func newLogNamer(f *follower) *logNamer {
	n := &logNamer{follower: f, processes: map[int]*loggedProcess{}}
	f.readCode = n.holdBack
	return n
}

func (n *logNamer) processOf(pid int) *loggedProcess {
	if n.processes[pid] == nil {
		n.processes[pid] = &loggedProcess{threads: map[int]*isolateLog{}, identities: map[*profile.Thread]*profile.Thread{}}
	}
	return n.processes[pid]
}

func (n *logNamer) holdBack(pid int, log *codelog.Log) logdir.Reader {
	isolate, p := &isolateLog{Log: log}, n.processOf(pid)
	p.isolates, p.ended, n.sawLog = append(p.isolates, isolate), false, true
	return logdir.Reader{PID: pid, Closed: func() { p.ended = true }, Line: func(line []byte) bool {
		isolate.pending = append(isolate.pending, bytes.Clone(line))
		return true
	}}
}

// Describe reads the logs first, which so hold all the code that the batch's samples ran.
func (n *logNamer) Describe(d *describe.Describer, batch *site.Batch) {
	n.describer, d.Admit = d, n.admit
	n.poll()
	n.describer.Add(batch)
	// No sample is this late, unless the slow stage has fallen far behind.
	const settled = 30 * time.Second
	n.catchUp(time.Since(n.rec.Builder().Meta.Start) - settled)
}

// catchUp applies the lines of isolates that are no longer sampled, and forgets processes that have ended.
func (n *logNamer) catchUp(until time.Duration) {
	for pid, p := range n.processes {
		for _, isolate := range p.isolates {
			n.advance(isolate, until)
		}
		if p.ended && !slices.ContainsFunc(p.isolates, func(i *isolateLog) bool { return len(i.pending) > 0 }) {
			delete(n.processes, pid)
		}
	}
}

// Finish says whether any engine wrote a log.
func (n *logNamer) Finish() bool {
	n.poll()
	n.catchUp(math.MaxInt64)
	return n.sawLog || len(n.selfSampled) > 0
}

// advance applies the lines that are due at a time.
func (n *logNamer) advance(isolate *isolateLog, until time.Duration) {
	for len(isolate.pending) > 0 {
		if at, timed := isolate.Due(isolate.pending[0]); timed && at > until {
			return
		}
		n.applyV8(isolate.Log, isolate.pending[0])
		isolate.pending[0], isolate.pending = nil, isolate.pending[1:]
	}
}

// admit names a sample's logged frames, and says whether the sample belongs in the profile.
func (n *logNamer) admit(event *site.Event, stack []*site.Site) bool {
	pid := event.Identity.PID
	if n.selfSampled[pid] != nil {
		return false
	}
	p := n.processes[pid]
	if p == nil {
		return true
	}
	event.Identity = p.withEngine(event.Identity, profile.V8)
	if isolate := n.nameFromLogs(p, event, stack); isolate != nil {
		isolate.RunsOn(*event.Identity)
	}
	return true
}

func (p *loggedProcess) withEngine(thread *profile.Thread, engine profile.Engine) *profile.Thread {
	if p.identities[thread] == nil {
		as := *thread
		as.Engine = engine
		p.identities[thread] = &as
	}
	return p.identities[thread]
}

// nameFromLogs returns the isolate that the sample's thread runs, if that is known.
func (n *logNamer) nameFromLogs(p *loggedProcess, event *site.Event, stack []*site.Site) *isolateLog {
	tid := event.Identity.TID
	if tid == event.Identity.PID && len(p.isolates) > 0 && p.threads[tid] == nil {
		p.threads[tid] = p.isolates[0]
	}
	own := p.threads[tid]
	if own != nil && n.nameFrom(own, event.Time, stack) {
		return own
	}
	// The log does not say which thread an isolate runs on, but only one has the sample's code.
	for _, isolate := range slices.Backward(p.isolates) {
		if isolate != own && n.nameFrom(isolate, event.Time, stack) {
			p.threads[tid] = isolate
			return isolate
		}
	}
	return own
}

// nameFrom names what it can, and reports whether any of that was the isolate's own code.
func (n *logNamer) nameFrom(isolate *isolateLog, at time.Duration, stack []*site.Site) (own bool) {
	n.advance(isolate, at)
	b := n.rec.Builder()
	var missed []*site.Site
	for _, s := range stack {
		if s.Logged == nil {
			continue
		}
		frames, isScript := isolate.Frames(b, s.Logged.Address, s.Logged.Bytecode)
		if own = own || isScript; frames != nil {
			n.describer.Name(s, frames)
		} else if s.Logged.Generated {
			missed = append(missed, s)
		}
	}
	// V8 logs WebAssembly some time after it has started to run it.
	const lateness = 50 * time.Millisecond
	if own && missed != nil && len(isolate.pending) > 0 {
		if due, _ := isolate.Due(isolate.pending[0]); due <= at+lateness {
			n.nameFrom(isolate, due, missed)
		}
	}
	return own
}
