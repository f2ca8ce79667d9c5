package jsprof

import (
	"errors"
	"sort"
	"strings"
	"unsafe"
)

// lineage is what lies between a text and the whole one that it descends from.
type lineage struct {
	wholeLength, steps, edits int
}

// next returns the lineage of one more version, unless that would make it too slow or too large to unpack.
func (l lineage) next(edits, length int) (_ lineage, ok bool) {
	const mostSteps, bytesPerEdit = 1024, 64
	l.steps, l.edits = l.steps+1, l.edits+edits
	return l, l.steps <= mostSteps && l.edits <= l.wholeLength/bytesPerEdit+4*mostSteps && length <= 2*l.wholeLength
}

// text is a text of a file that is being read: whole, or as edits of another.
type text struct {
	lineage
	length   int
	complete bool
	content  strings.Builder

	base     *text
	edits    []edit
	ends     []int // where what each edit makes ends
	unpacked string
}

// edited returns the text that edits make of t.
func (t *text) edited(edits []edit) (*text, error) {
	next := &text{complete: true, base: t, edits: edits, ends: make([]int, len(edits))}
	for i, e := range edits {
		if e.from < 0 || e.length < 0 || e.from > t.length-e.length {
			return nil, errors.New("a text takes a piece from beyond its base")
		}
		next.length += len(e.added) + e.length
		next.ends[i] = next.length
	}
	var ok bool
	if next.lineage, ok = t.next(len(edits), next.length); !ok {
		return nil, errors.New("a text is past the limit of how far it may be from a whole one")
	}
	return next, nil
}

// gap is a part of a text that is still to be filled, from a piece of some earlier text.
type gap struct {
	at, from, length int
}

// Unpack goes back through the versions and follows the parts that each takes from
// the one before, so that every byte is copied once, however many versions there are.
func (t *text) Unpack() string {
	if t.isWhole() {
		return t.whole()
	}
	out := make([]byte, t.length)
	gaps, next := []gap{{length: t.length}}, []gap(nil)
	for ; !t.isWhole(); t = t.base {
		for _, g := range gaps {
			next = t.fill(out, g, next)
		}
		gaps, next = next, gaps[:0]
	}
	for _, g := range gaps {
		copy(out[g.at:g.at+g.length], t.whole()[g.from:])
	}
	return unsafe.String(unsafe.SliceData(out), len(out))
}

func (t *text) isWhole() bool { return t.base == nil || t.unpacked != "" }

func (t *text) whole() string {
	if t.base == nil {
		return t.content.String()
	}
	return t.unpacked
}

// fill copies what the edits of t add to a gap, and appends the gaps that are left for its base.
func (t *text) fill(out []byte, g gap, left []gap) []gap {
	skip := func(n int) { g = gap{at: g.at + n, from: g.from + n, length: g.length - n} }
	for i := sort.SearchInts(t.ends, g.from+1); g.length > 0; i++ {
		e := &t.edits[i]
		taken := t.ends[i] - e.length // where its piece of the base starts
		if g.from < taken {
			skip(copy(out[g.at:g.at+g.length], e.added[len(e.added)-(taken-g.from):]))
		}
		if n := min(g.length, t.ends[i]-g.from); n > 0 {
			left = append(left, gap{at: g.at, from: e.from + g.from - taken, length: n})
			skip(n)
		}
	}
	return left
}
