package libuv

import (
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// Pool has the addresses, in their file, of the variables of the thread pool.
type Pool struct {
	threads, idle, queue, slowQueue, slowMarker uint64
}

// FindPool reports false for a file that is stripped of their symbols.
func FindPool(file *objfile.File) (pool Pool, found bool) {
	places := map[string]*uint64{
		"nthreads": &pool.threads, "idle_threads": &pool.idle, "wq": &pool.queue,
		"slow_io_pending_wq": &pool.slowQueue, "run_slow_work_message": &pool.slowMarker,
	}
	for _, symbol := range file.Symbols("nthreads\x00", "idle_threads\x00", "wq\x00", "slow_io_pending_wq\x00", "run_slow_work_message\x00") {
		place := places[symbol.Name]
		// The names are private to one source file, so another may have them too.
		if place == nil {
			return Pool{}, false
		}
		*place = symbol.Address
		delete(places, symbol.Name)
	}
	return pool, len(places) == 0
}

// LongestQueue is how many waiting jobs are counted. Each costs a read.
const LongestQueue = 256

// Load is what the pool is doing. It has no threads until it is first used.
type Load struct {
	Threads, Busy, Queued int
}

// Read takes the distance of the file from its own addresses. It reports false if the values make no sense.
func (p Pool) Read(memory *target.Cache, bias uint64) (Load, bool) {
	const mostThreads = 1024
	failures := memory.Failures
	threads, idle := int(memory.Uint32(bias+p.threads)), int(memory.Uint32(bias+p.idle))
	if threads > mostThreads || idle > threads || memory.Failures != failures {
		return Load{}, false
	}
	load := Load{Threads: threads, Busy: threads - idle}
	// Look-ups of host names wait in a queue of their own, since they may take only half of the threads.
	for _, head := range [...]uint64{bias + p.queue, bias + p.slowQueue} {
		for last, job := head, memory.Word(head); job != head && load.Queued < LongestQueue; last, job = job, memory.Word(job) {
			if job == 0 || memory.Word(job+8) != last {
				// The list has changed under the walk.
				break
			}
			if job != bias+p.slowMarker {
				load.Queued++
			}
		}
	}
	return load, true
}
