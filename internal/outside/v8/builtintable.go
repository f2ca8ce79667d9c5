package v8

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/stripped"
	"github.com/jsprof/jsprof/internal/text/v8names"
)

// builtinTable stands in for the built-ins' symbols. It is V8's own list of them, by address.
type builtinTable []tabledBuiltin

type tabledBuiltin struct {
	start, size uint64
	// name is the address of a C string.
	name uint64
	id   int32
}

// readBuiltinTable takes the pointers to the names from the process, which shows that the layout is this binary's.
func readBuiltinTable(facts calibrate.Facts, file *objfile.File, host engine.Host) (builtinTable, error) {
	const most, largestRecord = 1 << 13, 64
	fact := func(name string) uint64 { return uint64(uint32(facts[name])) }
	count, nameSize, placeSize := min(fact("builtinCount"), most), min(fact("builtinNameSize"), largestRecord), fact("builtinPlaceSize")
	names := make([]byte, count*nameSize+8)
	host.ReadAt(names, host.Bias+fact("builtinNames"))
	bias := host.Bias
	// A process that has only just begun has yet to relocate them.
	if last := (max(count, 1) - 1) * nameSize; le.Uint64(names[last:]) < max(bias, 1) {
		bias = 0
		unrelocated(file, fact("builtinNames"), names)
	}
	table := make(builtinTable, count)
	for n := range count {
		place := fact("builtinPlaces") + n*placeSize
		table[n] = tabledBuiltin{
			start: fact("builtinsStart") + uint64(file.Int32(place)), size: uint64(file.Int32(place + 4)), name: le.Uint64(names[n*nameSize:]) - bias,
			id: int32(n),
		}
	}
	if count == 0 || !file.Holds(table[0].name, []byte(calibrate.FirstBuiltin+"\x00")) {
		return nil, errors.New("the process does not have its built-ins where the layout says")
	}
	slices.SortFunc(table, func(a, b tabledBuiltin) int { return cmp.Compare(a.start, b.start) })
	return table, nil
}

// unrelocated fills data with the file's own, in which pointers are the file's addresses. A linker may have left those to a sorted list of relocations.
func unrelocated(file *objfile.File, address uint64, data []byte) {
	const relative, entrySize = 8, 24
	copy(data, file.Bytes(address, uint64(len(data))))
	at := file.First(string(le.AppendUint64(le.AppendUint64(nil, address), relative)))
	for entries := file.Bytes(at, entrySize*uint64(len(data))/8); at != 0 && len(entries) >= entrySize; entries = entries[entrySize:] {
		if offset := le.Uint64(entries) - address; offset < uint64(len(data)) {
			copy(data[offset:], entries[16:entrySize])
		}
	}
}

func (t builtinTable) bounds() (start, end uint64) {
	if len(t) == 0 {
		return 0, 0
	}
	return t[0].start, t[len(t)-1].start + t[len(t)-1].size
}

// builtinAt returns where the built-in at an address starts, or zero if nothing tells, and a way to get its name.
func (b *Binary) builtinAt(address uint64) (start uint64, name func() string) {
	if symbol, named := b.file.FunctionAt(address); named {
		return symbol.Address, func() string { return strings.TrimPrefix(b.file.Name(symbol), "Builtins_") }
	}
	if b.calibration == nil {
		return 0, nil
	}
	t := b.calibration.table
	n := sort.Search(len(t), func(n int) bool { return t[n].start > address }) - 1
	if n < 0 {
		return 0, nil
	}
	return t[n].start, func() string {
		text, _ := b.file.CString(t[n].name)
		return cmp.Or(text, unnamedBuiltin)
	}
}

// fullName returns "JSON.parse" for the shared function of a built-in that calls itself "parse". It has the built-in's number in a data field.
func (c *catalog) fullName(shared heap.Value, own string) string {
	if c.calibration == nil {
		return own
	}
	data := []heap.Value{c.Field(shared, c.sharedData), c.Field(shared, c.sharedUntrusted)}
	for _, b := range c.calibration.table {
		if slices.Contains(data, heap.Value(b.id)<<32) {
			name, _ := c.file.CString(b.name)
			if full, ok := v8names.FullName(name); ok && strings.HasSuffix(full, "."+own) {
				return full
			}
		}
	}
	return own
}

// DescribeNative implements [engine.Framed]. Deno and Chromium have no call-frame tables, but keep frame pointers.
func (b *Binary) DescribeNative(pc uint64, interrupted bool, function engine.FunctionAt) (*site.Site, unwind.Exit) {
	if !b.isEmbedded() {
		return nil, unwind.Exit{}
	}
	return stripped.Frames{}.Describe(b.file, pc, interrupted, function)
}
