package walk

import (
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8"
)

// deoptimization is the frame that a thread last began to deoptimize. The
// deoptimizer takes it off the stack, so a sample in there cannot find its caller alone.
type deoptimization struct {
	site                   *site.Site
	fp, callerFP, callerPC uint64
}

// Breakpoint implements [sampler.Handler]. The only one is on entry to the deoptimizer.
func (r *Resolver) Breakpoint(s *sampler.Sample) {
	t := r.thread(s.Task)
	if t.process.engine == nil {
		return
	}
	var deopt v8.Deopt
	r.guarded(t, func() {
		isolate := r.isolateOf(t, s.Regs[v8.RootRegister])
		isolate.Begin(r.round, s.Time, true)
		deopt = isolate.Deopt(&s.Regs)
	})
	fp := s.Regs[unwind.FP]
	t.deopt = deoptimization{deopt.Site, fp, s.Stack.Word(fp), s.Stack.Word(fp + 8)}
	if deopt.Marker != nil {
		r.Batch.Add(site.Event{Identity: t.identity, Time: s.Time - r.start, Marker: deopt.Marker}, deopt.Site)
	}
}

// resume continues a walk that ended in the deoptimizer.
func (d *deoptimization) resume(w *v8.Walk) bool {
	w.Deoptimizing = false
	if d.fp != w.Regs[unwind.FP] || d.callerPC == 0 {
		return false
	}
	w.Sites, w.Callee, w.Regs[unwind.FP] = append(w.Sites, d.site), nil, d.callerFP
	w.Return(d.callerPC, d.fp+16)
	return true
}
