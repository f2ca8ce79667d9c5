package v8

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Process is what the threads of one process share.
type Process struct {
	Binary *Binary
	// Bias is how far the binary was loaded from its own addresses.
	Bias   uint64
	Memory *proc.Cache
	Files  sink.Files
	Labels *site.Labels
	// Now reads the clock that samples are stamped with.
	Now func() time.Duration
	// IsCode reports whether an address is in V8's built-ins or its generated code.
	// expected says that it is more than a guess.
	IsCode func(address uint64, expected bool) bool
	// FindBuiltins reports whether an address that is in no generated code has just turned out to be in a built-in.
	FindBuiltins func(address uint64) bool
}

// Isolate is the V8 heap that one thread runs in.
//
// Code, bytecode and shared functions stay in place until a major collection, so
// what is known of an address holds until the heap's count of them changes. For a
// moment after that the isolate is unsettled: a sample may be from before or
// after the collection, and a frame is named only if its own function agrees.
type Isolate struct {
	*Binary
	// Findings are markers that came up while frames were named. The caller takes them.
	Findings []Finding

	process *Process
	mem     *proc.Cache
	bias    uint64
	root    uint64

	current, previous *epoch
	collected         uint32 // the count of major collections
	// missed is set when previous is from more than one collection ago.
	missed    bool
	settled   bool
	changedAt time.Duration
	checkedAt time.Duration
	batch     uint64

	scripts map[int32]*script
	// unreadable counts the failures to read a script since the last success.
	unreadable int
	byName     map[string]*site.Site
	realms     realms
	wasm       wasmCache
}

// epoch is what is known by address between two major collections.
type epoch struct {
	types     map[object]uint16
	functions map[object]*function
	bytecodes map[object]*bytecode
	codes     []*code // by start
	locations map[uint64]*location
	named     map[object]*site.Site
	realms    map[object]uint32 // by a context's map
	// plainMaps are the maps of functions that have no name of their own making.
	plainMaps map[object]bool
	streamMap object
}

func newEpoch() *epoch {
	return &epoch{
		types: map[object]uint16{}, functions: map[object]*function{}, bytecodes: map[object]*bytecode{},
		locations: map[uint64]*location{}, named: map[object]*site.Site{}, realms: map[object]uint32{}, plainMaps: map[object]bool{},
	}
}

// NewIsolate starts to follow the isolate that the root register points to.
func NewIsolate(p *Process, root uint64) *Isolate {
	i := &Isolate{
		Binary: p.Binary, process: p, mem: p.Memory, bias: p.Bias, root: root,
		current: newEpoch(), previous: newEpoch(), scripts: map[int32]*script{}, byName: map[string]*site.Site{},
	}
	i.collected, _ = i.readCollections()
	i.changedAt = p.Now()
	return i
}

// Root returns the value of the root register.
func (i *Isolate) Root() uint64 { return i.root }

// countsCollections is false for an unknown build, and for a thread that was only ever seen asleep.
func (i *Isolate) countsCollections() bool { return i.collections != 0 && i.root != 0 }

func (i *Isolate) readCollections() (uint32, bool) {
	var count [4]byte
	ok := i.countsCollections() && i.mem.Memory().ReadAt(count[:], i.root-rootBias+i.collections) == len(count)
	return le.Uint32(count[:]), ok
}

// Begin precedes each sample. Samples that were fetched together have one batch
// number. running says that the sample is known to lie outside a collection.
func (i *Isolate) Begin(batch uint64, at time.Duration, running bool) {
	if batch != i.batch {
		i.batch = batch
		if !i.collectedSinceCheck() && !i.settled {
			i.forget()
		}
	}
	if !i.settled && running && at > i.changedAt && i.countsCollections() {
		i.forget()
		i.settled, i.previous = true, newEpoch()
		i.dropUnusedScripts()
	}
}

// CollectedMeanwhile reports whether a major collection has got in the way of what was just read.
func (i *Isolate) CollectedMeanwhile() bool {
	// No collection gets as far as moving or freeing anything in this time.
	const moment = 500 * time.Microsecond
	return i.process.Now()-i.checkedAt > moment && i.collectedSinceCheck()
}

// collectedSinceCheck unsettles the isolate if a major collection has begun. Once the
// process is gone, what is known stays in force.
func (i *Isolate) collectedSinceCheck() bool {
	i.checkedAt = i.process.Now()
	count, ok := i.readCollections()
	if !ok || count == i.collected {
		return false
	}
	i.missed = !i.settled || count != i.collected+1
	if i.settled {
		i.previous = i.current
	}
	i.collected, i.settled, i.changedAt = count, false, i.process.Now()
	i.forget()
	i.mem.Reset(i.mem.Memory())
	return true
}

func (i *Isolate) forget() {
	// This map is in read-only space, which never moves.
	streamMap := i.current.streamMap
	i.current = newEpoch()
	i.current.streamMap = streamMap
}
