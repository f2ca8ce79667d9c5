package walk

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/profile"
)

// BinaryIn returns the engine of a running process, or nil if that cannot be read.
func (w *Walker) BinaryIn(pid int) engine.Binary {
	p := w.newProcess(pid, "")
	if p.reread(); w.findEngine(p) != nil {
		return nil
	}
	return p.engineRegion.image.engine
}

// EngineIn returns which engine a running process has, if that can be read.
func (w *Walker) EngineIn(pid int) (engine profile.Engine) {
	if binary := w.BinaryIn(pid); binary != nil {
		engine = binary.Engine()
	}
	return engine
}

// hasOtherLoop reports whether a process's event loop is not libuv's, so that nothing can be said of its turns.
func (p *process) hasOtherLoop() bool {
	if p.engine == nil {
		return false
	}
	hosted, ok := p.engineRegion.image.engine.(engine.Hosted)
	return !ok || !hosted.IsNode()
}
