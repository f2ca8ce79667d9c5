package profile

import "math/bits"

// stackIndex is an open-addressed set of stack ids. Stacks outnumber all other
// rows, and it takes a quarter of the memory of a map because the keys stay in the table.
// It leaves out each stack that directly follows its parent there, as most do.
type stackIndex struct {
	slots        []StackID
	shift, count int
}

func (x *stackIndex) intern(table *[]Stack, s Stack) StackID {
	// The last row has no children yet.
	next := s.Parent + 1
	if int(next) == len(*table) {
		*table = append(*table, s)
	}
	if next != 0 && int(next) < len(*table) && (*table)[next] == s {
		return next
	}
	x.reserve(*table, 1)
	slot := x.find(*table, s)
	if *slot == 0 {
		*slot = StackID(len(*table))
		*table = append(*table, s)
		x.count++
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

// reserve makes room for n more entries.
func (x *stackIndex) reserve(table []Stack, n int) {
	if 2*(x.count+n) < len(x.slots) {
		return
	}
	// The table may have rows that were added without the index.
	x.count = 0
	for id := 1; id < len(table); id++ {
		if int(table[id].Parent) != id-1 {
			x.count++
		}
	}
	size := max(8, bits.Len(uint(x.count+max(n, x.count)))+1)
	x.slots, x.shift = make([]StackID, 1<<size), 64-size
	for id := 1; id < len(table); id++ {
		if int(table[id].Parent) != id-1 {
			*x.find(table, table[id]) = StackID(id)
		}
	}
}
