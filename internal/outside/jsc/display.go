package jsc

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/site"
)

// structuresLayout leads to the properties of an object. It is zero where calibration did not find it.
type structuresLayout struct {
	// First is in the VM, and points to the one Structure that is its own.
	First uint64
	// A Structure adds the property Key to its Previous one, and has that at Slot.
	Previous, Key, Slot uint64
}

type renamedKey struct {
	site *site.Site
	name string
}

// displayed gives a frame the displayName of its closure, if that has one.
func (t *thread) displayed(s *site.Site, h header) *site.Site {
	b := t.blocks[h.block]
	if b == nil || b.topLevel || !b.script.setsNames {
		return s
	}
	name := t.displayName(h.callee, h.block)
	if name == "" || !t.runs(h.callee, b) {
		return s
	}
	key := renamedKey{site: s, name: name}
	if t.renamed[key] == nil {
		frames := slices.Clone(s.Frames)
		frames[0].Function = b.function.As(name, b.function.Kind)
		t.renamed[key], t.added = &site.Site{Frames: frames}, t.added+siteSize*len(frames)
	}
	return t.renamed[key]
}

// displayName follows the last few steps by which a function has gained its properties.
func (m memory) displayName(callee, block uint64) string {
	const butterfly, firstOutside, farthest = 8, 64, 8
	l := &m.Structures
	properties := m.pointer(callee, butterfly)
	if properties == 0 || l.First == 0 {
		return ""
	}
	// A cell has the lower half of its structure's address.
	first := m.pointer(m.pointer(block, m.Block.VM), l.First)
	structure := first>>32<<32 | m.number(callee, 0)
	for n := 0; n < farthest && m.number(structure, 0) == uint64(uint32(first)); n++ {
		if m.name(structure, l.Key) == "displayName" {
			slot := uint64(uint16(m.field(structure, l.Slot&^7) >> (l.Slot % 8 * 8)))
			value := m.pointer(properties-16-8*(slot-firstOutside), 0)
			if slot < firstOutside || m.typeOf(value) != stringType {
				break
			}
			return m.name(value, stringValue)
		}
		structure = m.pointer(structure, l.Previous)
	}
	return ""
}
