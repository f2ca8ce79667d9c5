package route

import (
	"errors"
	"fmt"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
)

func (o Options) period() time.Duration { return time.Second / time.Duration(o.Rate) }

// ErrNoSampler means that the system allows no way of sampling from outside.
var ErrNoSampler = errors.New("'jsprof doctor' names the fix")

// chosen is an open sampler.
type chosen struct {
	sampler.Sampler
	// poller is the part that must be told of a launched process, if there is one.
	poller *ptrace.Sampler
	// note says why the sampler is not the cheapest.
	note string
}

// openSampler opens the sampler that was asked for, or the best that is allowed.
// prepare readies a perf sampler, and may still find it denied.
func openSampler(opts Options, prepare func(*perf.Sampler) error) (chosen, error) {
	if !canSampleOutside {
		return chosen{}, errNoOutside
	}
	var perfErr error
	if opts.Sampler != "ptrace" {
		s, err := openPerf(opts, prepare)
		if _, denied := errors.AsType[*perf.DeniedError](err); !denied {
			return s, err
		}
		if perfErr = err; opts.Sampler == "perf" {
			return chosen{}, fmt.Errorf("%w\nLeave out --sampler to fall back to ptrace; %w", err, ErrNoSampler)
		}
	}
	s, err := ptrace.New(opts.period(), ptrace.Mode{Running: true, Waiting: opts.Wall})
	switch {
	case err != nil && perfErr != nil:
		return chosen{}, fmt.Errorf("%w, and %w\n%w", perfErr, err, ErrNoSampler)
	case err != nil:
		return chosen{}, fmt.Errorf("%w\n%w", err, ErrNoSampler)
	case perfErr != nil:
		return chosen{s, s, fmt.Sprintf("Sampled with ptrace, because %v. 'jsprof doctor' says how to allow them.", perfErr)}, nil
	}
	return chosen{Sampler: s, poller: s}, nil
}

func openPerf(opts Options, prepare func(*perf.Sampler) error) (chosen, error) {
	s, err := perf.New(opts.period(), opts.patience)
	if err != nil {
		return chosen{}, err
	}
	if err := prepare(s); err != nil {
		s.Close()
		return chosen{}, err
	}
	if !opts.Wall {
		return chosen{Sampler: s}, nil
	}
	waiting, err := ptrace.New(opts.period(), ptrace.Mode{Waiting: true})
	if err != nil {
		s.Close()
		return chosen{}, err
	}
	return chosen{Sampler: waiting.Beside(s), poller: waiting}, nil
}
