package heap

import (
	"errors"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// The ways in which reading a string fails.
var (
	// ErrNotString means that the value is a sound object of another type, or a Smi.
	ErrNotString = errors.New("not a string")
	// ErrMoved means that the string, or the way to it, changed or could not be read. A later read may succeed.
	ErrMoved = errors.New("the string moved while it was read")
	// ErrUncached means that only the embedder knows where the characters are. No later read will succeed.
	ErrUncached = errors.New("the string is external and uncached")
)

// The parts of a string's type (src/objects/instance-type.h).
const (
	firstNonString = 128
	representation = 7
	oneByte        = 8
	uncached       = 16
	// From V8 16 on that is the upper bit. Before, it marks a shared string, which may as well be read with care.
	notInternalized = 32 | 64

	sequentialString = 0
	consString       = 1
	externalString   = 2
	slicedString     = 3
	thinString       = 5
)

// A String has a map, a hash and a length of 32 bits each, and then its characters or its parts (src/objects/string.h).
func (h *Heap) stringLength(s Value) int { return int(int32(h.Uint32(s, h.TaggedSize+4))) }
func (h *Heap) stringPart(s Value, index uint64) Slot {
	return s.Slot(h.TaggedSize + 8 + index*h.TaggedSize)
}

// MaxName is the most characters that are read of a name.
const MaxName = 4096

// Name returns a string that V8 keeps in old space, as it does every identifier. Only a major collection moves one.
func (h *Heap) Name(s Value) (string, error) {
	r := stringReader{Heap: h}
	text, err := r.read(s, MaxName)
	return text.String(), err
}

// Text copies up to limit characters of the string in a slot. The string may be young: a scavenge can move
// it at any moment, and another string can then take its place. So nothing that was cached of it is
// used, and after the copy the slot, and each pointer and map on the way from it, must still be as it was.
func (h *Heap) Text(slot Slot, limit int) (text site.Text, err error) {
	s := h.Load(slot)
	if known, isBlank := h.blanks[s]; isBlank {
		return site.Text{}, known
	}
	// The caller must learn that the process was read.
	h.Memory.Misses++
	const attempts = 3
	for range attempts {
		fresh := *h
		fresh.Memory = h.Memory.Aside()
		failures := fresh.Memory.Failures
		r := stringReader{Heap: &fresh, checks: true, trail: append(make([]loaded, 0, 4), loaded{slot: slot, value: s})}
		text, err = r.read(s, limit)
		isBlank := fresh.TypeOf(s) == h.OddballType || err == nil && fresh.IsInternalized(s) && fresh.stringLength(s) == 0
		fresh.Memory.Forget()
		if !errors.Is(err, ErrMoved) && r.unchanged() && fresh.Memory.Failures == failures {
			if isBlank {
				h.blanks[s] = err
			}
			return text, err
		}
		s = fresh.Load(slot)
	}
	return site.Text{}, ErrMoved
}

// IsInternalized reports whether a value is a string that V8 keeps in old space, so that Name may read it.
func (h *Heap) IsInternalized(s Value) bool {
	t := h.TypeOf(s)
	return t < firstNonString && t&notInternalized == 0
}

// TextName is Text for a name.
func (h *Heap) TextName(slot Slot) (string, error) {
	text, err := h.Text(slot, MaxName)
	return text.String(), err
}

// stringReader copies one string.
type stringReader struct {
	*Heap
	// trail holds each word that the copy rests on, if checks is set.
	checks bool
	trail  []loaded
}

type loaded struct {
	slot  Slot
	value Value
}

func (r *stringReader) load(slot Slot) Value {
	value := r.Load(slot)
	if r.checks {
		r.trail = append(r.trail, loaded{slot: slot, value: value})
	}
	return value
}

func (r *stringReader) unchanged() bool {
	for _, word := range r.trail {
		if r.Load(word.slot) != word.value {
			return false
		}
	}
	return true
}

// open returns where a string is now, and its type.
func (r *stringReader) open(s Value) (Value, Type) {
	if moved := r.Follow(s); moved != s {
		r.load(s.Slot(0))
		s = moved
	}
	return s, r.TypeOfMap(r.load(s.Slot(0)))
}

// piece is size characters of a string, from an index on, that belong at another in the copy.
type piece struct {
	string         Value
	from, to, size int
}

func (r *stringReader) read(s Value, limit int) (site.Text, error) {
	if s != 0 && !s.IsPointer() {
		return site.Text{}, ErrNotString
	}
	s, t := r.open(s)
	size := min(r.stringLength(s), limit)
	switch {
	case t == NoType, t < firstNonString && size < 0:
		return site.Text{}, ErrMoved
	case t >= firstNonString:
		return site.Text{}, ErrNotString
	}
	text := site.Text{Wide: t&oneByte == 0}
	if t&(representation|uncached) == externalString && r.Constant != nil {
		if text.Bytes = r.Constant(r.ExternalPart(s, 1), size*text.Width()); text.Bytes != nil {
			return text, nil
		}
	}
	text.Bytes = make([]byte, size*text.Width())

	// A concatenation is a tree as deep as it has parts, so walk it with a list.
	pending := []piece{{string: s, size: size}}
	for steps := 4*size + 16; len(pending) > 0; steps-- {
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if p.size <= 0 {
			continue
		}
		s, t := r.open(p.string)
		if steps <= 0 || t >= firstNonString || p.from < 0 || p.from+p.size > r.stringLength(s) {
			return site.Text{}, ErrMoved
		}
		switch t & representation {
		case consString:
			first, _ := r.open(r.load(r.stringPart(s, 0)))
			firstSize := r.stringLength(first)
			head := min(max(firstSize-p.from, 0), p.size)
			pending = append(pending,
				piece{string: r.load(r.stringPart(s, 1)), from: max(p.from-firstSize, 0), to: p.to + head, size: p.size - head},
				piece{string: first, from: p.from, to: p.to, size: head})
		case slicedString:
			p.string, p.from = r.load(r.stringPart(s, 0)), p.from+int(r.load(r.stringPart(s, 1)).Smi())
			pending = append(pending, p)
		case thinString:
			p.string = r.load(r.stringPart(s, 0))
			pending = append(pending, p)
		default:
			if err := r.copyCharacters(text, p, s, t); err != nil {
				return site.Text{}, err
			}
		}
	}
	return text, nil
}

func (r *stringReader) copyCharacters(text site.Text, p piece, s Value, t Type) error {
	var characters uint64
	var memory target.Memory = r.Memory
	width, wide := text.Width(), t&oneByte == 0
	switch {
	case t&representation == sequentialString:
		characters = uint64(r.stringPart(s, 0))
	case t&representation != externalString:
		return ErrMoved
	case t&uncached == 0:
		characters = r.ExternalPart(s, 1)
	case r.External == nil || r.External.Embedded == nil:
		return ErrUncached
	default:
		if memory, characters = r.External.Embedded(r.Memory, r.ExternalPart(s, 0), r.stringLength(s), wide); memory == nil {
			return ErrUncached
		}
	}
	dst := text.Bytes[p.to*width:][:p.size*width]
	if wide == text.Wide {
		if memory.ReadAt(dst, characters+uint64(p.from*width)) != len(dst) {
			return ErrMoved
		}
		return nil
	}
	// A wide string can hold narrow parts. A narrow one leads to a wide one only if that has no wide character.
	other := 3 - width
	source := make([]byte, p.size*other)
	if memory.ReadAt(source, characters+uint64(p.from*other)) != len(source) {
		return ErrMoved
	}
	for n := range p.size {
		dst[n*width] = source[n*other]
	}
	return nil
}
