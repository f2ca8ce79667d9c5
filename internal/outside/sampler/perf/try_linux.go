package perf

import (
	"reflect"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
)

// Abilities are what perf events give beyond samples of user code.
type Abilities struct {
	SeesKernel bool
	// Breakpoint is why Watch fails, if it does.
	Breakpoint error
}

// Try opens everything that a recording would, on jsprof itself, and closes it again.
func Try(period time.Duration) (Abilities, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := New(Options{Period: period})
	if err != nil {
		return Abilities{}, err
	}
	defer s.Close()
	if err := s.FollowNextChild(); err != nil {
		return Abilities{}, err
	}
	neverRunAgain := uint64(reflect.ValueOf(Try).Pointer())
	return Abilities{SeesKernel: s.seesKernel, Breakpoint: s.Watch(sampler.Task{TID: unix.Gettid()}, neverRunAgain)}, nil
}
