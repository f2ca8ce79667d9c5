package objfile

import (
	"bytes"
	"debug/elf"
)

// exports is the table in which the dynamic linker looks names up.
type exports struct {
	symbolTable
	hash []byte
}

func (f *File) readExports(parsed *elf.File) {
	table, hash := parsed.SectionByType(elf.SHT_DYNSYM), parsed.SectionByType(elf.SHT_GNU_HASH)
	if table != nil && hash != nil && int(table.Link) < len(parsed.Sections) {
		names := parsed.Sections[table.Link]
		f.exports.entries, f.exports.names = f.slice(table.Offset, table.Size), f.slice(names.Offset, names.Size)
		f.exports.hash = f.slice(hash.Offset, hash.Size)
	}
}

// Exported looks a name up as the dynamic linker does, which touches only a few pages of the file.
func (f *File) Exported(name string) (Symbol, bool) {
	e := &f.exports
	word := func(index uint64) uint64 {
		if 4*index+4 > uint64(len(e.hash)) {
			return 0
		}
		return uint64(le.Uint32(e.hash[4*index:]))
	}
	buckets, firstHashed, bucketsAt := word(0), word(1), 4+2*word(2)
	if buckets == 0 {
		return Symbol{}, false
	}
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	end := uint64(min(len(e.entries), 1<<31)) / symbolSize
	for index := word(bucketsAt + uint64(hash)%buckets); index >= firstHashed && index < end; index++ {
		link, entry := word(bucketsAt+buckets+index-firstHashed), uint32(index*symbolSize)
		if link|1 == uint64(hash|1) && e.name(entry) == name {
			return e.at(entry), true
		}
		if link&1 != 0 {
			break
		}
	}
	return Symbol{}, false
}

// LinksName reports whether a name that the dynamic linker sees, of a symbol, a library or a version, starts with prefix.
func (f *File) LinksName(prefix string) bool {
	return bytes.Contains(f.exports.names, []byte("\x00"+prefix))
}
