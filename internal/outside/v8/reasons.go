package v8

import (
	"fmt"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
)

// stringTable is an array of C strings: the reasons for deoptimizing, or for not optimizing.
type stringTable struct {
	objfile.NamedSymbol
	file *objfile.File
	// relative is set if it has distances from its own start, in place of pointers.
	relative bool
	// addresses are those of the strings in the file.
	addresses []uint64
}

// load reads the table, unless that is done. Pointers are read from a process, where they have been relocated.
func (t *stringTable) load(file *objfile.File, p *engine.Process) {
	const largest = 1 << 16
	if t.addresses != nil || t.Size > largest {
		return
	}
	t.file = file
	if t.relative || strings.HasSuffix(t.Name, ".rel") {
		for at := uint64(0); at+4 <= t.Size; at += 4 {
			t.addresses = append(t.addresses, t.Address+uint64(file.Int32(t.Address+at)))
		}
		return
	}
	for pointers := p.Memory.Bytes(p.Bias+t.Address, int(t.Size)); len(pointers) >= 8; pointers = pointers[8:] {
		t.addresses = append(t.addresses, le.Uint64(pointers)-p.Bias)
	}
}

func (t *stringTable) entry(index uint64) string {
	if index < uint64(len(t.addresses)) {
		if text, ok := t.file.CString(t.addresses[index]); ok {
			return text
		}
	}
	return fmt.Sprintf("reason %d", index)
}
