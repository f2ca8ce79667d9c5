package pipeline

import (
	"errors"
	"fmt"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
)

// ErrNoSampler means that the system allows no way of sampling from outside.
var ErrNoSampler = errors.New("'jsprof doctor' names the fix")

// Request says which sampler is wanted.
type Request struct {
	perf.Options
	// Sampler is "perf" or "ptrace". Any other name asks for the best that is allowed.
	Sampler string
	// Wall also samples threads that are waiting.
	Wall     bool
	Features engine.Features
	// Stops lets perf have a thread stopped when its stacks outgrow the kernel's copy.
	Stops bool
	// Prepare, if set, readies a perf sampler, and may still find it denied.
	Prepare func(*perf.Sampler) error
}

// Source is an open sampler.
type Source struct {
	sampler.Sampler
	// Poll must be told of a process that perf follows without an Attach.
	Poll func(pid int) error
	// FollowCPUs is [perf.Sampler.FollowCPUs], or nil for a sampler that is not bound to CPUs.
	FollowCPUs func(pids []int)
	// Missed is the CPU time that the target used before it was sampled, if that belongs to the recording.
	Missed time.Duration
	// note says why the sampler is not the cheapest.
	note     string
	features engine.Features
	traps    sampler.Traps
	// passive is set if the kernel takes all samples, and nothing depends on jsprof being on time.
	passive bool
}

// Open opens the sampler that was asked for, or the best that is allowed.
func (r Request) Open() (Source, error) {
	if err := r.checkStops(); err != nil {
		return Source{}, err
	}
	if r.Traps = r.Features.Alloc; r.Traps {
		if err := r.checkTraps(); err != nil {
			return Source{}, err
		}
	}
	s, err := r.open()
	s.features = r.Features
	return s, err
}

// checkStops returns why the threads that the features need stopped cannot be.
func (r Request) checkStops() error {
	const why = "--async and --requests stop a thread for each of its samples"
	if !r.Features.NeedsStops() {
		return nil
	}
	if r.Sampler == "perf" {
		return errors.New(why + ", which --sampler perf never does; leave out --sampler")
	}
	if err := ptrace.Allowed(); err != nil {
		return fmt.Errorf("%s, and %w\nLeave them out, or allow ptrace; %w", why, err, ErrNoSampler)
	}
	return nil
}

func (r Request) open() (Source, error) {
	var perfErr error
	if r.Sampler != "ptrace" {
		var s Source
		s, perfErr = r.openPerf()
		if _, denied := errors.AsType[*perf.DeniedError](perfErr); !denied {
			return s, perfErr
		}
		if r.Traps {
			return Source{}, noTraps(perfErr)
		}
		if r.Sampler == "perf" {
			return Source{}, fmt.Errorf("%w\nLeave out --sampler to fall back to ptrace; %w", perfErr, ErrNoSampler)
		}
	}
	s, err := ptrace.New(r.Period, ptrace.Mode{Running: true, Waiting: r.Wall})
	switch {
	case err != nil && perfErr != nil:
		return Source{}, fmt.Errorf("%w, and %w\n%w", perfErr, err, ErrNoSampler)
	case err != nil:
		return Source{}, fmt.Errorf("%w\n%w", err, ErrNoSampler)
	case perfErr != nil:
		return Source{Sampler: s, Poll: s.Attach, note: fmt.Sprintf("Sampled with ptrace, because %v. 'jsprof doctor' says how to allow them.", perfErr)}, nil
	}
	return Source{Sampler: s, Poll: s.Attach}, nil
}

func (r Request) openPerf() (Source, error) {
	s, err := perf.New(r.Options)
	if err != nil {
		return Source{}, err
	}
	if r.Prepare != nil {
		err = r.Prepare(s)
	}
	var pair *ptrace.Pair
	if err == nil {
		pair, err = ptrace.NewPair(s, s.Queue, r.Period, r.Wall)
	}
	if err != nil {
		s.Close()
		return Source{}, err
	}
	pair.Stops = r.Stops && r.Sampler != "perf"
	source := Source{Sampler: pair, Poll: pair.Poll, FollowCPUs: s.FollowCPUs, passive: !r.Wall && r.Features == engine.Features{}}
	if r.Traps {
		source.traps = s
	}
	return source, nil
}

// OpenSnapshot opens a sampler that takes one sample of each thread, at Attach.
func OpenSnapshot() (Source, error) {
	s, err := ptrace.New(time.Millisecond, ptrace.Mode{Running: true, Waiting: true, Once: true})
	if err != nil {
		return Source{}, fmt.Errorf("%w\n%w", err, ErrNoSampler)
	}
	return Source{Sampler: s}, nil
}
