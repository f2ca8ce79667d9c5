package v8

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func inspect(t testing.TB, path string, edit func(*objfile.File)) (*Binary, error) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := objfile.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	if edit != nil {
		edit(file)
	}
	return Inspect(file, unwind.NewTable(file.Bytes, file.FrameHeader))
}

func TestEveryVersionHasWhatIsOptional(t *testing.T) {
	for _, major := range testenv.NodeMajors {
		b, err := inspect(t, testenv.StaticNode(t, major), nil)
		if err != nil {
			t.Fatal(err)
		}
		if b.collections == 0 || b.wasmState == 0 || b.DeoptEntry == 0 || len(b.bytecodeSizes) == 0 || b.deoptReasons.Size == 0 || b.bailoutReasons.Size == 0 {
			t.Errorf("Node.js %s lacks something: %+v", major, b)
		}
		if _, debug := scanSymbols(b.file); layouts[versionByConstants(debug)] != b.layout {
			t.Errorf("stripped, Node.js %s would be taken for %v", major, versionByConstants(debug))
		}
	}
}

func TestUnknownVersionIsRefused(t *testing.T) {
	_, err := inspect(t, testenv.StaticNode(t, "22"), func(file *objfile.File) {
		symbols, _ := scanSymbols(file)
		file.Bytes(symbols[minorSymbol].Address)[0] = 9
	})
	if _, ok := errors.AsType[*UnsupportedError](err); !ok || !strings.Contains(err.Error(), "V8 12.9") {
		t.Errorf("error %v", err)
	}
}

// heap is a process's memory, with objects put there by hand.
type heap struct {
	data []byte
	meta object
}

const heapSize = 1 << 16

func (h *heap) ReadAt(p []byte, at uint64) int {
	return copy(p, h.data[:heapSize][min(at, heapSize):])
}

func newHeap() *heap {
	h := &heap{data: make([]byte, 64, heapSize)}
	h.meta = h.add(object(len(h.data) + 1))
	return h
}

func (h *heap) add(words ...object) object {
	o := object(len(h.data) + 1)
	for _, word := range words {
		h.data = le.AppendUint64(h.data, uint64(word))
	}
	return o
}

func (h *heap) object(instanceType uint64, fields ...object) object {
	return h.add(append([]object{h.add(h.meta, object(instanceType)<<32)}, fields...)...)
}

func (h *heap) flat(text string) object {
	o := h.object(sequentialString|oneByte, object(len(text))<<32)
	h.data = append(append(h.data, text...), make([]byte, -len(text)&7)...)
	return o
}

// shaped builds a string out of concatenations, slices and forwarders.
func (h *heap) shaped(t *rapid.T, text string, depth int) object {
	size := object(len(text)) << 32
	switch rapid.IntRange(0, min(depth, 1)*4).Draw(t, "shape") {
	case 1:
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		return h.object(consString|oneByte, size, h.shaped(t, text[:cut], depth-1), h.shaped(t, text[cut:], depth-1))
	case 2:
		return h.object(slicedString|oneByte, size, h.shaped(t, "<<"+text+">", depth-1), 2<<32)
	case 3:
		return h.object(thinString|oneByte, size, h.shaped(t, text, depth-1))
	case 4:
		return h.add(h.flat(text) - 1)
	}
	return h.flat(text)
}

func isolateOn(b *Binary, memory proc.Memory) *Isolate {
	cache := &proc.Cache{}
	cache.Reset(memory)
	return NewIsolate(&Process{
		Binary: b, Memory: cache, Labels: site.NewLabels(),
		FindBuiltins: func(uint64) bool { return false },
		Now:          func() time.Duration { return 0 }, IsCode: func(address uint64, _ bool) bool { return address < heapSize },
	}, 0)
}

func TestStringsOfEveryShape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, text := newHeap(), rapid.StringMatching("[a-z]{0,40}").Draw(t, "text")
		o := h.shaped(t, text, 5)
		if got := isolateOn(&Binary{}, h).name(o); got != text {
			t.Fatalf("read %q", got)
		}
	})
	h := newHeap()
	loop := h.object(thinString|oneByte, 5<<32, 0)
	le.PutUint64(h.data[loop.address()+stringFirst:], uint64(loop))
	if _, ok := isolateOn(&Binary{}, h).text(loop, maxName); ok {
		t.Error("read a string that contains itself")
	}
}

func TestPositionTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := positionTable{flagged: rapid.Bool().Draw(t, "flagged")}
		offset, last := int64(-1), position(0)
		want := map[int64]position{}
		for range rapid.IntRange(1, 20).Draw(t, "entries") {
			step := rapid.Int64Range(1, 300).Draw(t, "step")
			p := newPosition(rapid.Int32Range(0, 1<<24).Draw(t, "offset"), rapid.Int32Range(-1, 9).Draw(t, "inlining"))
			switch {
			case table.flagged:
				table.data = binary.AppendUvarint(table.data, uint64(step<<2|1))
			case rapid.Bool().Draw(t, "statement"):
				table.data = binary.AppendVarint(table.data, step)
			default:
				table.data = binary.AppendVarint(table.data, -step-1)
			}
			table.data = binary.AppendVarint(table.data, int64(p)-int64(last))
			want[offset+step-1], want[offset+step] = last, p
			offset, last = offset+step, p
		}
		for offset, p := range want {
			if got := table.at(offset); got != p {
				t.Fatalf("at %d: offset %d, want %d", offset, got.offset(), p.offset())
			}
		}
	})
}

func indexer(data []byte) func(int) int {
	return func(at int) int {
		if at < 0 || at >= len(data) {
			return -1
		}
		return int(data[at])
	}
}

func TestTranslationThatRepeatsAnEarlierOne(t *testing.T) {
	const literal, match = 38, byte(len(operandCounts))
	first := []byte{opBegin, 0, 2, 2, 1, 2 * 7, 0, 0, 0, literal, 0, 1, 2 * 3, 2 * 1, 0, 0}
	second := []byte{opBegin, byte(len(first)), 2, 2, match + 2, 1, 2*1 + 1, 2 * 4, 0, 0}
	next := indexer(append(first, second...))
	if got := translatedFrames(next, 0); !slices.Equal(got, []translatedFrame{{7, 0}, {3, 1}}) {
		t.Errorf("first: %v", got)
	}
	if got := translatedFrames(next, len(first)); !slices.Equal(got, []translatedFrame{{7, 0}, {-1, 4}}) {
		t.Errorf("second: %v", got)
	}
}

func FuzzEncodings(f *testing.F) {
	f.Add([]byte("\x04name\x01\x07\x01\x00\x04spin"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		positionTable{data: data}.at(100)
		baselineOffset(data, data, bytes.Repeat([]byte{2}, 30), 100)
		layouts[version{13, 6}].relocation.deoptExit(data, 100)
		translatedFrames(indexer(data), len(data)/2)
		readNameSection(map[uint32]string{}, data)
		readExports(map[uint32]string{}, data)
	})
}

// FuzzHeap walks frames over a heap that starts out sound, with bytes changed at random.
func FuzzHeap(f *testing.F) {
	b, err := inspect(f, testenv.StaticNode(f, "24"), nil)
	if err != nil {
		f.Fatal(err)
	}
	h, types := newHeap(), b.types
	script := h.object(types.script, h.flat("function f() {}"), h.flat("f.js"), 0, 0, 0, 0, 0, 7<<32, 0, 0, 0, 0, 0, 0, 0)
	scope := h.object(types.scopeInfo, 1<<12, 0, 0, 10<<32, 0, h.flat("f"), 0)
	array := h.object(types.bytecode, 8<<32, 0, h.object(types.trustedBytes, 2<<32, 0x3402), 0, 0, 0, 0, 0)
	shared := h.object(types.shared, array, 0, scope, 0, script, 0, 2<<32)
	closure := h.object(types.function, 0, 0, 0, shared)
	data := h.object(types.fixedArray, 12<<32, 0, 0, 0, h.object(types.fixedArray, 1<<32, shared), 0, 0, 0, shared, h.object(types.trustedBytes, 0), 0, 0, 0)
	const start = 0x2000
	code := h.object(types.code, data, h.object(types.trustedBytes, 0), 0, 0, start, object(b.baselineKind+1)<<32, 64)
	streamMap := h.add(h.meta, object(types.stream)<<32)
	h.data = h.data[:start-32]
	h.add(streamMap, code, 0, 0, 0x9090909090909090, 0x9090909090909090)

	walk := func(memory *heap) (sites []*site.Site) {
		i, w := isolateOn(b, memory), &Walk{}
		var stack []byte
		for _, word := range []object{0, 63 << 32, array, 0, closure, 1, 0, 0} {
			stack = le.AppendUint64(stack, uint64(word))
		}
		regs := unwind.Regs{unwind.SP: 0x8000, unwind.FP: 0x8030, unwind.PC: start + 4}
		regs[unwind.Arguments[0]], regs[unwind.Arguments[2]] = uint64(closure), start+4
		w.Reset(&regs, unwind.Stack{Base: 0x8000, Bytes: stack})
		i.Deopt(&regs)
		i.addInterpreted(w, false)
		i.StepGenerated(w)
		return w.Sites
	}
	sites := walk(h)
	if len(sites) != 2 || sites[0].Function().Name != "f" || sites[0].Frames[0].Offset != 12 || sites[1].Frames[0].Tier != profile.TierMid {
		f.Fatalf("the sound heap gives %d frames, first %+v", len(sites), sites[0].Frames)
	}
	f.Add([]byte{0, 1, 0xff})
	f.Fuzz(func(_ *testing.T, edits []byte) {
		changed := &heap{data: slices.Clone(h.data[:heapSize])}
		for ; len(edits) >= 3; edits = edits[3:] {
			changed.data[int(le.Uint16(edits))%int(streamMap+16)] = edits[2]
		}
		walk(changed)
	})
}
