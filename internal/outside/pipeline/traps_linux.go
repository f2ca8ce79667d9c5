package pipeline

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/system/priority"
)

// checkTraps returns why allocations cannot be sampled. ptrace could set breakpoints too,
// but one that outlives a killed jsprof would kill the target.
func (r Request) checkTraps() error {
	if r.Sampler == "ptrace" {
		return errors.New("--alloc needs the hardware breakpoints of perf events, which --sampler ptrace does not use; leave out --sampler")
	}
	if err := perf.CanTrap(); err != nil {
		return noTraps(err)
	}
	return nil
}

// wait sleeps between two rounds, for no longer than the sampling of allocations can bear.
func (p *Pipeline) wait(longest time.Duration) {
	const brief = 2 * time.Millisecond
	pause := p.Walker.SettleAllocations(longest)
	if pause < longest && !p.prompt {
		// A probe must be moved after each hit. Until there is one, this would only take the CPU from the program.
		p.prompt = true
		priority.Raise()
	}
	if pause == longest || pause > brief {
		p.sampler.Wait(pause)
		return
	}
	// The sampler's alarm is passed on by another thread, which a full machine keeps waiting.
	_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(pause))), nil) // a signal only shortens it
}

func noTraps(cause error) error {
	return fmt.Errorf("--alloc needs hardware breakpoints, and %w\n"+
		"In Docker add --cap-add PERFMON; elsewhere %w. Without them, 'jsprof heap --growth' finds leaks and 'node --heap-prof' samples allocations", cause, ErrNoSampler)
}
