package pipeline

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// aside keeps jsprof off the CPU of the program's main thread, while only one of those is at work. The kernel
// wakes a thread where it last ran, so jsprof would often make the program wait while another CPU is idle.
type aside struct {
	allowed unix.CPUSet
	// avoided is the CPU that jsprof is kept off, or -1.
	avoided int
	// thread is the main thread that was last sampled, on cpu. Another one had been until crowdedAt.
	thread, cpu int
	crowdedAt   time.Duration
}

// newAside returns nil if jsprof has nowhere else to go.
func newAside() *aside {
	a := &aside{avoided: -1, cpu: -1}
	if unix.SchedGetaffinity(0, &a.allowed) != nil || a.allowed.Count() < 2 {
		return nil
	}
	return a
}

// see takes each event. Only perf says where a sample was taken.
func (a *aside) see(e *sampler.Event) {
	switch {
	case e.Kind == sampler.Thinned, e.Kind == sampler.Lost:
		a.crowdedAt = e.Time
	case e.Kind == sampler.Sample && e.Source != 0 && e.TID == e.PID:
		if a.thread != 0 && a.thread != e.TID {
			a.crowdedAt = e.Time
		}
		a.thread, a.cpu = e.TID, e.CPU
	}
}

// step follows each drain.
func (a *aside) step(now time.Duration) {
	const calm = 50 * time.Millisecond
	if now-a.crowdedAt < calm {
		a.avoid(-1)
	} else {
		a.avoid(a.cpu)
	}
}

func (a *aside) avoid(cpu int) {
	if cpu == a.avoided {
		return
	}
	a.avoided = cpu
	set := a.allowed
	if cpu >= 0 {
		set.Clear(cpu)
	}
	threads, _ := proc.Self().Threads()
	for _, tid := range threads {
		_ = unix.SchedSetaffinity(int(tid), &set) // it is only a saving
	}
}
