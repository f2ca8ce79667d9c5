package heap

import "iter"

// A JSObject has a map, its properties and its elements. A JSArray's length and a JSMap's table come next (src/objects/js-objects.h).
const (
	objectElements = 2
	objectOwnField = 3
)

// ItemCount returns the length of a JSArray.
func (h *Heap) ItemCount(array Value) int {
	if length := h.Field(array, objectOwnField*h.TaggedSize); uint32(length) == 0 {
		return max(int(length.Smi()), 0)
	}
	return 0
}

// Item returns an element of a JSArray of tagged values, or zero.
func (h *Heap) Item(array Value, index int) Value {
	if index < 0 || index >= h.ItemCount(array) {
		return 0
	}
	return h.Element(h.Follow(h.Field(array, objectElements*h.TaggedSize)), uint64(index))
}

// Entries yields the first keys and values of a JSMap, up to a limit. One that was deleted has the hole for both.
func (h *Heap) Entries(jsMap Value, limit int) iter.Seq2[Value, Value] {
	// An OrderedHashMap has three counts, its buckets, and entries of a key, a value and a link (src/objects/ordered-hash-table.h).
	const live, deleted, buckets, header, entrySize = 0, 1, 2, 3, 3
	return func(yield func(Value, Value) bool) {
		table := h.Follow(h.Field(jsMap, objectOwnField*h.TaggedSize))
		first := header + int(h.Element(table, buckets).Smi())
		for n := range min(int(h.Element(table, live).Smi())+int(h.Element(table, deleted).Smi()), limit) {
			entry := uint64(first + entrySize*n)
			if !yield(h.Element(table, entry), h.Element(table, entry+1)) {
				return
			}
		}
	}
}
