package v8

import "github.com/jsprof/jsprof/internal/outside/site"

// object is a tagged value: a small integer, or a heap address plus one.
type object uint64

func (o object) isPointer() bool { return o&1 == 1 }
func (o object) smi() int32      { return int32(o >> 32) }

// address drops the tag, and the mark of a weak reference.
func (o object) address() uint64 { return uint64(o) &^ 3 }

// field returns a tagged field. Whatever goes wrong gives zero, which is no pointer.
func (i *Isolate) field(o object, offset uint64) object {
	if !o.isPointer() {
		return 0
	}
	return object(i.mem.Word(o.address() + offset))
}

func (i *Isolate) field32(o object, offset uint64) uint32 {
	if !o.isPointer() {
		return 0
	}
	return i.mem.Uint32(o.address() + offset)
}

// element returns an element of a fixed array, checking the index.
func (i *Isolate) element(array object, index uint64) object {
	if index >= uint64(i.length(array)) {
		return 0
	}
	return i.field(array, arrayData+8*index)
}

func (i *Isolate) length(array object) int {
	if length := i.field(array, arrayLength); uint32(length) == 0 && length.smi() > 0 {
		return int(length.smi())
	}
	return 0
}

// noType is the type of whatever is not a heap object. It is not absent, so that it matches nothing.
const noType = absent + 1

// typeOfMap returns the type of the objects that have this map.
func (i *Isolate) typeOfMap(m object) uint64 {
	if m&7 != 1 {
		return noType
	}
	t, known := i.current.types[m]
	if !known {
		// A map's map is a meta map, which is its own map or that of one that is.
		meta := i.field(i.field(m, 0), 0)
		if !meta.isPointer() || i.field(meta, 0) != meta {
			return noType
		}
		t = uint16(i.field32(m, mapInstanceType))
		i.current.types[m] = t
	}
	return uint64(t)
}

func (i *Isolate) typeOf(o object) uint64 { return i.typeOfMap(i.field(o, 0)) }

// as returns o if it has the type, and otherwise zero.
func (i *Isolate) as(o object, instanceType uint64) object {
	if i.typeOf(o) != instanceType {
		return 0
	}
	return object(o.address() + 1)
}

// follow returns where a young object is now. A scavenge leaves the new address in place of the map.
func (i *Isolate) follow(o object) object {
	if forward := i.field(o, 0); forward != 0 && forward%8 == 0 {
		return forward + 1
	}
	return o
}

// maxTable is far above the largest position table that V8 makes.
const maxTable = 64 << 20

// byteArray returns the content of a ByteArray, or nil.
func (i *Isolate) byteArray(o object) []byte {
	if t := i.typeOf(o); t != i.types.byteArray && t != i.types.trustedBytes || i.length(o) > maxTable {
		return nil
	}
	return i.mem.Bytes(o.address()+arrayData, i.length(o))
}

// The parts of a string's type, and the layouts of its shapes.
const (
	firstNonString = 128
	shapeMask      = 7
	oneByte        = 8
	uncached       = 16

	sequentialString = 0
	consString       = 1
	externalString   = 2
	slicedString     = 3
	thinString       = 5

	stringLength = 12
	stringFirst  = 16 // the characters, or the first part, parent, actual string or resource
	stringSecond = 24 // the second part, the offset into the parent, or the external characters
)

const (
	maxName   = 4096
	maxURL    = 256 << 20 // an inline source map is a URL
	maxSource = 256 << 20
)

// name returns a string cut to maxName characters, or "" if o is not one.
func (i *Isolate) name(o object) string {
	text, _ := i.text(o, maxName)
	return text.String()
}

// text copies up to limit characters of a string.
func (i *Isolate) text(o object, limit int) (site.Text, bool) {
	o = i.follow(o)
	t := i.typeOf(o)
	size := min(int(int32(i.field32(o, stringLength))), limit)
	if t >= firstNonString || size < 0 {
		return site.Text{}, false
	}
	text, width := site.Text{Wide: t&oneByte == 0}, 1
	if text.Wide {
		width = 2
	}
	text.Bytes = make([]byte, size*width)

	// A concatenation is a tree as deep as it has parts, so walk it with a list.
	type piece struct {
		string         object
		from, to, size int
	}
	pending := []piece{{string: o, size: size}}
	for steps := 4*size + 16; len(pending) > 0; steps-- {
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if p.size <= 0 {
			continue
		}
		s := i.follow(p.string)
		t := i.typeOf(s)
		if steps <= 0 || t >= firstNonString || p.from < 0 || p.from+p.size > int(int32(i.field32(s, stringLength))) {
			return site.Text{}, false
		}
		switch t & shapeMask {
		case consString:
			first := i.follow(i.field(s, stringFirst))
			firstSize := int(int32(i.field32(first, stringLength)))
			head := min(max(firstSize-p.from, 0), p.size)
			pending = append(pending,
				piece{i.field(s, stringSecond), max(p.from-firstSize, 0), p.to + head, p.size - head},
				piece{first, p.from, p.to, head})
		case slicedString:
			pending = append(pending, piece{i.field(s, stringFirst), p.from + int(i.field(s, stringSecond).smi()), p.to, p.size})
		case thinString:
			pending = append(pending, piece{i.field(s, stringFirst), p.from, p.to, p.size})
		default:
			if !i.copyCharacters(text.Bytes[p.to*width:][:p.size*width], width, s, t, p.from) {
				return site.Text{}, false
			}
		}
	}
	return text, true
}

func (i *Isolate) copyCharacters(dst []byte, width int, s object, t uint64, from int) bool {
	var characters uint64
	switch {
	case t&shapeMask == sequentialString:
		characters = s.address() + stringFirst
	case t&shapeMask == externalString && t&uncached == 0:
		characters = uint64(i.field(s, stringSecond))
	default:
		return false
	}
	if narrow := t&oneByte != 0; narrow == (width == 1) {
		return i.mem.ReadAt(dst, characters+uint64(from*width)) == len(dst)
	} else if !narrow {
		// A thin one-byte string never leads to a two-byte one.
		return false
	}
	narrow := i.mem.Bytes(characters+uint64(from), len(dst)/2)
	for n, c := range narrow {
		dst[2*n] = c
	}
	return narrow != nil
}
