// Package suspended finds the async functions that are suspended in a V8 heap.
//
// Nothing links to all of them, so the heap is searched. Only the pages that have changed
// since the last search are read again, which keeps the last one, in a stop, short.
package suspended

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// Finder keeps the generators of one isolate that may be suspended.
type Finder struct {
	isolate *spaces.Isolate
	walker  *spaces.Walker
	// counts are the collections after which young and old were searched.
	counts spaces.Collections
	// old is by the start of each page.
	old map[uint64]page
	// oldWhole is set once all that those collections have put there was searched.
	oldWhole bool
	young    []page
}

type page struct {
	spaces.Page
	generators []heap.Value
}

// New returns a finder that has searched nothing yet.
func New(isolate *spaces.Isolate) *Finder { return &Finder{isolate: isolate} }

// Search catches up with the heap, and reports whether no collection got in its way. The thread may be running.
// A quick search gives up where it would have much of the old space to read.
func (f *Finder) Search(quick bool) bool {
	now := f.isolate.Collections()
	renew := f.old == nil || now.Major != f.counts.Major
	if now.Running || quick && renew {
		return false
	}
	if renew {
		f.walker, f.old = f.isolate.NewWalker(), map[uint64]page{}
	}
	// Generators are made young, so only a collection brings any to the old space.
	if renew || now != f.counts {
		f.counts, f.young, f.oldWhole = now, nil, false
	}
	f.oldWhole = f.oldWhole || f.searchOld(quick)
	return f.oldWhole && f.searchYoung() && f.isolate.Collections() == now
}

func (f *Finder) searchOld(quick bool) bool {
	const few = 16
	pages, err := f.isolate.Pages(spaces.Old)
	sound := err == nil && f.isolate.Collections() == f.counts
	pages = slices.DeleteFunc(pages, func(p spaces.Page) bool { return f.old[p.Start].Page == p })
	if quick && len(pages) > few {
		return false
	}
	for _, p := range pages {
		f.old[p.Start] = page{Page: p, generators: f.search(nil, p)}
	}
	return sound
}

// searchYoung goes on where it left off, since the young space only grows between two collections.
func (f *Finder) searchYoung() bool {
	pages, err := f.isolate.Pages(spaces.Young)
	for n, p := range pages {
		if n == len(f.young) || f.young[n].Start != p.Start {
			f.young = append(f.young[:n], page{Page: spaces.Page{Range: spaces.Range{Start: p.Start, End: p.Start}}})
		}
		if known := &f.young[n]; p.End > known.End {
			p.Start, known.End = known.End, p.End
			known.generators = f.search(known.generators, p)
		}
	}
	return err == nil
}

// search leaves out most of the async functions that have ended. They look like those that run, so only their
// promises tell, and V8 makes each just ahead of its function.
func (f *Finder) search(generators []heap.Value, p spaces.Page) []heap.Value {
	types := &f.isolate.Types
	var settled heap.Value
	f.walker.Walk([]spaces.Page{p}, func(o *spaces.Object) bool {
		switch {
		case o.Type == types.Promise && promises.IsSettled(field(o, promises.PromiseFlags)):
			settled = o.Value()
		case o.Type == types.AsyncGenerator, o.Type == types.AsyncFunction && field(o, promises.GeneratorResult) != settled:
			generators = append(generators, o.Value())
		}
		return true
	})
	return generators
}

func field(o *spaces.Object, offset uint64) heap.Value {
	if offset+8 > uint64(len(o.Bytes)) {
		return 0
	}
	return heap.Value(binary.LittleEndian.Uint64(o.Bytes[offset:]))
}

// All yields what has been found, the youngest first.
func (f *Finder) All() iter.Seq[heap.Value] {
	return func(yield func(heap.Value) bool) {
		all := func(p page) bool {
			for _, generator := range slices.Backward(p.generators) {
				if !yield(generator) {
					return false
				}
			}
			return true
		}
		for _, p := range slices.Backward(f.young) {
			if !all(p) {
				return
			}
		}
		for _, p := range f.old {
			if !all(p) {
				return
			}
		}
	}
}

// Drop forgets the generators that have ended. That is for good, so the thread may be running.
func (f *Finder) Drop(ended func(generator heap.Value) bool) {
	over := map[heap.Value]bool{}
	for generator := range f.All() {
		if ended(generator) {
			over[generator] = true
		}
	}
	if len(over) == 0 || f.isolate.Collections() != f.counts {
		return
	}
	drop := func(p page) page {
		p.generators = slices.DeleteFunc(p.generators, func(generator heap.Value) bool { return over[generator] })
		return p
	}
	for n, p := range f.young {
		f.young[n] = drop(p)
	}
	for start, p := range f.old {
		f.old[start] = drop(p)
	}
}
