package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/wasm"
)

// catalog is what is known by address between two major collections. It reads what it lacks.
// Nothing enters it that a failed read had a part in, so a later sample tries again.
type catalog struct {
	*heap.Heap
	*Binary
	isolate *isolate

	functions map[heap.Value]*function // by shared function
	bytecodes map[heap.Value]*bytecode
	codes     []*code // by start
	locations map[uint64]*location
	// named holds the sites of built-in and host functions, by shared function or template.
	named  map[heap.Value]*site.Site
	realms map[heap.Value]uint32 // by a context's map
	// plainMaps are the maps of functions that have no name of their own making.
	plainMaps map[heap.Value]bool
	wasm      wasm.Finder
	// streamMap is the map of every InstructionStream, once one was found.
	streamMap heap.Value
}

func newCatalog(i *isolate) *catalog {
	c := &catalog{
		Heap: heap.New(i.heapLayout, i.process.Memory), Binary: i.Binary, isolate: i,
		functions: map[heap.Value]*function{}, bytecodes: map[heap.Value]*bytecode{}, locations: map[uint64]*location{},
		named: map[heap.Value]*site.Site{}, realms: map[heap.Value]uint32{}, plainMaps: map[heap.Value]bool{},
		wasm: wasm.Finder{Layout: &i.wasmLayout, Memory: i.process.Memory, Library: &i.wasm},
	}
	c.Constant = i.constant
	if i.wasmState != 0 {
		c.wasm.State = i.process.Bias + i.wasmState
	}
	return c
}

// successor returns an empty catalog.
func (c *catalog) successor() *catalog {
	next := newCatalog(c.isolate)
	// This map is in read-only space, which never moves.
	next.streamMap = c.streamMap
	return next
}

// frozen cuts the catalog off from the process, in which its addresses now mean something else.
func (c *catalog) frozen() *catalog {
	c.Memory = &target.Cache{}
	c.wasm.Memory = c.Memory
	return c
}

// byteArray returns the content of a ByteArray, or nil.
func (c *catalog) byteArray(o heap.Value) []byte {
	// This is far above the largest table that V8 makes.
	const largest = 64 << 20
	if t := c.TypeOf(o); t != c.types.byteArray && t != c.types.trustedBytes || c.Length(o) > largest {
		return nil
	}
	return c.Memory.Bytes(c.ArrayData(o), c.Length(o))
}
