package walk

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/text/jstext"
)

// A browser's process is kept from when it first runs a page's script. The rest, such as
// those for the network and for its own interface, would bury the pages' work.

// isBrowser reports whether a process runs one. It opens no file, so it knows only those that some process has shown.
func (w *Walker) isBrowser(p *process) bool {
	if !w.sawBrowser {
		return false
	}
	if p.engine != nil {
		return p.engineRegion.image.isBrowser()
	}
	return slices.ContainsFunc(p.regions, func(r *region) bool {
		im := w.images[imageKey{device: r.Device, inode: r.Inode, path: r.Path}]
		return im != nil && im.isBrowser()
	})
}

func (im *image) isBrowser() bool {
	hosted, ok := im.engine.(engine.Hosted)
	return ok && hosted.IsBrowser()
}

// mayHide is false for the process that the user named.
func (w *Walker) mayHide(t *thread) bool {
	return w.sawBrowser && t.identity.PID != w.Target && !w.Snapshot && w.isBrowser(t.process)
}

// hides reports whether a sample or a marker with a stack is left out.
func (w *Walker) hides(t *thread, stack ...*site.Site) bool {
	p := t.process
	if !w.mayHide(t) {
		return false
	}
	var inScript, inOwn bool
	for _, s := range stack {
		if script := s.Function().Script; script != nil {
			// What a test's driver puts in a blank page has no address of its own.
			url := script.Source.URL
			inScript, inOwn = true, inOwn || url != "" && !strings.HasPrefix(url, "about:") && jstext.IsBrowsersOwn(url)
		}
	}
	p.shown = p.shown || inScript && !inOwn
	if !p.shown {
		w.Note("Each of a browser's processes is shown from when it first runs a page's script. A row for the kernel alone is of all of them.")
	}
	return !p.shown || inOwn
}

func (p *process) generatesCode() bool {
	return slices.ContainsFunc(p.regions, func(r *region) bool { return r.Path == "" })
}
