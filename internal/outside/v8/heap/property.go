package heap

import "iter"

// Properties yields the key and the slot of each own data property that an object keeps by name.
// No getter is run. The keys are internalized strings or symbols.
func (h *Heap) Properties(o Value) iter.Seq2[Value, Slot] {
	return func(yield func(Value, Slot) bool) {
		switch m := h.Map(o); {
		case h.TypeOfMap(m) == NoType:
		case h.IsDictionaryMap(m):
			h.dictionaryProperties(o, yield)
		default:
			for key, place := range h.Places(m) {
				if !yield(key, h.SlotAt(o, place)) {
					return
				}
			}
		}
	}
}

// Property returns the slot of an object's own data property, or zero.
func (h *Heap) Property(o Value, name string) Slot {
	for key, slot := range h.Properties(o) {
		// Compare lengths first, so that most keys are not read.
		if h.stringLength(key) != len(name) {
			continue
		}
		if text, _ := h.Name(key); text == name {
			return slot
		}
	}
	return 0
}

// IsDictionaryMap reports whether objects with this map keep their keys themselves, so that the map does not tell them.
func (h *Heap) IsDictionaryMap(m Value) bool {
	const isDictionaryMap = 1 << 21
	return h.Uint32(m, h.TaggedSize+mapBitField3)&isDictionaryMap != 0
}

// propertyStore returns a JSReceiver's properties_or_hash (src/objects/js-objects.h).
func (h *Heap) propertyStore(o Value) Value { return h.Follow(h.Field(o, h.TaggedSize)) }

// PropertyDetails (src/objects/property-details.h).
const (
	isAccessor            = 1 << 0
	inDescriptor          = 1 << 5
	indexShift, indexMask = 19, 0x3ff
)

// Place is where the objects of one map keep a property. It holds for as long as that map lives.
type Place struct {
	store  placeStore
	offset uint32
}

type placeStore uint8

const (
	inObject placeStore = iota
	inProperties
	inDescriptors
)

// Places yields the key and the place of each data property in a map that is no dictionary's.
// It reads the map's DescriptorArray, whose entries are a key, details and a value (src/objects/descriptor-array.h).
func (h *Heap) Places(m Value) iter.Seq2[Value, Place] {
	return func(yield func(Value, Place) bool) {
		const countShift, countMask = 10, 0x3ff
		word, descriptors := h.TaggedSize, h.mapField(m, mapDescriptors)
		sizes := h.Uint32(m, word+mapSizes)
		words, firstInside := uint64(sizes&0xff), uint64(sizes>>8&0xff)
		for n := range uint64(h.Uint32(m, word+mapBitField3) >> countShift & countMask) {
			entry := h.DescriptorHeader + 3*word*n
			details := uint64(h.Field(descriptors, entry+word).Smi())
			index := firstInside + details>>indexShift&indexMask
			var place Place
			switch {
			case details&isAccessor != 0:
				continue
			case details&inDescriptor != 0:
				place = Place{store: inDescriptors, offset: uint32(entry + 2*word)}
			case index < words:
				place = Place{store: inObject, offset: uint32(word * index)}
			default:
				place = Place{store: inProperties, offset: uint32(word * (2 + index - words))}
			}
			if !yield(h.Field(descriptors, entry), place) {
				return
			}
		}
	}
}

// SlotAt returns an object's slot for a place of its map.
func (h *Heap) SlotAt(o Value, place Place) Slot {
	switch place.store {
	case inProperties:
		o = h.propertyStore(o)
	case inDescriptors:
		o = h.mapField(h.Map(o), mapDescriptors)
	}
	return o.Slot(uint64(place.offset))
}

// dictionaryProperties reads a NameDictionary, whose last elements are its entries: a key, a value and details (src/objects/dictionary.h).
func (h *Heap) dictionaryProperties(o Value, yield func(Value, Slot) bool) {
	const capacityIndex, entrySize, largest = 2, 3, 1 << 12
	dictionary := h.propertyStore(o)
	capacity := int(h.Element(dictionary, capacityIndex).Smi())
	first := h.Length(dictionary) - entrySize*capacity
	if capacity > largest || first < 0 {
		return
	}
	for n := range capacity {
		entry := uint64(first + entrySize*n)
		// An empty entry has undefined or the hole in place of its details.
		details := h.Element(dictionary, entry+2)
		if details.IsPointer() || details.Smi()&isAccessor != 0 {
			continue
		}
		if !yield(h.Element(dictionary, entry), h.ElementSlot(dictionary, entry+1)) {
			return
		}
	}
}
