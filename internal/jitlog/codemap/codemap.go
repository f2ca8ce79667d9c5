// Package codemap finds the code at an address, for engines that log their code.
//
// A JIT reuses addresses, so a map is right for one moment only: replay the log up
// to the time of a sample, then look the sample up.
package codemap

import "slices"

// leafSize bounds how many ranges one insertion shifts.
const leafSize = 128

// Range is the code in [Start, End).
type Range[C any] struct {
	Start, End uint64
	Code       C
}

// Map holds ranges that do not overlap. The zero value is empty.
type Map[C any] struct {
	// leaves are in address order, and none is empty.
	leaves [][]Range[C]
	// ends holds the End of each leaf's last range.
	ends []uint64
}

// seek returns the place of the first range that ends after address.
func (m *Map[C]) seek(address uint64) (leaf, index int) {
	leaf, exact := slices.BinarySearch(m.ends, address)
	if exact {
		leaf++
	}
	if leaf == len(m.leaves) {
		return leaf, 0
	}
	ranges := m.leaves[leaf]
	for high := len(ranges); index < high; {
		if middle := (index + high) / 2; ranges[middle].End <= address {
			index = middle + 1
		} else {
			high = middle
		}
	}
	return leaf, index
}

// Find returns the range that holds address.
func (m *Map[C]) Find(address uint64) (Range[C], bool) {
	leaf, index := m.seek(address)
	if leaf == len(m.leaves) || m.leaves[leaf][index].Start > address {
		return Range[C]{}, false
	}
	return m.leaves[leaf][index], true
}

// Add puts code at start. Engines do not log what they free, so whatever it
// overlaps is taken to be dead and is removed whole.
func (m *Map[C]) Add(start, size uint64, code C) {
	end := start + size
	if end <= start {
		return
	}
	m.Remove(start, end)
	added := Range[C]{start, end, code}
	if len(m.leaves) == 0 {
		m.leaves, m.ends = [][]Range[C]{{added}}, []uint64{end}
		return
	}
	leaf, index := m.seek(start)
	if leaf == len(m.leaves) {
		leaf--
		index, m.ends[leaf] = len(m.leaves[leaf]), end
	}
	ranges := slices.Insert(m.leaves[leaf], index, added)
	m.leaves[leaf] = ranges
	if half := len(ranges) / 2; len(ranges) > leafSize {
		m.leaves[leaf] = slices.Clone(ranges[half:])
		m.leaves = slices.Insert(m.leaves, leaf, ranges[:half])
		m.ends = slices.Insert(m.ends, leaf, ranges[half-1].End)
		clear(ranges[half:])
	}
}

// Remove drops every range that overlaps [start, end).
func (m *Map[C]) Remove(start, end uint64) {
	for {
		leaf, index := m.seek(start)
		if leaf == len(m.leaves) || m.leaves[leaf][index].Start >= end {
			return
		}
		ranges := slices.Delete(m.leaves[leaf], index, index+1)
		if len(ranges) == 0 {
			m.leaves, m.ends = slices.Delete(m.leaves, leaf, leaf+1), slices.Delete(m.ends, leaf, leaf+1)
		} else {
			m.leaves[leaf], m.ends[leaf] = ranges, ranges[len(ranges)-1].End
		}
	}
}

// Move puts the code that starts at from at to. The old place keeps its name until
// other code takes it, because a sample may be logged after a move that followed it.
func (m *Map[C]) Move(from, to uint64) {
	if moved, ok := m.Find(from); ok && moved.Start == from {
		m.Add(to, moved.End-moved.Start, moved.Code)
	} else {
		m.Remove(to, to+1)
	}
}
