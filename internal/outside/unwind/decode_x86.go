//go:build !arm64

package unwind

// dwarfNumbers translates x86's own register numbers.
var dwarfNumbers = [16]uint8{RAX, RCX, RDX, RBX, SP, FP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15}

// Operand forms, one letter for each opcode: m is a ModRM byte, b, w and z are
// immediates of 1, 2 and 4 bytes, B and Z are a ModRM byte with b or z, and ? is
// invalid or handled apart.
const (
	oneByteForms = "" +
		"mmmmbz??mmmmbz??" + "mmmmbz??mmmmbz??" + "mmmmbz??mmmmbz??" + "mmmmbz??mmmmbz??" +
		"????????????????" + "................" + "???m????zZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZ?Bmmmmmmmmmmmm" + "..........?....." + "qqqq....bz......" + "bbbbbbbbzzzzzzzz" +
		"BBw.??BZ?.w..b?." + "mmmm???.mmmmmmmm" + "bbbbbbbbzz?b...." + "?.??..mm......mm"
	twoByteForms = "" +
		"mmmm?.....?.?m??" + "mmmmmmmmmmmmmmmm" + "mmmm????mmmmmmmm" + "......?.????????" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mm??mmmm" +
		"zzzzzzzzzzzzzzzz" + "mmmmmmmmmmmmmmmm" + "...mBm??...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// operands are the decoded fields of an instruction.
type operands struct {
	opcodeMap, opcode byte
	wide              bool
	reg, rm           uint8 // x86 numbers; rm is the base register of a memory operand
	direct            bool  // rm is the operand itself
	indexed, relative bool
	displacement      int64
	immediate         int64
}

// decode reads one x86-64 instruction. It only measures most of them, which makes
// it about five times as fast as golang.org/x/arch/x86/x86asm, and it knows AVX.
func decode(code []byte) instruction {
	r := reader{data: code}
	var o operands
	var rex byte
	immediateSize := uint64(4)
	o.opcode = r.byte()
	for ; isPrefix(o.opcode) && !r.failed; o.opcode = r.byte() {
		if o.opcode == 0x66 {
			immediateSize = 2
		}
	}
	if o.opcode&0xf0 == 0x40 {
		rex, o.opcode = o.opcode, r.byte()
	}
	if o.wide = rex&8 != 0; o.wide {
		immediateSize = 4
	}
	form := o.readOpcode(&r)
	if form == 'm' || form == 'B' || form == 'Z' {
		o.readModRM(&r, rex)
	} else {
		o.reg = o.opcode&7 | rex&1<<3
	}
	if o.opcodeMap == 0 {
		switch {
		case o.opcode&0xfe == 0xf6 && o.reg&7 < 2: // test
			form = "bz"[o.opcode&1]
		case o.opcode&0xf8 == 0xb8 && o.wide:
			form = 'q'
		}
	}
	switch form {
	case 'b', 'B':
		o.immediate = r.signed(1)
	case 'w':
		o.immediate = r.signed(2)
	case 'z', 'Z':
		o.immediate = r.signed(immediateSize)
	case 'q':
		o.immediate = r.signed(8)
	}
	if r.failed || form == '?' {
		return instruction{effect: stops}
	}
	in := o.classify()
	in.size = len(code) - len(r.data)
	return in
}

func isPrefix(b byte) bool {
	switch b {
	case 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3:
		return true
	}
	return false
}

// readOpcode follows escapes and VEX prefixes to the opcode, and returns its form.
func (o *operands) readOpcode(r *reader) byte {
	switch o.opcode {
	case 0x0f:
		o.opcodeMap, o.opcode = 1, r.byte()
		if o.opcode == 0x38 || o.opcode == 0x3a {
			o.opcodeMap, o.opcode = 2+(o.opcode-0x38)/2, r.byte()
		}
	case 0xc5:
		r.byte()
		o.opcodeMap, o.opcode = 1, r.byte()
	case 0xc4:
		o.opcodeMap = r.byte() & 0x1f
		r.byte()
		o.opcode = r.byte()
	default:
		return oneByteForms[o.opcode]
	}
	switch o.opcodeMap {
	case 1:
		return twoByteForms[o.opcode]
	case 2:
		return 'm'
	case 3:
		return 'B'
	}
	return '?'
}

func (o *operands) readModRM(r *reader, rex byte) {
	modRM := r.byte()
	mode, base := modRM>>6, modRM&7
	o.reg, o.direct = modRM>>3&7|rex&4<<1, mode == 3
	o.relative = mode == 0 && base == 5
	if !o.direct && base == 4 {
		sib := r.byte()
		base, o.indexed = sib&7, sib>>3&7|rex&2<<2 != 4
	}
	o.rm = base | rex&1<<3
	switch {
	case mode == 1:
		o.displacement = r.signed(1)
	case mode == 2, mode == 0 && base == 5:
		o.displacement = r.signed(4)
	}
}

func (o *operands) classify() instruction {
	switch op := o.opcode; {
	case o.opcodeMap == 1 && op&0xf0 == 0x80, o.opcodeMap == 0 && op&0xf0 == 0x70:
		return instruction{effect: branches, value: o.immediate}
	case o.opcodeMap == 1 && op == 0x0b, o.opcodeMap == 0 && (op == 0xcc || op == 0xf4):
		return instruction{effect: stops}
	case o.opcodeMap != 0:
		return instruction{}
	case op&0xf8 == 0x50:
		return instruction{effect: pushes, reg: dwarfNumbers[o.reg]}
	case op == 0x68, op == 0x6a, op == 0x9c, op == 0xff && o.reg&7 == 6:
		return instruction{effect: pushes, reg: noRegister}
	case op == 0xc9:
		return instruction{effect: leavesFrame}
	case op&0xf8 == 0x58 && dwarfNumbers[o.reg] == FP:
		return instruction{effect: leavesFrame, reg: FP}
	case op&0xf8 == 0x58:
		return instruction{effect: pops, reg: dwarfNumbers[o.reg]}
	case op == 0x8f, op == 0x9d:
		return instruction{effect: pops, reg: noRegister}
	case op == 0xc2, op == 0xc3:
		return instruction{effect: returns}
	case op == 0xe8, op == 0xff && o.reg&7 == 2:
		return instruction{effect: calls}
	case op == 0xe9, op == 0xeb:
		return instruction{effect: jumps, value: o.immediate}
	case op == 0xff && o.reg&7 == 4:
		return instruction{effect: jumpsThrough}
	case o.wide:
		return o.classifyArithmetic()
	}
	return instruction{}
}

func (o *operands) classifyArithmetic() instruction {
	reg, rm := dwarfNumbers[o.reg], dwarfNumbers[o.rm]
	const add, subtract, compare = 0, 5, 7
	switch op := o.opcode; {
	case op == 0x89 && o.direct:
		return move(rm, reg)
	case op == 0x8b && o.direct:
		return move(reg, rm)
	case op == 0x8d && o.relative:
		return instruction{effect: loadsTable}
	case op == 0x8d && reg == SP && rm == FP, op == 0x8b && reg == FP && rm == FP:
		return instruction{effect: leavesFrame}
	case op == 0x8d && reg == SP && rm == SP && !o.indexed:
		return instruction{effect: addsToSP, value: o.displacement}
	case op == 0x8b && reg == SP && rm == SP && !o.indexed:
		return instruction{effect: reloadsSP, value: o.displacement}
	case (op == 0x81 || op == 0x83) && o.direct && rm == SP:
		switch o.reg & 7 {
		case add:
			return instruction{effect: addsToSP, value: o.immediate}
		case subtract:
			return instruction{effect: addsToSP, value: -o.immediate}
		case compare:
			return instruction{}
		}
		return instruction{effect: losesSP}
	case (op == 0x8b || op == 0x8d || op < 0x38 && op&7 == 3) && reg == SP, op < 0x38 && op&7 == 1 && o.direct && rm == SP:
		return instruction{effect: losesSP}
	}
	return instruction{}
}

func move(to, from uint8) instruction {
	switch {
	case to == FP && from == SP:
		return instruction{effect: buildsFrame}
	case to == SP && from == FP:
		return instruction{effect: leavesFrame}
	case to == SP:
		return instruction{effect: losesSP}
	case from == SP:
		return instruction{effect: copiesSP}
	}
	return instruction{}
}
