package spaces

// liveFields lead from the Heap to its old_generation_size_at_last_gc_, which Heap::MarkCompact sets
// last. V8 14 keeps that in a HeapLimits.
var liveFields = map[int][]uint64{20: {0x9f0}, 22: {0x810}, 24: {0x850}, 26: {0x7b8, 0x48}}

// Live returns the bytes of the objects that the last major collection has left, or zero before the first.
func (i *Isolate) Live() uint64 {
	value := i.heap
	for _, field := range liveFields[i.Node] {
		value = i.word(value + field)
	}
	return value
}
