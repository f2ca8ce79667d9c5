package tables

// Relocation has a version's numbers for RelocInfo::Mode (src/codegen/reloc-info.h).
type Relocation struct {
	// ScriptOffset is DEOPT_SCRIPT_OFFSET. The inlining id and the reason follow it.
	ScriptOffset, LongJump byte
	// WithInt has a bit for each mode that carries four bytes.
	WithInt uint64
	// Inclusive is set when an exit's entries lie at its return address, not at its start.
	Inclusive bool
}

// DeoptExit is where, and why, code is left at one exit.
type DeoptExit struct {
	Position Position
	Reason   uint64
	// At is the offset for which they were recorded.
	At uint64
}

// IsOf reports whether an exit is the one that ends at an offset, and not an earlier one.
func (l *Relocation) IsOf(exit DeoptExit, from uint64) bool {
	const exitSize = 4
	return exit.At == from && l.Inclusive || exit.At == from-exitSize && !l.Inclusive
}

// DeoptExit returns the last position and reason that relocation info has ahead of
// a return address. The info is written, and read, from its end backwards.
func (l *Relocation) DeoptExit(info []byte, from uint64) (exit DeoptExit, found bool) {
	const tagMask, longRecord, smallPCBits = 3, 3, 6
	next := func() uint64 {
		if len(info) == 0 {
			return 0
		}
		b := info[len(info)-1]
		info = info[:len(info)-1]
		return uint64(b)
	}
	if l.Inclusive {
		from++
	}
	var pc uint64
	var scriptOffset int32
	for len(info) > 0 {
		tag := next()
		mode := byte(tag >> 2)
		if tag&tagMask != longRecord {
			pc += tag >> 2
			continue
		}
		if mode == l.LongJump {
			for shift := smallPCBits; ; shift += 7 {
				b := next()
				pc += b & 0x7f << shift
				if b < 0x80 {
					break
				}
			}
			continue
		}
		pc += next()
		if pc >= from {
			break
		}
		var value int32
		if l.WithInt>>mode&1 != 0 {
			value = int32(next() | next()<<8 | next()<<16 | next()<<24)
		}
		switch mode - l.ScriptOffset {
		case 0:
			scriptOffset = value
		case 1:
			exit.Position = NewPosition(scriptOffset, value)
		case 2:
			exit.Reason, exit.At, found = next(), pc, true
		}
	}
	return exit, found
}
