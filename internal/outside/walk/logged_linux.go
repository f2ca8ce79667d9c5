package walk

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8"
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
func (r *Resolver) isLogged(t *thread, region *region) bool {
	if !r.Logged || t.forked || t.process.engine != nil {
		return false
	}
	if region.Path != "" {
		if r.load(t.process, region); !region.image.holdsEngine() || region.image.engine != nil {
			return false
		}
	}
	return r.findEngine(t.process) != nil
}

// stepLogged adds such a frame and moves to its caller. It leaves a frame that has a call-frame table alone.
func (r *Resolver) stepLogged(p *process, region *region) (outcome unwind.Outcome, ok bool) {
	w := &r.walk
	isCode := func(address uint64, _ bool) bool {
		region := p.regionAt(address)
		if region == nil || region.Path == "" {
			return region != nil
		}
		r.load(p, region)
		return region.image.holdsEngine()
	}
	if region.Path == "" {
		return w.StepLogged(r.labels.Unknown, true, v8.GeneratedExit(&w.Cursor, &r.memory), isCode), true
	}
	im, pc := region.image, w.Regs[unwind.PC]-region.bias
	at := im.placeOf(pc, w.Interrupted)
	if at.hasRule {
		return 0, false
	}
	if at.stripped == nil {
		address := w.Site() - region.bias
		start := v8.StrippedStart(im.file, address)
		known := im.functions[start] != nil
		function := im.function(address, start)
		if !known && start != 0 && !function.Mangled {
			v8.ClassifyStripped(function, im.file, start)
		}
		at.stripped = &strippedPlace{
			site: &site.Site{Frames: []site.Frame{{Function: function, Address: address}}},
			exit: v8.StrippedExit(im.file, pc, w.Interrupted),
		}
	}
	return w.StepLogged(at.stripped.site, false, at.stripped.exit, isCode), true
}

func (p *process) generatesCode() bool {
	return slices.ContainsFunc(p.regions, func(r *region) bool { return r.Path == "" })
}
