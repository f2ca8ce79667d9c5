package reach

import (
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// dropFinalized cuts off what a FinalizationRegistry holds for targets that are garbage, since that goes when they do.
// It runs after tracing, because a held value that leads to its own target keeps it alive, and is a leak.
func (t *tracer) dropFinalized() {
	for _, node := range t.weakCells {
		b := t.bytesOf(heap.Value(t.queue[node]&^claimedMark + 1))
		target, held := t.cellOf(field(b, t.WeakCellTarget)), t.cellOf(field(b, t.WeakCellHoldings))
		if target == nil || *target != 0 || held == nil {
			continue
		}
		// An edge to itself holds nothing, and no other edge has to move.
		for edge := t.g.First[node]; edge < t.g.First[node+1]; edge++ {
			if t.g.To[edge] == *held {
				t.g.To[edge] = node
			}
		}
	}
	scratch.Free(t.g.Space, t.weakCells)
}
