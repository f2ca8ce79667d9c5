// Package suspended finds what is suspended in a V8 heap: async functions, or other objects that are made young.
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

// Finder keeps the objects of one isolate that are wanted.
type Finder struct {
	isolate *spaces.Isolate
	wanted  func(*spaces.Object) bool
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
	objects []heap.Value
}

// New returns a finder that has searched nothing yet.
func New(isolate *spaces.Isolate, wanted func(*spaces.Object) bool) *Finder {
	return &Finder{isolate: isolate, wanted: wanted}
}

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
	// The objects are made young, so only a collection brings any to the old space.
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
		f.old[p.Start] = page{Page: p, objects: f.search(nil, p)}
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
			known.objects = f.search(known.objects, p)
		}
	}
	return err == nil
}

func (f *Finder) search(objects []heap.Value, p spaces.Page) []heap.Value {
	f.walker.Walk([]spaces.Page{p}, func(o *spaces.Object) bool {
		if f.wanted(o) {
			objects = append(objects, o.Value())
		}
		return true
	})
	return objects
}

// Generators wants the async generators and the async functions, but not most of those that have ended. They look
// like those that run, so only their promises tell, and V8 makes each just ahead of its function.
func Generators(types *spaces.Types) func(*spaces.Object) bool {
	var settled heap.Value
	return func(o *spaces.Object) bool {
		if o.Type == types.Promise {
			settled = 0
			if promises.IsSettled(field(o, promises.PromiseFlags)) {
				settled = o.Value()
			}
		}
		if o.Type != types.AsyncFunction {
			return o.Type == types.AsyncGenerator
		}
		ended := field(o, promises.GeneratorResult) == settled
		settled = 0
		return !ended
	}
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
			for _, o := range slices.Backward(p.objects) {
				if !yield(o) {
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

// Drop forgets the objects that have ended. That is for good, so the thread may be running.
func (f *Finder) Drop(ended func(o heap.Value) bool) {
	over := map[heap.Value]bool{}
	for o := range f.All() {
		if ended(o) {
			over[o] = true
		}
	}
	if len(over) == 0 || f.isolate.Collections() != f.counts {
		return
	}
	drop := func(p page) page {
		p.objects = slices.DeleteFunc(p.objects, func(o heap.Value) bool { return over[o] })
		return p
	}
	for n, p := range f.young {
		f.young[n] = drop(p)
	}
	for start, p := range f.old {
		f.old[start] = drop(p)
	}
}
