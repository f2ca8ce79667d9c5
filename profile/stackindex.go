package profile

import "math/bits"

// stackIndex is an open-addressed set of stack ids. Stacks outnumber all other
// rows, and it takes a quarter of the memory of a map because the keys stay in the table.
type stackIndex struct {
	slots []StackID
	shift int
}

func (x *stackIndex) intern(table *[]Stack, s Stack) StackID {
	if 2*len(*table) >= len(x.slots) {
		x.rebuild(*table, 2*len(*table))
	}
	slot := x.find(*table, s)
	if *slot == 0 {
		*slot = StackID(len(*table))
		*table = append(*table, s)
	}
	return *slot
}

func (x *stackIndex) find(table []Stack, s Stack) *StackID {
	const goldenRatio = 0x9e3779b97f4a7c15
	hash := (uint64(s.Parent)<<32 | uint64(s.Frame)) * goldenRatio
	hash = (hash ^ hash>>32) * goldenRatio
	for i := int(hash >> x.shift); ; i = (i + 1) & (len(x.slots) - 1) {
		if id := x.slots[i]; id == 0 || table[id] == s {
			return &x.slots[i]
		}
	}
}

// rebuild indexes the table, with room for it to grow to the given number of rows.
func (x *stackIndex) rebuild(table []Stack, rows int) {
	size := max(8, bits.Len(uint(rows))+1)
	x.slots, x.shift = make([]StackID, 1<<size), 64-size
	for id := 1; id < len(table); id++ {
		*x.find(table, table[id]) = StackID(id)
	}
}
