package walk

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// classifyWait marks an event loop that has nothing to do as idle, and says whether a
// waiting thread's stack is worth keeping. A helper thread that waits for work is
// not: most threads are such, and they would outweigh all that the program does.
func (r *Resolver) classifyWait(t *thread) bool {
	sites := r.walk.Sites
	has := func(match func(*site.Function) bool) bool {
		return slices.ContainsFunc(sites, func(s *site.Site) bool { return match(s.Function()) })
	}
	if has(func(f *site.Function) bool { return f.Kind != profile.KindNative && f.Kind != profile.KindLabel }) {
		return true
	}
	runsScripts := t.identity.Engine != "" || has(func(f *site.Function) bool { return strings.Contains(f.Name, "SpinEventLoop") })
	if runsScripts && has(func(f *site.Function) bool { return f.Name == loopFunction }) && !has(func(f *site.Function) bool { return f.Pause != "" }) {
		r.walk.Sites = slices.Insert(sites, 0, r.labels.Idle)
	}
	working := has(func(f *site.Function) bool {
		return f.Category == profile.CategoryStorage || f.Category == profile.CategoryNetwork
	})
	if r.Snapshot && !runsScripts && !working {
		r.walk.Sites = slices.Insert(sites, 0, r.labels.Idle)
	}
	return runsScripts || working || r.Snapshot
}
