// Package tables decodes the compact tables of JavaScriptCore. They may be damaged, and then give nothing.
package tables

import "encoding/binary"

var le = binary.LittleEndian

// Positions is a function's ExpressionInfo, which leads from bytecode to text.
//
// An entry is any number of wide words, which add to single fields, and then one basic word with
// small steps for all of them. Only the first two fields matter here: the bytecode and the "divot".
type Positions struct {
	// Words are Count words of entries, and then islands that some of those lead to.
	Words []byte
	Count int
	// DivotBits is the width of the divot's step in a basic word.
	DivotBits uint8
}

const (
	bytecodeField, divotField, noField = 0, 1, 7
	wideHeader, specialHeader          = 30, 31
	headerShift                        = 27
)

// step is what an entry adds to the one before it, or to zero if it starts a chapter.
type step struct {
	bytecode uint32
	divot    int32
	chapter  bool
}

func (s *step) add(field, value uint32, bits uint8) {
	value <<= 32 - bits
	switch field & 7 {
	case bytecodeField:
		s.bytecode += value >> (32 - bits)
	case divotField:
		s.divot += int32(value) >> (32 - bits)
	}
}

func (p *Positions) word(i int) (uint32, bool) {
	if i < 0 || i >= len(p.Words)/4 {
		return 0, false
	}
	return le.Uint32(p.Words[4*i:]), true
}

// entry decodes the one that starts at word i, and returns where the next does.
func (p *Positions) entry(i int) (s step, next int, ok bool) {
	const longestEntry, mostFields = 32, 6
	resume := -1
	for range longestEntry {
		word, ok := p.word(i)
		if !ok {
			break
		}
		header, isMulti, field := word>>headerShift, word>>26&1 == 1, word>>23&7
		switch {
		case header < wideHeader:
			s.bytecode += header
			s.divot += int32(word>>(headerShift-p.DivotBits)&(1<<p.DivotBits-1)) - 1<<p.DivotBits/2
			if resume >= 0 {
				i = resume
			}
			return s, i + 1, true
		case header == specialHeader && isMulti && resume < 0:
			resume, i = i, i+int(word&(1<<26-1))-1
		case header == specialHeader:
			s = step{bytecode: word & (1<<26 - 1), chapter: true}
		case field == noField && !isMulti:
			if resume >= 0 {
				i, resume = resume, -1
			}
		case field == noField:
			for n := range min(word>>18&31, mostFields) {
				i++
				value, _ := p.word(i)
				s.add(word>>(15-3*n), value, 32)
			}
		case isMulti:
			s.add(field, word>>13, 10)
			s.add(word>>10, word, 10)
		default:
			s.add(field, word, 23)
		}
		i++
	}
	return s, 0, false
}

// Find returns how far into its function's text a bytecode is. What precedes the first entry counts as that.
func (p *Positions) Find(bytecode uint32) (divot int32, found bool) {
	at, found := p.find(bytecode)
	return at.divot, found
}

// Start returns the first bytecode that has the position of one, which may be in the middle of an instruction.
func (p *Positions) Start(bytecode uint32) uint32 {
	at, _ := p.find(bytecode)
	return at.bytecode
}

func (p *Positions) find(bytecode uint32) (at step, found bool) {
	if p.DivotBits > headerShift {
		return step{}, false
	}
	for i := 0; i < p.Count; {
		s, next, ok := p.entry(i)
		if !ok || next <= i {
			return step{}, false
		}
		if !s.chapter {
			s.bytecode, s.divot = s.bytecode+at.bytecode, s.divot+at.divot
		}
		if found && s.bytecode > bytecode {
			break
		}
		at, found, i = s, true, next
	}
	return at, found
}
