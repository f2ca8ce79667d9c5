package jsc

import (
	"sort"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
)

// exits returns the OSR exits of optimized code in the order of their addresses, or nil if any is not in that code.
func (m memory) exits(c *code, l *exitsLayout) (exits []tables.Place) {
	list := m.pointer(c.address, l.List)
	switch {
	case l.List == 0:
	case l.Stride == 0:
		stream := tables.Exits{Bytes: m.table(list+4, m.number(list, 0), 1), Top: c.tier == topTier, Base: c.Start}
		if !stream.Top {
			stream.Base = m.field(c.address, l.Row)
		}
		exits = stream.Decode()
	case c.tier == topTier:
		exits = m.exitRecords(list, m.number(c.address, l.List+12), l)
	default:
		exits = m.exitRecords(list+8, m.number(list, 0), l)
	}
	for _, exit := range exits {
		if exit.Address < c.Start || exit.Address > c.End {
			return nil
		}
	}
	sortPlaces(exits)
	return exits
}

// exitRecords reads the form that came before the stream.
func (m memory) exitRecords(first, count uint64, l *exitsLayout) (exits []tables.Place) {
	const checkedOrigin = 16
	if l.Stride < max(l.Address, checkedOrigin)+8 {
		return nil
	}
	for records := m.table(first, count, l.Stride); len(records) > 0; records = records[l.Stride:] {
		if origin, ok := m.origin(le.Uint64(records[checkedOrigin:])); ok {
			// It points to the end of a jump, which is where the next exit starts.
			exits = append(exits, tables.Place{Address: le.Uint64(records[l.Address:]) - 1, Origin: origin})
		}
	}
	return exits
}

// exitAt returns the origin of the exit that a branch leads to. Some undo an operation first.
func exitAt(exits []tables.Place, address uint64) (tables.Origin, bool) {
	const longestUndoing = 16
	i := sort.Search(len(exits), func(i int) bool { return exits[i].Address >= address })
	if i == len(exits) || exits[i].Address-address > longestUndoing {
		return tables.Origin{}, false
	}
	return exits[i].Origin, true
}

// invalidations reads the JumpReplacements, which are pairs of a place in the code and an exit.
func (m memory) invalidations(c *code, offset uint64, exits []tables.Place) (points []tables.Place) {
	list := m.pointer(c.address, offset)
	for pairs := m.table(list+8, m.number(list, 0), 16); len(pairs) > 0; pairs = pairs[16:] {
		origin, ok := exitAt(exits, le.Uint64(pairs[8:]))
		if !ok || !c.holds(le.Uint64(pairs)) {
			return nil
		}
		points = append(points, tables.Place{Address: le.Uint64(pairs), Origin: origin})
	}
	sortPlaces(points)
	return points
}
