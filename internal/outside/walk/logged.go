package walk

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// strippedPlace is an address in an engine that has neither debug constants nor call-frame tables for it.
type strippedPlace struct {
	site *site.Site
	exit unwind.Exit
}

// holdsEngine tells a runtime from the smaller programs that also lack call-frame tables.
func (im *image) holdsEngine() bool {
	const smallestRuntime = 20 << 20
	return im.file != nil && im.file.TextEnd-im.file.TextStart >= smallestRuntime
}

// isLogged reports whether a region may hold code that only an engine's log can name.
func (w *Walker) isLogged(t *thread, region *region) bool {
	if w.Logged == nil || t.forked || t.process.engine != nil {
		return false
	}
	if region.Path != "" {
		w.load(t.process, region)
		if !region.image.holdsEngine() || region.image.engine != nil {
			return false
		}
	}
	return w.findEngine(t.process) != nil
}

// stepLogged adds such a frame and moves to its caller. It leaves a frame that has a call-frame table alone.
func (w *Walker) stepLogged(t *thread, region *region) (outcome unwind.Outcome, ok bool) {
	walk, p := &w.walk, t.process
	isCode := func(address uint64, _ bool) bool {
		region := p.regionAt(address)
		if region == nil || region.Path == "" {
			return region != nil
		}
		w.load(p, region)
		return region.image.holdsEngine()
	}
	if region.Path == "" {
		w.focus(t)
		return w.Logged.Step(walk, w.labels.Unknown, true, engine.GeneratedExit(&walk.Cursor, &w.memory), isCode), true
	}
	im, pc := region.image, walk.Regs[unwind.PC]-region.bias
	at := im.placeOf(pc, walk.Interrupted)
	if at.hasRule {
		return 0, false
	}
	if at.stripped == nil {
		at.stripped = &strippedPlace{}
		at.stripped.site, at.stripped.exit = w.Logged.Describe(im.file, pc, walk.Interrupted, im.functionAt)
	}
	return w.Logged.Step(walk, at.stripped.site, false, at.stripped.exit, isCode), true
}
