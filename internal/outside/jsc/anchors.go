package jsc

import (
	"bytes"
	"sort"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// anchors are the instructions of optimized code whose origin is known, and those that lead from one to another. They are in order.
type anchors []anchor

type anchor struct {
	// Address is where the instruction ends.
	tables.Place
	kind anchorKind
	// target is where a jump leads.
	target uint64
}

type anchorKind uint8

const (
	// saves stores the index of an origin in the frame, ahead of a call.
	saves anchorKind = iota
	// checks branches to an exit.
	checks
	// invalidates is no instruction, but a place that the engine may overwrite with a jump to an exit. Loops start with one.
	invalidates
	// The others have no origin.
	jumps
	loops
	ends
)

// saveIndex is how mov dword [rbp+36], INDEX starts.
const saveIndex = "\xc7\x45\x24"

func (m memory) readAnchors(c *code, l *codeLayout) (found anchors) {
	exits := m.exits(c, &l.Exits)
	points := m.invalidations(c, l.Invalidations, exits)
	rest := m.table(c.Start, c.End-c.Start, 1)
	for at := c.Start; len(rest) > 0; {
		for ; len(points) > 0 && points[0].Address <= at; points = points[1:] {
			found = append(found, anchor{Place: tables.Place{Address: at, Origin: points[0].Origin}, kind: invalidates})
		}
		size, flow, distance := unwind.Measure(rest)
		instruction := rest[:min(size, len(rest))]
		at, rest = at+uint64(len(instruction)), rest[len(instruction):]
		a, known := anchor{Place: tables.Place{Address: at}, target: at + uint64(distance)}, true
		switch {
		case flow == unwind.Ends:
			a.kind = ends
		case flow != unwind.Continues:
			if a.Origin, known = exitAt(exits, a.target); known {
				a.kind = checks
			} else if known = flow == unwind.Jumps || distance < 0 && c.holds(a.target); flow == unwind.Jumps {
				a.kind = jumps
			} else {
				a.kind = loops
			}
		case size == len(saveIndex)+4 && len(instruction) == size && string(instruction[:len(saveIndex)]) == saveIndex:
			a.kind = saves
			a.Origin, known = m.savedOrigin(c, l, le.Uint32(instruction[len(saveIndex):]))
		default:
			known = false
		}
		if known {
			found = append(found, a)
		}
	}
	return found
}

// after returns the first anchor that has not run yet at pc.
func (all anchors) after(pc uint64) int {
	return sort.Search(len(all), func(i int) bool { return all[i].Address > pc })
}

// estimate takes the next anchor on the way from pc, since code works towards a check or a call.
// Where a loop or the function ends first, or a check is far off, it takes the last one before.
func (all anchors) estimate(pc uint64) (tables.Origin, bool) {
	first := all.after(pc)
	next, last := all.ahead(first, pc), all.behind(first)
	switch {
	case last != nil && last.kind == invalidates && last.Bytecode == 0 && (next == nil || next.Inlined != last.Inlined):
		// This is the body of a function that has no other anchor.
		return tables.Origin{Inlined: last.Inlined, Bytecode: 1}, true
	case last != nil && next == nil:
		return last.Origin, true
	case next == nil:
		return tables.Origin{}, false
	case next.kind == invalidates:
		// It follows what may have had an effect, and its exit resumes after that.
		return tables.Origin{Inlined: next.Inlined, Bytecode: next.Bytecode - 1}, true
	case last != nil && last.kind != saves && last.Bytecode != 0 && next.kind == checks && next.Address > pc+2*(pc-last.Address):
		return last.Origin, true
	}
	return next.Origin, true
}

// ahead follows the code from pc, whose next anchor is first, to one that has an origin. It is nil if a loop or the function ends first.
func (all anchors) ahead(first int, pc uint64) *anchor {
	const farthest, shortestSlowPath = 16, 32
	for i, n := first, 0; i < len(all) && n < farthest; n++ {
		switch a := &all[i]; {
		case a.kind == saves, a.kind == checks, a.kind == invalidates && a.Bytecode > 0 && a.Address > pc:
			return a
		case a.kind == jumps:
			i = all.after(a.target)
		case a.kind == loops && a.target > pc:
			i++
		case a.kind == loops && i+1 < len(all) && all[i+1].kind == saves && all[i+1].Address-a.Address < shortestSlowPath:
			// That is no loop, but a slow path that branches back if it need not make its call.
			i++
		default:
			return nil
		}
	}
	return nil
}

// behind returns the last anchor with an origin that precedes first, or nil.
func (all anchors) behind(first int) *anchor {
	for i := first - 1; i >= 0; i-- {
		if all[i].kind <= invalidates {
			return &all[i]
		}
	}
	return nil
}

// justSaved reports whether the code ahead of a call at pc saves an index.
func (m memory) justSaved(pc uint64, index uint32) bool {
	var code [96]byte
	m.ReadAt(code[:], pc-uint64(len(code)))
	return bytes.Contains(code[:], le.AppendUint32([]byte(saveIndex), index))
}
