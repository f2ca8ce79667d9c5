package walk

import (
	"fmt"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// considerStops has a thread stopped for its samples, if the features need that, once it is known to run an engine.
func (w *Walker) considerStops(t *thread) {
	if t.inspected || !w.Features.NeedsStops() || w.Snapshot {
		return
	}
	reader, canRead := t.reader.(engine.Inspecting)
	stopper, canStop := w.Controls.(sampler.Stopper)
	if !canRead || !canStop {
		return
	}
	inspect := reader.NewInspector(t.process.Target)
	if inspect == nil {
		return
	}
	t.inspected = true
	err := stopper.Inspect(t.task(), func(e *sampler.Event) { e.Awaiters, e.Attrs = inspect(&e.Regs, e.Stack) })
	if err != nil {
		w.Note(fmt.Sprintf("Awaiting callers and requests are missing, since %v.", err))
	}
}

// addAwaiters follows the walk of a sample.
func (w *Walker) addAwaiters(t *thread, e *sampler.Event) {
	if reader, ok := t.reader.(engine.Inspecting); ok && e.Awaiters != nil && w.walk.Entered {
		reader.AddAwaiters(&w.walk, e.Awaiters)
	}
}
