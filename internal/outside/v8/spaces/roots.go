package spaces

import (
	"math/bits"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Roots are what keeps an isolate's objects alive. They are sound only if they are read while its thread is stopped.
type Roots struct {
	// Handles are held by native code, and Tasks wait in a queue of microtasks.
	Handles, Tasks []heap.Value
	// Engine and Stack are words that look like references. Some may be stale.
	Engine, Stack []heap.Value
	// Global are the handles that outlast a call, weak ones too.
	Global []Handle
}

// Handle is a word that native code knows an object by.
type Handle struct {
	Address uint64
	Value   heap.Value
}

// Tables is where an isolate keeps its handles and microtasks.
type Tables struct {
	global, local, tasks uint64
}

// src/handles/global-handles.cc, src/api/api.h and src/execution/microtask-queue.h
const (
	globalBlockNodes, globalNodeWords = 256, 4
	localBlockWords                   = 1022

	queueSize, queueCapacity, queueStart, queueRing, queueNext, queuePrevious = 1, 2, 3, 4, 6, 7
)

// FindTables searches the isolate's fields for its tables. That takes a thousand reads, so it is best done before a stop.
func (i *Isolate) FindTables() (tables Tables, err error) {
	tried := map[uint64]bool{}
	for _, field := range readWords(i.memory, i.heap, int(i.Address+isolateSize-i.heap)/8) {
		if !isNative(field) || tried[field] {
			continue
		}
		tried[field] = true
		const enough = 8
		switch words := readWords(i.memory, field, enough); {
		case len(words) < enough:
		case words[0] == i.Address && tables.global == 0 && i.word(words[1]) == field && i.ownsBlock(field, i.word(words[1]+8)):
			tables.global = words[1]
		case words[0] == i.Address && tables.local == 0 && isVector(words[1:]) && isVector(words[4:]):
			// These are the blocks of local handles, and the contexts that were entered.
			tables.local = field + 8
		case bits.OnesCount64(words[queueCapacity]) <= 1 && words[queueSize] <= words[queueCapacity] && tables.tasks == 0 &&
			isNative(words[0]) && i.word(words[queueNext]+8*queuePrevious) == field && i.word(words[queuePrevious]+8*queueNext) == field:
			tables.tasks = field
		}
	}
	if tables.global == 0 || tables.local == 0 || tables.tasks == 0 {
		return tables, ErrUnknown
	}
	return tables, nil
}

// ownsBlock reports whether a block of global handles points back to their table.
func (i *Isolate) ownsBlock(table, block uint64) bool {
	return i.word(block+8*(globalBlockNodes*globalNodeWords+1)) == table
}

// isVector reports whether words begin with the data, capacity and size of a DetachableVector that has been used.
func isVector(words []uint64) bool {
	const least, most = 8, 1 << 24
	return isNative(words[0]) && words[1] >= least && words[1] <= most && words[2] <= words[1]
}

// Roots reads the roots. One of the threads is the isolate's.
func (i *Isolate) Roots(tables Tables, threads []target.Thread) Roots {
	fields := readWords(i.memory, i.Address, isolateSize/8)
	// The Heap has the heads of weak lists, and what follows it only caches.
	roots := Roots{Engine: appendReferences(nil, fields[:min(len(fields), int(i.heap-i.Address)/8)])}
	roots.Handles, roots.Global = i.globalHandles(tables.global)
	roots.Handles = i.appendLocalHandles(roots.Handles, tables.local, fields)
	roots.Tasks = i.microtasks(tables.tasks)
	// Frames of JavaScript lie below the outermost entry. An idle thread has none.
	const deepest = 256 << 20
	entry, own := i.word(i.Address+i.entryStack), target.Thread{}
	for _, thread := range threads {
		if thread.StackPointer <= entry && entry-thread.StackPointer < deepest && thread.StackPointer > own.StackPointer {
			own = thread
		}
	}
	if own.StackPointer != 0 {
		stack := readWords(i.memory, own.StackPointer&^7, int(entry-own.StackPointer)/8)
		roots.Stack = appendReferences(appendReferences(nil, stack), own.Registers)
	}
	return roots
}

func appendReferences(values []heap.Value, words []uint64) []heap.Value {
	for _, w := range words {
		if w%8 == 1 && isNative(w-1) {
			values = append(values, heap.Value(w))
		}
	}
	return values
}

// globalHandles returns the values of the strong ones, and all that are in use.
func (i *Isolate) globalHandles(table uint64) (values []heap.Value, all []Handle) {
	const size, stateShift, stateMask, strong, weak = globalBlockNodes * globalNodeWords, 24, 3, 1, 2
	seen := map[uint64]bool{}
	for block := i.word(table + 8); !seen[block]; {
		seen[block] = true
		words := readWords(i.memory, block, size+1)
		if len(words) <= size {
			break
		}
		for n := 0; n < size; n += globalNodeWords {
			state := words[n+1] >> stateShift & stateMask
			if state == strong {
				values = appendReferences(values, words[n:n+1])
			}
			if state == strong || state == weak {
				all = append(all, Handle{Address: block + 8*uint64(n), Value: heap.Value(words[n])})
			}
		}
		block = words[size]
	}
	return values, all
}

func (i *Isolate) appendLocalHandles(values []heap.Value, vector uint64, fields []uint64) []heap.Value {
	const most = 1 << 16
	blocks := readWords(i.memory, i.word(vector), int(min(i.word(vector+16), most)))
	for n, block := range blocks {
		end := block + 8*localBlockWords
		if n == len(blocks)-1 {
			end = nextHandle(fields, block, end)
		}
		values = appendReferences(values, readWords(i.memory, block, int(end-block)/8))
	}
	return values
}

// nextHandle finds among the isolate's fields the next free handle of a block, which is followed by its limit.
func nextHandle(fields []uint64, start, end uint64) uint64 {
	for n := 0; n+1 < len(fields); n++ {
		if start <= fields[n] && fields[n] <= fields[n+1] && fields[n+1] <= end {
			return fields[n]
		}
	}
	return start
}

// microtasks goes round the ring of queues. A context of node:vm can have its own.
func (i *Isolate) microtasks(queue uint64) (values []heap.Value) {
	const most = 1 << 26
	for seen := map[uint64]bool{}; !seen[queue]; {
		seen[queue] = true
		q := readWords(i.memory, queue, queueNext+1)
		if len(q) <= queueNext || q[queueSize] > min(q[queueCapacity], most) || q[queueStart] > q[queueCapacity] {
			break
		}
		ahead := min(q[queueSize], q[queueCapacity]-q[queueStart])
		values = appendReferences(values, readWords(i.memory, q[queueRing]+8*q[queueStart], int(ahead)))
		values = appendReferences(values, readWords(i.memory, q[queueRing], int(q[queueSize]-ahead)))
		queue = q[queueNext]
	}
	return values
}
