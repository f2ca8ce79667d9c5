package v8

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/testenv"
)

func inspectFile(t testing.TB, path string, edit func(*objfile.File)) (*Binary, error) {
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
	return inspect(file, unwind.NewTable(file.Bytes, file.FrameHeader))
}

func TestEveryVersionHasWhatIsOptional(t *testing.T) {
	for _, major := range testenv.NodeMajors {
		b, err := inspectFile(t, testenv.StaticNode(t, major), nil)
		if err != nil {
			t.Fatal(err)
		}
		if b.collections == 0 || b.wasmState == 0 || b.deoptEntry == 0 || len(b.bytecodeSizes) == 0 || b.deoptReasons.Size == 0 || b.bailoutReasons.Size == 0 {
			t.Errorf("Node.js %s lacks something: %+v", major, b)
		}
		start, end := unwind.NewTable(b.file.Bytes, b.file.FrameHeader).LargestGap(b.file.TextStart, b.file.TextEnd)
		if b.builtinsStart < start || b.builtinsEnd > end || b.builtinsEnd-b.builtinsStart < (end-start)*9/10 {
			t.Errorf("Node.js %s has its built-ins from %#x to %#x, and stripped they would be sought from %#x to %#x", major, b.builtinsStart, b.builtinsEnd, start, end)
		}
		if _, debug := scanSymbols(b.file); layouts[versionByConstants(debug)] != b.layout {
			t.Errorf("stripped, Node.js %s would be taken for %v", major, versionByConstants(debug))
		}
	}
}

func TestUnknownVersionIsRefused(t *testing.T) {
	_, err := inspectFile(t, testenv.StaticNode(t, "22"), func(file *objfile.File) {
		symbols, _ := scanSymbols(file)
		file.Bytes(symbols[minorSymbol].Address, 1)[0] = 9
	})
	if _, ok := errors.AsType[*UnsupportedError](err); !ok || !strings.Contains(err.Error(), "V8 12.9") {
		t.Errorf("error %v", err)
	}
}
