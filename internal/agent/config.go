// Package agent samples the Node.js processes of a machine all the time, and sends
// what it finds to a profile store or keeps it in a rolling history.
package agent

import (
	"io"
	"time"

	"github.com/jsprof/jsprof/internal/agent/backend"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/outside/engine"
)

// Config says what to sample and where profiles go.
type Config struct {
	// PIDs are the processes to sample, with their descendants. Without any, all are found.
	PIDs []int
	// Rate is in samples per second, and falls if the agent would use more than CPUShare of one core.
	Rate     int
	CPUShare float64
	// Sampler is "auto", "perf" or "ptrace".
	Sampler  string
	Features engine.Features

	// Client gets a profile each Interval. If it is nil, Dir holds a history.
	Client   *backend.Client
	Interval time.Duration
	// Frames says which frames uploads have, and Own what more counts as the user's own code.
	Frames analysis.Frames
	Own    analysis.Own
	// Dir holds the history or the spool, within MaxBytes and MaxAge.
	Dir      string
	MaxBytes int64
	MaxAge   time.Duration

	// Listen is the address for health checks and metrics; empty for none.
	Listen string
	Log    io.Writer
}
