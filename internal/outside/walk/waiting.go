package walk

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/libuv"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// classifyWait marks an event loop that has nothing to do as idle, and says whether a
// waiting thread's stack is worth keeping. A helper thread that waits for work is
// not: most threads are such, and they would outweigh all that the program does.
func (w *Walker) classifyWait(t *thread) bool {
	sites := w.walk.Sites
	has := func(match func(*site.Function) bool) bool {
		return slices.ContainsFunc(sites, func(s *site.Site) bool { return match(s.Function()) })
	}
	if has(func(f *site.Function) bool { return f.Kind != profile.KindNative && f.Kind != profile.KindLabel }) {
		return true
	}
	runsScripts := t.identity.Engine != "" || slices.ContainsFunc(sites, runsNodeLoop)
	if runsScripts && has(func(f *site.Function) bool { return f.Name == libuv.RunFunction }) && !has(func(f *site.Function) bool { return f.Pause != "" }) {
		w.walk.Sites = slices.Insert(sites, 0, w.labels.Idle)
	}
	working := has(func(f *site.Function) bool {
		return f.Category == profile.CategoryStorage || f.Category == profile.CategoryNetwork
	})
	if w.Snapshot && !runsScripts && !working {
		w.walk.Sites = slices.Insert(sites, 0, w.labels.Idle)
	}
	return runsScripts || working || w.Snapshot
}

// addQueued adds the time for which a thread has waited for a CPU, under the stack at which it was then found.
func (w *Walker) addQueued(t *thread, stack []*site.Site) {
	if t.queued == 0 {
		return
	}
	if len(stack) > 0 && stack[0] == w.labels.Kernel {
		stack = stack[1:]
	}
	event := site.Event{Thread: t.number, Identity: t.identity, Time: max(t.lastTime-w.Start, 0), Weight: t.queued, Attrs: waitingAttrs}
	w.Batch.Add(event, append([]*site.Site{w.labels.Queued}, stack...)...)
	t.queued = 0
}
