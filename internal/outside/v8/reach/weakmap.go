package reach

import (
	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// visitPairs notes the entries of a WeakMap's table, each a key and a value (src/objects/hash-table.h).
func (t *tracer) visitPairs(b []byte) {
	const firstEntry = arrayData + 3*8
	for at := uint64(firstEntry); at+16 <= uint64(len(b)); at += 16 {
		if key, value := field(b, at), field(b, at+8); t.cellOf(key) != nil && t.cellOf(value) != nil {
			t.waiting = append(scratch.Grow(t.g.Space, t.waiting, 2), uint64(key), uint64(value))
		}
	}
}

// releasePairs meets the values whose keys have been met.
//
// A chain in which each value is the next key would take a round for each link. So once
// rounds are many, the pairs are filed by key, and each visit looks its object up.
func (t *tracer) releasePairs() {
	const manyRounds = 16
	kept := t.waiting[:0]
	for n := 0; n < len(t.waiting); n += 2 {
		key, value := heap.Value(t.waiting[n]), heap.Value(t.waiting[n+1])
		switch node := *t.cellOf(key); {
		case node != 0:
			t.referLate(node, t.meet(value), graph.WeakMapValue)
		case t.byKey != nil:
			t.byKey[key] = append(t.byKey[key], value)
		default:
			kept = append(kept, uint64(key), uint64(value))
		}
	}
	t.waiting = kept
	if t.rounds++; t.rounds == manyRounds {
		t.byKey = map[heap.Value][]heap.Value{}
	}
}

// referPaired adds the values that were filed under the object that is being visited.
func (t *tracer) referPaired(key heap.Value) {
	for _, value := range t.byKey[key] {
		t.refer(value, graph.WeakMapValue)
	}
	delete(t.byKey, key)
}
