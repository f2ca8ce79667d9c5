package unwind

import (
	"bytes"
	"sort"
)

// Code gives the instruction at an address, and perhaps more.
type Code func(address uint64) []byte

// File gives up to size bytes at an address of a binary.
type File func(address, size uint64) []byte

// Table looks up call-frame information through .eh_frame_hdr, parsing only what is asked for.
type Table struct {
	file   File
	header uint64
	// index is the address of count pairs of 32-bit offsets from header: a function's start and its entry.
	index   uint64
	count   int
	commons map[uint64]*common
}

// common is a CIE: what many functions' entries share.
type common struct {
	codeAlign    uint64
	dataAlign    int64
	returnColumn uint64
	encoding     byte
	augmented    bool
	signal       bool
	initial      row
}

// entry is an FDE: one function's instructions.
type entry struct {
	*common
	start, end uint64
	program    reader
}

// NewTable opens the table whose header is at an address. Without a usable header it is empty.
func NewTable(file File, header uint64) *Table {
	const version, sortedPairs, longestHeader = 1, 0x3b, 24
	t := &Table{file: file, header: header, commons: map[uint64]*common{}}
	r := reader{data: file(header, longestHeader), address: header}
	if head := r.take(4); header != 0 && head != nil && head[0] == version && head[3] == sortedPairs {
		r.pointer(head[1])
		count := min(r.pointer(head[2]), 1<<28)
		if whole := len(file(r.address+8*count-1, 1)) == 1; whole && !r.failed {
			t.index, t.count = r.address, int(count)
		}
	}
	return t
}

func (t *Table) offsetAt(i int) uint64 {
	offset := t.file(t.index+uint64(i), 4)
	if len(offset) < 4 {
		return 0
	}
	return t.header + uint64(int32(le.Uint32(offset)))
}

// record returns the content of the CIE or FDE at an address.
func (t *Table) record(address uint64) reader {
	length := reader{data: t.file(address, 4)}
	return reader{data: t.file(address+4, length.unsigned(4)), address: address + 4}
}

func (t *Table) entryAt(i int) (entry, bool) {
	r := t.record(t.offsetAt(8*i + 4))
	here := r.address
	address := here - r.unsigned(4)
	shared, known := t.commons[address]
	if !known {
		shared = t.parseCommon(address)
		t.commons[address] = shared
	}
	if shared == nil {
		return entry{}, false
	}
	start := r.pointer(shared.encoding)
	end := start + r.pointer(shared.encoding&0x0f)
	if shared.augmented {
		r.take(r.uleb())
	}
	return entry{shared, start, end, r}, !r.failed
}

func (t *Table) parseCommon(address uint64) *common {
	r := t.record(address)
	if r.unsigned(4) != 0 {
		return nil
	}
	version := r.byte()
	augmentation, _, _ := bytes.Cut(r.data, []byte{0})
	r.take(uint64(len(augmentation)) + 1)
	c := &common{codeAlign: r.uleb(), dataAlign: r.sleb()}
	if version == 1 {
		c.returnColumn = uint64(r.byte())
	} else {
		c.returnColumn = r.uleb()
	}
	if c.augmented = bytes.HasPrefix(augmentation, []byte("z")); c.augmented {
		data := reader{data: r.take(r.uleb())}
		for _, letter := range augmentation[1:] {
			switch letter {
			case 'R':
				c.encoding = data.byte()
			case 'P':
				data.pointer(data.byte())
			case 'L':
				data.byte()
			case 'S':
				c.signal = true
			}
		}
	}
	var initial row
	if r.failed || c.returnColumn >= regCount || !c.run(r, 0, ^uint64(0), &initial) {
		return nil
	}
	c.initial = initial
	return c
}

// Find returns the rule for an address, and where its function starts.
func (t *Table) Find(address uint64) (rule Rule, start uint64, ok bool) {
	i := sort.Search(t.count, func(i int) bool { return t.offsetAt(8*i) > address })
	if i == 0 {
		return Rule{}, 0, false
	}
	e, ok := t.entryAt(i - 1)
	if !ok || address < e.start || address >= e.end {
		return Rule{}, 0, false
	}
	state := e.initial
	if !e.run(e.program, e.start, address, &state) {
		return Rule{}, 0, false
	}
	return state.rule(e.common), e.start, true
}

// LargestGap returns the longest stretch between two functions within a range of addresses.
func (t *Table) LargestGap(from, to uint64) (start, end uint64) {
	for i := 1; i < t.count; i++ {
		previous, next := t.offsetAt(8*(i-1)), t.offsetAt(8*i)
		if previous < from || next > to || next-previous <= end-start {
			continue
		}
		if e, ok := t.entryAt(i - 1); ok && e.end < next && next-e.end > end-start {
			start, end = e.end, next
		}
	}
	return start, end
}
