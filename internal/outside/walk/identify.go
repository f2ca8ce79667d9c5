package walk

import "github.com/jsprof/jsprof/profile"

// EngineIn returns which engine a running process has, if that can be read.
func (w *Walker) EngineIn(pid int) (engine profile.Engine) {
	p := w.newProcess(pid, "")
	if p.reread(); w.findEngine(p) == nil {
		engine = p.engineRegion.image.engine.Engine()
	}
	return engine
}

// hasOtherLoop reports whether a process's event loop is not libuv's, so that nothing can be said of its turns.
func (p *process) hasOtherLoop() bool {
	return p.engine != nil && p.engineRegion.image.engine.Engine() != profile.V8
}
