//go:build !arm64

package unwind

import (
	"encoding/hex"
	"strings"
	"testing"
)

const stackBase = 0x7000

// cursorOn returns an interrupted frame whose stack pointer is at the first word.
func cursorOn(words ...uint64) *Cursor {
	c := &Cursor{Stack: Stack{Base: stackBase}, Interrupted: true}
	for _, word := range words {
		c.Stack.Bytes = le.AppendUint64(c.Stack.Bytes, word)
	}
	c.Regs[SP] = stackBase
	return c
}

func bytesOf(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func codeOf(data []byte) Code {
	return func(at uint64) []byte { return data[min(at, uint64(len(data))):] }
}

func fileOf(data []byte) File {
	return func(at, size uint64) []byte {
		rest := codeOf(data)(at)
		return rest[:min(size, uint64(len(rest)))]
	}
}

func TestStepFrameChecksThePointer(t *testing.T) {
	for fp, want := range map[uint64]Outcome{
		stackBase + 8: Stepped, stackBase + 16: PastCopy, stackBase + 12: Broken, stackBase - 8: Broken, 1 << 60: Broken, ^uint64(7): Broken,
	} {
		c := cursorOn(0, 0x7100, 0x4242)
		c.Regs[FP] = fp
		if got := c.StepFrame(); got != want || got == Stepped && (c.Regs[PC] != 0x4242 || c.Regs[FP] != 0x7100 || c.Site() != 0x4241) {
			t.Errorf("frame pointer %#x: outcome %d, want %d; registers %x", fp, got, want, c.Regs)
		}
	}
}

func TestFindExit(t *testing.T) {
	const inR10 = 0x1010
	for _, test := range []struct {
		name, code string
		kind       ExitKind
		pc         uint64
	}{
		{"before the prologue", "55 4889e5", Frameless, 0xa},
		{"within the prologue", "4889e5", Frameless, 0xb},
		{"in the body", "90 488be5 5d c3", Framed, 0},
		{"before a tail call that drops the frame", "488b6d00 4883c410 ffe1", Framed, 0},
		{"after dropping it", "4883c410 ffe1", Frameless, 0xc},
		{"with the return address in a register", "488d24cc 4152 c3", Frameless, inR10},
		{"about to put it in one", "415a 488d24cc 4152 c3", Frameless, 0xa},
		{"past a trap on the straight path", "7401 cc 58 c3", Frameless, 0xb},
		{"in a switch", "7309 488d1d00000000 ffe3 c9", Framed, 0},
		{"in a switch whose table is loaded", "48630481 4801c8 ffe0", Undecided, 0},
		{"within an aligned call", "ffd0 488b642418 c3", Frameless, 0xb},
		{"having lost the stack pointer", "4829c4 c3", Hidden, 0},
		{"in an endless loop", "ebfe", Undecided, 0},
	} {
		c := cursorOn(0xa, 0xb, 0xc, stackBase+8)
		c.Regs[R10] = inR10
		exit := FindExit(codeOf(bytesOf(t, test.code)), 0, AnyPath)
		if pc, _ := exit.ReturnAddress(c); exit.Kind != test.kind || exit.Kind == Frameless && pc != test.pc {
			t.Errorf("%s: kind %d and return to %#x, want %d and %#x", test.name, exit.Kind, pc, test.kind, test.pc)
		}
	}
}

func TestAPrologueMayBranchFar(t *testing.T) {
	const farBranch = "f6433501 740d 49ba0000000000000000 41ffe2"
	for rest, want := range map[string]ExitKind{"55 4889e5": Frameless, "488be5 5d c3": Framed} {
		if exit := FindExit(codeOf(bytesOf(t, farBranch+rest)), 0, PrologueOrEpilogue); exit.Kind != want {
			t.Errorf("ahead of %s the kind is %d, want %d", rest, exit.Kind, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	const plt = "7708 8000 3f 1a 3b 2a 33 24 22" // rsp + 8 + (((rip & 15) >= 11) << 3)
	for _, test := range []struct {
		expression string
		pc, want   uint64
	}{
		{plt, 0x1006, stackBase + 8},
		{plt, 0x100b, stackBase + 16},
		{"7708 06 2308", 0, 0x508},             // OpenSSL: *(rsp + 8) + 8
		{"7700 7700 06 38 1e 22 06", 0, 0x500}, // *(rsp + 8 * *rsp)
		{"31 280100 35 36", 0, 6},
	} {
		c := cursorOn(1, 0x500)
		c.Regs[PC] = test.pc
		if got, outcome := evaluate(bytesOf(t, test.expression), c, 0); outcome != Stepped || got != test.want {
			t.Errorf("%s: %#x with outcome %d, want %#x", test.expression, got, outcome, test.want)
		}
	}
	if _, outcome := evaluate(bytesOf(t, "2ffdff"), cursorOn(), 0); outcome != Broken {
		t.Error("an endless expression gave a value")
	}
}

func TestRecoverFramePointerSkipsStaleFrames(t *testing.T) {
	const returnAddress = 0x4242
	c := cursorOn(stackBase+16, returnAddress, 0, stackBase+40, returnAddress, 0, 0)
	prologue := bytesOf(t, "55 4889e5 53 4883ec10 e800000000")
	if !c.RecoverFramePointer(codeOf(prologue), 0, func(pc uint64) bool { return pc == returnAddress }) || c.Regs[FP] != stackBase+24 {
		t.Errorf("frame pointer %#x, want %#x", c.Regs[FP], stackBase+24)
	}
}

func FuzzCode(f *testing.F) {
	f.Add(bytesOf(f, "415a 488d24cc 7402 4152 c5f877 c3"))
	f.Fuzz(func(t *testing.T, code []byte) {
		if in := decode(code); in.size > len(code) || in.size == 0 && in.effect != stops {
			t.Fatalf("%+v from %d bytes", in, len(code))
		}
		c := cursorOn(1, 2, 3)
		FindExit(codeOf(code), 0, AnyPath).ReturnAddress(c)
		Successors(codeOf(code), 0, func(uint64, bool) bool { return true })
		c.RecoverFramePointer(codeOf(code), 0, func(uint64) bool { return true })
		InferRules(codeOf(code), 0, false)
		evaluate(code, c, 0)
	})
}

func FuzzTable(f *testing.F) {
	// A header, one common entry, and one function at 0x1000 that pushes the frame pointer.
	table := bytesOf(f, "00000000 011b033b 00000000 01000000 fc0f0000 2c000000"+
		"14000000 00000000 017a5200 01781001 1b0c0708 90010000"+
		"14000000 1c000000 c80f0000 10000000 00410e10 86020000")
	rule, start, ok := NewTable(fileOf(table), 4).Find(0x1001)
	if c := cursorOn(0x7100, 0x4242); !ok || start != 0x1000 || rule.Step(c) != Stepped || c.Regs[PC] != 0x4242 || c.Regs[FP] != 0x7100 {
		f.Fatalf("the seed does not unwind: %+v", rule)
	}
	f.Add(table)
	f.Fuzz(func(_ *testing.T, data []byte) {
		table := NewTable(fileOf(data), 4)
		table.LargestGap(0, 1<<40)
		if rule, _, ok := table.Find(0x1001); ok {
			rule.Step(cursorOn(1, 2, 3))
		}
	})
}

func TestInferredRulesSurviveSwitchesAndCallsThatNeverReturn(t *testing.T) {
	const leave = "4883c408 5b 5d c3" // add rsp, 8; pop rbx; pop rbp; ret
	for name, code := range map[string]string{
		"a switch":                  "ffe1" + leave,
		"a call that never returns": "740e e800000000 4883ec08 4883c408 c3" + leave,
	} {
		rules := InferRules(codeOf(bytesOf(t, code)), 0, true)
		c := cursorOn(1, 2, 0x7100, 0x4242)
		if len(rules) == 0 || rules[0].Step(c) != Stepped || c.Regs[PC] != 0x4242 || c.Regs[FP] != 0x7100 || c.Regs[RBX] != 2 {
			t.Errorf("%s: of %d rules, the first leads to %#x", name, len(rules), c.Regs[PC])
		}
	}
}
