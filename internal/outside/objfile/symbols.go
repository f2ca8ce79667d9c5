package objfile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strings"
)

// Symbol is a function or a variable.
type Symbol struct {
	Address, Size uint64
}

// NamedSymbol is a symbol with its name as the linker knows it.
type NamedSymbol struct {
	Symbol
	Name string
}

const (
	symbolSize = 24
	bucketBits = 10
	// maxCodeSpan bounds the index against absurd addresses.
	maxCodeSpan = 1 << 32
)

type symbolTable struct {
	entries, names []byte

	// The index groups functions by the kilobyte in which they start. Unlike a
	// sorted list it is built in linear time.
	base    uint64
	buckets []uint32 // where each bucket starts in members
	members []uint32 // offsets into entries
}

func (t *symbolTable) at(entry uint32) Symbol {
	return Symbol{Address: le.Uint64(t.entries[entry+8:]), Size: le.Uint64(t.entries[entry+16:])}
}

// nameOnward returns the string table from a symbol's name to the table's end.
func (t *symbolTable) nameOnward(entry uint32) []byte {
	return t.names[min(int(le.Uint32(t.entries[entry:])), len(t.names)):]
}

func (t *symbolTable) name(entry uint32) string {
	name, _, _ := bytes.Cut(t.nameOnward(entry), []byte{0})
	return string(name)
}

func (t *symbolTable) defined() iter.Seq2[uint32, elf.SymType] {
	return func(yield func(uint32, elf.SymType) bool) {
		for entry := 0; entry+symbolSize <= min(len(t.entries), 1<<31); entry += symbolSize {
			if le.Uint16(t.entries[entry+6:]) != 0 && !yield(uint32(entry), elf.ST_TYPE(t.entries[entry+4])) {
				return
			}
		}
	}
}

// Symbols yields the functions, variables and labels whose names start with one of the prefixes,
// each with the first such prefix. One that ends in a zero byte is a whole name.
func (f *File) Symbols(prefixes ...string) iter.Seq2[string, NamedSymbol] {
	t := &f.symbols
	// Few names share the last byte that all prefixes have, which spares comparing most of a hundred thousand.
	telling := len(slices.MinFunc(prefixes, func(a, b string) int { return len(a) - len(b) })) - 1
	var candidates [256][]string
	for _, prefix := range prefixes {
		candidates[prefix[telling]] = append(candidates[prefix[telling]], prefix)
	}
	match := func(entry uint32) string {
		if name := t.nameOnward(entry); len(name) > telling {
			for _, prefix := range candidates[name[telling]] {
				if len(name) >= len(prefix) && string(name[:len(prefix)]) == prefix {
					return prefix
				}
			}
		}
		return ""
	}
	query := fmt.Sprintf("symbols-%08x", crc32.ChecksumIEEE([]byte(strings.Join(prefixes, " "))))
	entries := f.remembered(query, t.areEntries, func() (found []uint32) {
		for entry, kind := range t.defined() {
			if kind <= elf.STT_FUNC && match(entry) != "" {
				found = append(found, entry)
			}
		}
		return found
	})
	return func(yield func(string, NamedSymbol) bool) {
		for _, entry := range entries {
			f.useSymbol(entry)
			if !yield(match(entry), NamedSymbol{Symbol: t.at(entry), Name: t.name(entry)}) {
				return
			}
		}
	}
}

func (f *File) index() {
	t := &f.symbols
	var end uint64
	t.base = ^uint64(0)
	for _, s := range f.segments {
		if s.Flags&elf.PF_X != 0 {
			t.base, end = min(t.base, s.Vaddr), max(end, s.Vaddr+s.Filesz)
		}
	}
	var span uint64
	if end > t.base {
		span = min(end-t.base, maxCodeSpan)
	}
	functions := func(visit func(entry uint32, bucket uint64)) {
		for entry, kind := range t.defined() {
			if offset := t.at(entry).Address - t.base; kind == elf.STT_FUNC && offset < span {
				visit(entry, offset>>bucketBits)
			}
		}
	}
	count := int(span>>bucketBits + 2)
	sound := func(index []uint32) bool {
		return len(index) >= count && slices.IsSorted(index[:count]) && int(index[count-1]) == len(index)-count && t.areEntries(index[count:])
	}
	index := f.remembered("index", sound, func() []uint32 {
		index := make([]uint32, count, count+len(t.entries)/symbolSize)
		functions(func(_ uint32, bucket uint64) { index[bucket]++ })
		for i := 1; i < count; i++ {
			index[i] += index[i-1]
		}
		index = index[:count+int(index[count-1])]
		functions(func(entry uint32, bucket uint64) {
			index[bucket]--
			index[count+int(index[bucket])] = entry
		})
		return index
	})
	t.buckets, t.members = index[:count], index[count:]
}

// Function is a function's symbol, whose name is read on demand.
type Function struct {
	Symbol
	entry uint32
}

// FunctionAt returns the function that covers an address.
func (f *File) FunctionAt(address uint64) (Function, bool) {
	t := &f.symbols
	if t.buckets == nil {
		f.index()
	}
	bucket := (address - t.base) >> bucketBits
	if bucket >= uint64(len(t.buckets)-1) {
		return Function{}, false
	}
	// Members are in reverse table order, so of several aliases the global one wins.
	var best Function
	found := false
	for end := t.buckets[bucket+1]; end > 0 && !found; bucket-- {
		for _, entry := range t.members[t.buckets[bucket]:end] {
			if s := t.at(entry); s.Address <= address && s.Size > 0 && (!found || s.Address > best.Address) {
				best, found = Function{Symbol: s, entry: entry}, true
			}
		}
		end = t.buckets[bucket]
	}
	if found {
		f.useSymbol(best.entry)
	}
	return best, found && address-best.Address < best.Size
}

// Name returns a function's name as the linker knows it.
func (f *File) Name(fn Function) string { return f.symbols.name(fn.entry) }
