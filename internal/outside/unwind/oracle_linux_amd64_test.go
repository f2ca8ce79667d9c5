package unwind

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/testenv"
)

func open(t *testing.T, path string) (*objfile.File, *Table) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	parsed, err := objfile.Map(file)
	if err != nil {
		t.Fatal(err)
	}
	return parsed, NewTable(parsed.Bytes, parsed.FrameHeader)
}

func outputOf(t *testing.T, args ...string) *bufio.Scanner {
	t.Helper()
	out, err := exec.Command(args[0], args[1:]...).Output()
	if len(out) == 0 {
		t.Fatalf("%q: %v", args, err)
	}
	return bufio.NewScanner(bytes.NewReader(out))
}

func TestRulesEqualThoseOfReadelf(t *testing.T) {
	registers := strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra")
	path := testenv.Tool(t, "conda/node24/lib/libcrypto.so.3")
	_, table := open(t, path)
	var columns []string
	var end uint64
	rows, expressions := 0, 0
	for lines := outputOf(t, "readelf", "--debug-dump=frames-interp", path); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		switch {
		case len(fields) == 0:
			end = 0
			continue
		case slices.Contains(fields, "FDE"):
			_, last, _ := strings.Cut(fields[len(fields)-1], "..")
			end, _ = strconv.ParseUint(last, 16, 64)
			continue
		case fields[0] == "LOC":
			columns = fields
			continue
		}
		address, _ := strconv.ParseUint(fields[0], 16, 64)
		if address >= end || len(fields) != len(columns) {
			continue
		}
		rule, _, ok := table.Find(address)
		got := map[string]string{"CFA": "exp"}
		if rows++; rule.base.how == inRegister {
			got["CFA"] = fmt.Sprintf("%s%+d", registers[rule.base.reg], rule.base.offset)
		} else {
			expressions++
		}
		for _, s := range rule.saved {
			got[registers[s.target]] = map[how]string{atOffset: fmt.Sprintf("c%+d", s.offset), atExpression: "exp"}[s.how]
		}
		for i, want := range fields {
			if i > 0 && (!ok || got[columns[i]] != want && (want != "u" || got[columns[i]] != "")) {
				t.Fatalf("at %#x: %v, want %q in %q", address, got, fields, columns)
			}
		}
	}
	if rows < 10000 || expressions == 0 {
		t.Errorf("compared %d rows, %d of them with expressions", rows, expressions)
	}
}

func TestInstructionSizesEqualThoseOfObjdump(t *testing.T) {
	path := testenv.StaticNode(t, "24")
	file, table := open(t, path)
	start, end := table.LargestGap(file.TextStart, file.TextEnd)
	for _, at := range []uint64{start + 0x2000, end - 0x10000} {
		if fn, _ := file.FunctionAt(at); !strings.HasPrefix(file.Name(fn), "Builtins_") {
			t.Fatalf("the largest gap, %#x to %#x, holds %s", start, end, file.Name(fn))
		}
	}
	compared := 0
	for lines := outputOf(t, "objdump", "-d", "--insn-width=16", fmt.Sprintf("--start-address=%#x", start), fmt.Sprintf("--stop-address=%#x", end), path); lines.Scan(); {
		fields := strings.Split(lines.Text(), "\t")
		// Jump tables lie among the code, and come out as invalid instructions.
		if len(fields) != 3 || strings.Contains(fields[2], "(bad)") || strings.HasPrefix(fields[2], "rex") || strings.HasPrefix(fields[2], ".byte") {
			continue
		}
		code := bytesOf(t, fields[1])
		if in := decode(append(code, make([]byte, 16)...)); in.size == len(code) {
			compared++
		} else if in.effect != stops {
			t.Errorf("%s: size %d", lines.Text(), in.size)
		}
	}
	if compared < 300000 {
		t.Errorf("only %d instructions agree", compared)
	}
}
