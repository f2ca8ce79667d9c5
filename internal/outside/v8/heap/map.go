package heap

// A Map has its own map, three words of 32 bits, and then its tagged fields (src/objects/map.h).
// These offsets count from the end of its own map.
const (
	mapSizes        = 0
	mapInstanceType = 4
	mapBitField3    = 8
)

// The tagged fields of a Map.
const (
	mapNativeContext = 1 + iota
	mapDescriptors
)

func (h *Heap) mapField(m Value, index uint64) Value {
	const untagged = 12
	return h.Field(m, (h.TaggedSize+untagged+h.TaggedSize-1)&^(h.TaggedSize-1)+index*h.TaggedSize)
}

func (h *Heap) instanceType(m Value) Type {
	return Type(uint16(h.Uint32(m, h.TaggedSize+mapInstanceType)))
}

// Map returns an object's first word, which is its map unless the object has moved.
func (h *Heap) Map(o Value) Value { return h.Field(o, 0) }

// TypeOfMap returns the type of the objects that have this map, or NoType if it is no map.
func (h *Heap) TypeOfMap(m Value) Type {
	if uint64(m)%h.TaggedSize != 1 {
		return NoType
	}
	t, known := h.types[m]
	if known {
		return t
	}
	// The chain of maps from any object ends in a loop. Only a map's own map says that it describes maps.
	if meta := h.Map(m); h.types[meta] != h.MapType {
		root := h.Map(meta)
		if h.instanceType(meta) != h.MapType || h.instanceType(root) != h.MapType || h.Map(root) != root {
			return NoType
		}
		h.types[meta] = h.MapType
	}
	t = h.instanceType(m)
	h.types[m] = t
	return t
}

// TypeOf returns an object's type, or NoType.
func (h *Heap) TypeOf(o Value) Type { return h.TypeOfMap(h.Map(o)) }

// As returns a strong reference to o if it has the type, and otherwise zero.
func (h *Heap) As(o Value, t Type) Value {
	if h.TypeOf(o) != t {
		return 0
	}
	return o.Strong()
}

// NativeContext returns the native context that a context's map belongs to.
func (h *Heap) NativeContext(m Value) Value { return h.mapField(m, mapNativeContext) }
