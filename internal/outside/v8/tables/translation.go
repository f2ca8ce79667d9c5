package tables

import "strings"

// A translation tells the deoptimizer how to rebuild the interpreter's frames at one
// exit of optimized code. It is a list of operations, each an opcode and its operands.
// To save room it may say that the next operations are those of an earlier one
// (src/deoptimizer/translation-opcode.h).
//
// Opcodes has a digit for each opcode: its count of operands.
type Opcodes string

// UsualOpcodes are those of the versions in the table that have Maglev.
const UsualOpcodes Opcodes = "643321343331003311101111111111111111101111121"

const (
	opInterpretedFrame = 0 // and the next, which has no return value

	maxOperations = 1 << 16
)

// begin returns the first of the two opcodes that begin a translation. They follow one that has no operand.
func (o Opcodes) begin() int { return strings.Index(string(o), "033") + 1 }

func (o Opcodes) matchPrevious() int { return len(o) - 1 }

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
	Opcodes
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
	case op.opcode >= len(r.Opcodes):
		return operation{opcode: r.matchPrevious(), first: uint64(op.opcode - len(r.Opcodes))}
	default:
		for n := range r.Opcodes[op.opcode] - '0' {
			if value := r.number(); n == 0 {
				op.first = value
			} else if n == 1 {
				op.second = value
			}
		}
	}
	return op
}

// signed has the sign in the lowest bit.
func signed(value uint64) int32 {
	if value&1 != 0 {
		return -int32(value >> 1)
	}
	return int32(value >> 1)
}

// TranslatedFrames returns the interpreted frames of the translation at an index, outermost first.
// next gives the byte at an index, or -1.
func (o Opcodes) TranslatedFrames(next func(index int) int, index int) (frames []TranslatedFrame) {
	own := operations{Opcodes: o, next: next, at: index}
	begin := own.read()
	first := o.begin()
	begins := func(op operation) bool { return op.opcode == first || op.opcode == first+1 }
	if first == 0 || !begins(begin) {
		return nil
	}
	earlier := operations{Opcodes: o, next: next, at: index - int(begin.first)}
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
		case op.opcode < 0 || begins(op):
			return frames
		case op.opcode != o.matchPrevious():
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
