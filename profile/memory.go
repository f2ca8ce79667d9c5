package profile

// Names of the counters of memory. They are in bytes, and all but the resident size are of one thread's heap.
const (
	// CounterHeap is the sum of the four spaces that follow it. It includes garbage.
	CounterHeap      = "heap used"
	CounterHeapYoung = "heap: young space"
	CounterHeapOld   = "heap: old space"
	CounterHeapLarge = "heap: large objects"
	// CounterHeapCode includes bytecode, from Node.js 22 on.
	CounterHeapCode = "heap: code"
	// CounterHeapLive is what the last major collection has left.
	CounterHeapLive = "heap after collection"
	// CounterExternal is what objects hold outside the heap: Buffers and external strings.
	CounterExternal = "external memory"
	CounterResident = "resident memory"
	// CounterMajors is a count, from the start of the thread.
	CounterMajors = "major collections"
)
