package v8

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
	"github.com/jsprof/jsprof/profile"
)

// isolate is the V8 heap that one thread runs in.
//
// Code, bytecode and shared functions stay in place until a major collection, so what a catalog
// knows of an address holds until the heap's count of those changes. Samples are read a moment
// after they are taken, so for a moment after that the isolate is in doubt: a sample may be from
// either side of the collection. doubt.go has the rules for such samples.
type isolate struct {
	*Binary
	process *engine.Process
	// root is the value of the root register.
	root uint64
	// heapLayout is the binary's, with this isolate's cages and tables.
	heapLayout heap.Layout

	current *catalog
	// previous is the catalog from before the collection while in doubt. It can read nothing.
	previous *catalog
	state    collectionState
	// count is the heap's, and atRound what its count of all collections was when the last round began.
	count   counts
	atRound uint32
	round   uint64
	// youngReused is set if the young objects of this round's samples may have been written over. That takes two collections.
	youngReused bool
	// changedAt is when the count was first seen to have its value, and checkedAt when it was last read.
	changedAt, checkedAt time.Duration
	// gone is set while the count cannot be read.
	gone bool
	// undo withdraws what the current walk has learnt, should a collection have got in its way.
	undo []func()

	memory  heapMemory
	scripts scripts
	// twins is nil where bytecode has its own positions.
	twins    *twins
	realms   realms
	wasm     wasm.Library
	byName   map[string]*site.Site
	findings []engine.Finding
}

// counts are Heap::ms_count_ and the Heap::gc_count_ that follows it.
type counts struct{ major, all uint32 }

// collectionState places the samples that are being read among the major collections.
type collectionState uint8

const (
	// settled samples are from after the last collection.
	settled collectionState = iota
	// unwatched samples are from before the count was first read. No collection is known of.
	unwatched
	// afterOne says that one collection has begun since the isolate was settled.
	afterOne
	// inPause is afterOne, once a sample has shown the thread in that collection.
	inPause
	// afterSeveral says that more have.
	afterSeveral
)

func newIsolate(b *Binary, p *engine.Process, root uint64) *isolate {
	i := &isolate{Binary: b, process: p, root: root, state: unwatched, scripts: scripts{byID: map[int32]*script{}}, byName: map[string]*site.Site{}}
	i.heapLayout = b.heapOf(p.Memory, root)
	if b.isEmbedded() {
		i.twins = &twins{binary: b, process: p}
	}
	i.current = newCatalog(i)
	i.count, _ = i.readCount()
	i.atRound, i.changedAt = i.count.all, p.Now()
	// These are read now, since the process may be gone when a reason is needed.
	b.deoptReasons.load(b.file, p)
	b.bailoutReasons.load(b.file, p)
	return i
}

// sawCollection reports whether a major collection is known to lie near the samples that are being read.
func (i *isolate) sawCollection() bool { return i.state > unwatched }

// hasCount is false for an unknown build, and for a thread that was only ever seen asleep.
func (i *isolate) hasCount() bool { return i.collections != 0 && i.root != 0 }

func (i *isolate) readCount() (counts, bool) {
	var count [8]byte
	ok := i.hasCount() && i.process.Memory.Memory().ReadAt(count[:], i.root-rootBias+i.collections) == len(count)
	return counts{major: le.Uint32(count[:]), all: le.Uint32(count[4:])}, ok
}

// begin precedes the first of V8's frames in each walk.
func (i *isolate) begin(w *engine.Walk) {
	i.undo = slices.Delete(i.undo, 0, len(i.undo))
	if w.Round != i.round {
		i.round = w.Round
		changed := i.recount()
		if !changed && i.state != settled && !i.gone {
			i.current = i.current.successor()
		}
		i.youngReused, i.atRound = i.count.all-i.atRound > 1, i.count.all
	}
	switch {
	case w.Compacts && i.state == settled && i.gone:
		// The process has exited, so only this sample tells of the collection.
		i.collected(1)
	case w.Compacts && i.state == afterOne:
		i.state = inPause
	case i.state == settled && i.scripts.added > keptBytes && !i.gone:
		// The catalog holds on to scripts, and V8 may put off its next collection for hundreds of megabytes.
		i.current = i.current.successor()
		i.scripts.trim(i.process.Now())
	case i.state == settled || w.MayCollect || !i.hasCount() || i.gone:
	case i.state == inPause || w.Time > i.changedAt:
		i.state, i.current, i.previous = settled, i.current.successor(), nil
		i.process.Memory.Forget()
		i.scripts.trim(i.process.Now())
	}
}

// disturbed reports whether a major collection has got in the way of what the last walk read.
func (i *isolate) disturbed() bool {
	// No collection gets as far as moving or freeing anything in this time.
	const moment = 300 * time.Microsecond
	if i.process.Now()-i.checkedAt <= moment {
		return false
	}
	changed := i.recount()
	if changed {
		for _, withdraw := range i.undo {
			withdraw()
		}
	}
	return changed
}

// recount reports whether a major collection has begun. Once the process is gone, what is known stays in force.
func (i *isolate) recount() bool {
	i.checkedAt = i.process.Now()
	count, ok := i.readCount()
	i.gone = !ok && i.hasCount()
	if !ok {
		return false
	}
	times := count.major - i.count.major
	i.count = count
	if times > 0 {
		i.collected(times)
	}
	return times > 0
}

func (i *isolate) collected(times uint32) {
	old := i.current
	i.current, i.changedAt = old.successor(), i.process.Now()
	i.process.Memory.Forget()
	if i.state == settled {
		i.previous = old.frozen()
	}
	if i.state == settled && times == 1 {
		i.state = afterOne
	} else {
		i.state = afterSeveral
	}
}

// learnt registers how to forget a fact that outlives the current catalog's use.
func (i *isolate) learnt(withdraw func()) { i.undo = append(i.undo, withdraw) }

func (i *isolate) interned(name string, kind profile.Kind) *site.Site {
	const plenty = 1 << 12
	if len(i.byName) > plenty {
		clear(i.byName)
	}
	if i.byName[name] == nil {
		i.byName[name] = site.Named(name, kind)
	}
	return i.byName[name]
}

// hostSite names a callback after its native function, where V8 keeps no name for it.
func (i *isolate) hostSite(callee *site.Function) *site.Site {
	if !callee.Mangled {
		return i.interned(profile.NameHost, profile.KindHost)
	}
	if i.byName[callee.Name] == nil {
		i.byName[callee.Name] = site.Of(callee.As(callee.Name, profile.KindHost))
	}
	return i.byName[callee.Name]
}
