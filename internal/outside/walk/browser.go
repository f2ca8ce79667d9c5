package walk

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/text/jstext"
)

// A browser's process is kept from when it first runs a page's script. The rest, such as
// those for the network and for its own interface, would bury the pages' work.

// isBrowser reports whether a process runs one. It opens no file, so it knows only those that some process has shown.
func (w *Walker) isBrowser(p *process) bool {
	return slices.ContainsFunc(p.regions, func(r *region) bool {
		im := w.images[imageKey{device: r.Device, inode: r.Inode, path: r.Path}]
		return im != nil && im.isBrowser()
	})
}

func (im *image) isBrowser() bool {
	hosted, ok := im.engine.(engine.Hosted)
	return ok && hosted.IsBrowser()
}

// hides reports whether the sample that has just been walked is left out.
func (w *Walker) hides(t *thread) bool {
	p := t.process
	if !w.sawBrowser || p.shown {
		return false
	}
	if t.identity.PID == w.Target || w.Snapshot || !w.isBrowser(p) {
		return false
	}
	p.shown = slices.ContainsFunc(w.walk.Sites, func(s *site.Site) bool {
		script := s.Function().Script
		return script != nil && !jstext.IsBrowsersOwn(script.Source.URL)
	})
	return !p.shown
}

func (p *process) generatesCode() bool {
	return slices.ContainsFunc(p.regions, func(r *region) bool { return r.Path == "" })
}
