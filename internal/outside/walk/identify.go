package walk

import (
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/profile"
)

// EngineIn returns which engine a running process has, if that can be read.
func (w *Walker) EngineIn(pid int) (engine profile.Engine) {
	p := w.newProcess(pid, "")
	if p.reread(); w.findEngine(p) == nil {
		engine = p.engineRegion.image.engine.Engine()
	}
	return engine
}

// RunsNode reports whether a running process is a Node.js that can be read.
func (w *Walker) RunsNode(pid int) bool {
	p := w.newProcess(pid, "")
	p.reread()
	return w.findEngine(p) == nil && !p.hasOtherLoop()
}

// hasOtherLoop reports whether a process's event loop is not libuv's, so that nothing can be said of its turns.
func (p *process) hasOtherLoop() bool {
	if p.engine == nil {
		return false
	}
	hosted, ok := p.engineRegion.image.engine.(engine.Hosted)
	return !ok || !hosted.IsNode()
}
