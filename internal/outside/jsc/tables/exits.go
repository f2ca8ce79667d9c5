package tables

// Exits is an OSRExitStream: where optimized code gives up, and for which bytecode.
type Exits struct {
	Bytes []byte
	// Top is set for the top tier, whose exits say where their code is. Those of the middle tier are in a row.
	Top bool
	// Base is the start of that row, or else of the code.
	Base uint64
}

const (
	exitsPerChunk = 16
	// A call is all that an exit in the row has.
	rowStride = 5
	// An exit of the kind WillThrowOutOfMemoryError has one more number.
	outOfMemoryKind = 29
)

// Flags of an exit of the middle tier, which announce optional fields.
const (
	hasSource, sourceIsAddress, hasProfile, hasRecovery = 1 << 5, 1 << 6, 1 << 7, 1 << 10
)

// origin reads one as a step from another. Its bytecode still has its checkpoint.
func (s *stream) origin(tag uint64, from Origin) Origin {
	const same, newFrame = 0, 2
	if tag&3 == newFrame {
		from.Inlined = s.word()
	}
	if tag&3 != same {
		from.Bytecode += uint32(s.signed())
	}
	return from
}

// Decode returns nil unless the stream ends with an exit.
func (e Exits) Decode() (exits []Place) {
	s := stream{data: e.Bytes}
	var resumes Origin
	var offset int64
	for n := 0; len(s.data) > 0; n++ {
		if n%exitsPerChunk == 0 {
			resumes, offset = Origin{}, 0
		}
		kind, flags := s.byte(), s.unsigned()
		// The first origin is where the program resumes. The second is what the check belongs to.
		resumes = s.origin(flags, resumes)
		checked := s.origin(flags>>2, resumes)
		s.signed()
		s.signed()
		if e.Top {
			offset += s.signed()
			for values := s.unsigned(); values > 0 && !s.broken; values-- {
				s.byte()
				s.signed()
			}
		} else {
			offset = int64(n) * rowStride
			s.skipOptional(flags)
		}
		if kind == outOfMemoryKind {
			s.unsigned()
		}
		checked.Bytecode >>= CheckpointBits
		exits = append(exits, Place{Address: e.Base + uint64(offset), Origin: checked})
	}
	if s.broken {
		return nil
	}
	return exits
}

func (s *stream) skipOptional(flags uint64) {
	if flags&hasSource != 0 {
		s.byte()
	}
	if flags&sourceIsAddress != 0 {
		s.signed()
	}
	if flags&hasProfile != 0 {
		s.byte()
		s.origin(flags>>8, Origin{})
		s.unsigned()
	}
	if flags&hasRecovery != 0 {
		s.unsigned()
	}
}
