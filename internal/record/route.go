// Package record wires a target, a sampler and an engine to a recording.
package record

import (
	"context"

	"github.com/jsprof/jsprof/internal/recording"
)

// Options say how to sample.
type Options struct {
	// Rate is in samples per second.
	Rate int
	// Wall also samples threads that are waiting.
	Wall bool
	// Sampler is "auto", "perf", "ptrace" or "engine".
	Sampler string
	// Pause pauses sampling on true and resumes it on false. It may be nil.
	Pause <-chan bool
}

// A Route samples one target into rec until the target ends or ctx is done, and
// flushes rec before it returns. It never waits for a launched command to be
// reaped and never ends the target. Routes set Meta.Sampler, and count times from Meta.Start.
type Route func(ctx context.Context, rec *recording.Recording) error
