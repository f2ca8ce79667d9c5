package perf

import (
	"math"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

// cpuSet has room for as many CPUs as a kernel can be built for.
type cpuSet [8192 / 64]uint64

// call reads or sets a thread's affinity. A refusal leaves both the set and the thread as they were.
func (set *cpuSet) call(number uintptr, tid int) {
	_, _, _ = unix.RawSyscall(number, uintptr(tid), unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set)))
}

func (set *cpuSet) add(other *cpuSet) {
	for i := range set {
		set[i] |= other[i]
	}
}

func (set *cpuSet) list() (cpus []int) {
	for cpu := range 64 * len(set) {
		if set[cpu/64]>>(cpu%64)&1 != 0 {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// ownCPUs returns all that jsprof, and so a command that it starts, could move to. The kernel
// answers this itself, while a container may show a made-up list of the CPUs that are online.
func ownCPUs() (all cpuSet) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before cpuSet
	before.call(unix.SYS_SCHED_GETAFFINITY, 0)
	for i := range all {
		all[i] = math.MaxUint64
	}
	all.call(unix.SYS_SCHED_SETAFFINITY, 0)
	all = cpuSet{}
	all.call(unix.SYS_SCHED_GETAFFINITY, 0)
	before.call(unix.SYS_SCHED_SETAFFINITY, 0)
	all.add(&before)
	return all
}

// Reach says which processes a sampler is for, and so which CPUs it must cover at first. [Sampler.FollowCPUs] adds to them.
type Reach struct {
	// Running are processes that exist already. Without any, the sampler is for those that jsprof starts or finds later.
	Running []proc.PID
}

// addAllowed adds the CPUs that a thread may run on.
func (set *cpuSet) addAllowed(tid proc.PID) {
	var allowed cpuSet
	allowed.call(unix.SYS_SCHED_GETAFFINITY, int(tid))
	set.add(&allowed)
}

func (r Reach) cpus() []int {
	var set cpuSet
	for _, pid := range r.Running {
		threads, _ := pid.Threads()
		for _, tid := range threads {
			set.addAllowed(tid)
		}
	}
	// A running process may be moved, so where that costs little all CPUs are covered.
	if own := ownCPUs(); len(r.Running) == 0 || len(own.list()) <= mostSharing || set == (cpuSet{}) {
		set.add(&own)
	}
	return set.list()
}

// lockableMemory returns how much the kernel lets jsprof lock for rings, unless the user's other processes have taken some.
func lockableMemory(cpus int) int {
	var limit unix.Rlimit
	if os.Geteuid() == 0 || unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil || limit.Cur > math.MaxInt32 {
		return math.MaxInt32
	}
	return cpus*freeRing + int(limit.Cur)
}
