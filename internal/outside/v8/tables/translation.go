package tables

// A translation tells the deoptimizer how to rebuild the interpreter's frames at one
// exit of optimized code. It is a list of operations, each an opcode and its operands.
// To save room it may say that the next operations are those of an earlier one
// (src/deoptimizer/translation-opcode.h).
const (
	// operandCounts has a digit for each opcode. They are the same in every version that has Maglev.
	operandCounts = "643321343331003311101111111111111111101111121"

	opInterpretedFrame = 0 // and the next, which has no return value
	opBegin            = 14
	opMatchPrevious    = len(operandCounts) - 1

	maxOperations = 1 << 16
)

// TranslatedFrame is an interpreted frame: where it resumes, and its shared function's place among the literals.
type TranslatedFrame struct {
	Bytecode, Literal int32
}

type operation struct {
	opcode        int
	first, second uint64
}

// operations reads a translation through next, which gives the byte at an index or -1.
type operations struct {
	next func(index int) int
	at   int
}

func (r *operations) number() (value uint64) {
	for shift := 0; shift < 35; shift += 7 {
		b := r.next(r.at)
		r.at++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			break
		}
	}
	return value
}

// read returns an opcode of -1 at the end.
func (r *operations) read() operation {
	op := operation{opcode: r.next(r.at)}
	r.at++
	switch {
	case op.opcode < 0:
	case op.opcode >= len(operandCounts):
		return operation{opcode: opMatchPrevious, first: uint64(op.opcode - len(operandCounts))}
	default:
		for n := range operandCounts[op.opcode] - '0' {
			if value := r.number(); n == 0 {
				op.first = value
			} else if n == 1 {
				op.second = value
			}
		}
	}
	return op
}

func (op operation) begins() bool { return op.opcode == opBegin || op.opcode == opBegin+1 }

// signed has the sign in the lowest bit.
func signed(value uint64) int32 {
	if value&1 != 0 {
		return -int32(value >> 1)
	}
	return int32(value >> 1)
}

// TranslatedFrames returns the interpreted frames of the translation at an index, outermost first.
// next gives the byte at an index, or -1.
func TranslatedFrames(next func(index int) int, index int) (frames []TranslatedFrame) {
	own := operations{next: next, at: index}
	begin := own.read()
	if !begin.begins() {
		return nil
	}
	earlier := operations{next: next, at: index - int(begin.first)}
	// behind is how many operations of the earlier translation have been passed but not read.
	behind := 1
	visit := func(op operation) {
		if op.opcode == opInterpretedFrame || op.opcode == opInterpretedFrame+1 {
			frames = append(frames, TranslatedFrame{Bytecode: signed(op.first), Literal: signed(op.second)})
		}
	}
	// No frame can follow the one that makes up the count.
	for count := 0; count < maxOperations && uint64(len(frames)) < begin.second; count++ {
		op := own.read()
		switch {
		case op.opcode < 0 || op.begins():
			return frames
		case op.opcode != opMatchPrevious:
			visit(op)
			behind++
		case begin.first == 0 || op.first > maxOperations:
			return nil
		default:
			for ; behind > 0; behind-- {
				earlier.read()
			}
			for range op.first {
				visit(earlier.read())
			}
			count += int(op.first)
		}
	}
	return frames
}
