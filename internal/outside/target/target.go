// Package target is all that the walker and the engines' readers know of the world. They make no
// system call themselves, so they run on a live process and on a saved capture alike, on any platform.
package target

import (
	"io/fs"
	"time"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// System is a set of processes and their clock.
type System interface {
	// Process returns a process, which may have exited. Its answers are then empty.
	Process(pid int) Target
	// Now reads the clock that samples are stamped with.
	Now() time.Duration
}

// Target is one process.
type Target interface {
	Memory
	// Mappings returns the executable ranges, in address order.
	Mappings() []Mapping
	Threads() []int
	// ThreadName reports false if the thread has exited.
	ThreadName(tid int) (name string, exists bool)
	// Executable returns the path of the program, or "".
	Executable() string
	// Role says which worker of a cluster or a process manager this is, or is "".
	Role() string
	// Binary opens the executable or library behind a mapping.
	Binary(m Mapping) (*objfile.File, error)
	// Files returns what opens the files that the process names. It outlives the process.
	Files() Files
}

// Count takes the present value of a counter, in one of the units of a profile.
type Count = func(name, unit string, value int64)

// Counting is a [Target] for which the system keeps counters of the whole process.
type Counting interface {
	Counters(add Count)
}

// Scheduled is a [Target] whose threads can be looked at while they are off the CPU.
type Scheduled interface {
	Schedule(tid int) Schedule
	// Sleep returns where a thread waits, if it does.
	Sleep(tid int) (sp, pc uint64, asleep bool)
	// Throttling counts the periods of the limit on its CPU time, and those in which that stopped it.
	Throttling() (periods, throttled uint64)
}

// Schedule is a thread's time on a CPU and waiting for one.
type Schedule = proc.Schedule

// Networked is a [Target] whose sockets can be looked up by their descriptors.
type Networked interface {
	Sockets(descriptors []int) map[int]Socket
}

// Spilling is a [Target] whose temporary files can be read.
type Spilling interface {
	// ReadUnlinked returns a range of each open file that has no name.
	ReadUnlinked(offset int64, size int) [][]byte
}

// Socket is one end of a connection, or a listener.
type Socket = proc.Socket

// Memory is another process's address space.
type Memory interface {
	// ReadAt fills as much of p as is mapped from the address on, and returns how much that was.
	ReadAt(p []byte, at uint64) int
}

// Mapping is a range of executable memory.
type Mapping = proc.Mapping

// Files opens a file as a process would see it.
type Files = func(path string) (fs.File, error)
