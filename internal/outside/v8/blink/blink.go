// Package blink finds the text of a page's scripts, and the names, that Chromium keeps outside V8's heap.
//
// V8's external string has a resource, that has a ParkableStringImpl, and that a StringImpl whose characters follow
// its header (third_party/blink/renderer/platform/bindings/string_resource.h and parkable_string.h).
package blink

import (
	"cmp"
	"encoding/binary"

	"github.com/jsprof/jsprof/internal/outside/target"
)

var le = binary.LittleEndian

// Layout has the offset of each step.
type Layout struct {
	// Parkable is negative where V8's part of a resource does not come first.
	Parkable           int64
	String, Characters uint64
}

// lengthOffset is where a StringImpl has its length, after its count of references.
const lengthOffset = 4

// Search returns each layout by which a resource leads to a text in ASCII, of which the start and the length are known.
func Search(memory *target.Cache, resource uint64, start string, length int) (found []Layout) {
	const reach = 32
	if resource == 0 {
		return nil
	}
	for parkable := int64(-reach); parkable <= reach; parkable += 8 {
		for impl := uint64(0); impl <= reach; impl += 8 {
			for characters := uint64(lengthOffset + 4); characters <= reach; characters += 4 {
				at := memory.Word(memory.Word(resource+uint64(parkable)) + impl)
				if int(memory.Uint32(at+lengthOffset)) == length && string(memory.Bytes(at+characters, len(start))) == start {
					found = append(found, Layout{Parkable: parkable, String: impl, Characters: characters})
				}
			}
		}
	}
	return found
}

// Find returns where the characters of a resource are. The memory is nil if they cannot be found.
func (l Layout) Find(memory *target.Cache, resource uint64, length int, wide bool) (target.Memory, uint64) {
	field := resource + uint64(l.Parkable)
	parkable := memory.Word(field)
	// A short name that was handed to Blink is in the String or the AtomicString that come before.
	impl := cmp.Or(memory.Word(field-16), memory.Word(field-8))
	if parkable != 0 {
		impl = memory.Word(parkable + l.String)
	} else if impl == 0 {
		return nil, 0
	}
	if impl != 0 {
		if int(memory.Uint32(impl+lengthOffset)) != length {
			return nil, 0
		}
		return memory, impl + l.Characters
	}
	if wide {
		length *= 2
	}
	// The metadata follows the string.
	if text := unpark(memory, memory.Word(parkable+l.String+8), length); text != nil {
		return unparked(text), 0
	}
	return nil, 0
}
