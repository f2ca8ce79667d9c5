// Package capture saves raw samples together with all that reading them asked of the target, and replays
// them with no process. That makes a regression test of the walker and the engines' readers that runs
// anywhere, a way to inject what races do, and a benchmark with no noise from the target.
//
// A capture holds pages of the target's heap and copies of its stacks, so it is as private as a core file.
package capture

import (
	"encoding/gob"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// PageSize is the unit in which memory is kept.
const PageSize = 4096

// Capture is what a walker was told and what it read.
type Capture struct {
	// Start is when sampling began, on the clock of the events.
	Start     time.Duration
	Steps     []Step
	Processes map[int]*Process
	// Binaries are by path.
	Binaries map[string]*Binary
}

// Step is one event, as it was handled.
type Step struct {
	Event sampler.Event
	// Now is the time at which that was.
	Now time.Duration
	// NewRound is set for the first event of a drain.
	NewRound bool
}

// Process holds the answers that one process gave.
type Process struct {
	Executable, Role string
	Threads          []int
	Names            map[int]string
	Mappings         History[[]target.Mapping]
	// Pages are by address. A page that could not be read has no bytes.
	Pages map[uint64]History[[]byte]
}

// Binary is the parts of a file that were used. The rest reads as zeros.
type Binary struct {
	Size  int
	Parts []Part
}

// Part is some bytes of a file.
type Part struct {
	Offset int
	Bytes  []byte
}

// History is the values that something had, in order.
type History[T any] []Version[T]

// Version is a value, and the step at which it was first seen.
type Version[T any] struct {
	Step  int
	Value T
}

// index returns the version that was last seen by a step or, if there is none, the first.
func (h History[T]) index(step int) int {
	n := len(h) - 1
	for n > 0 && h[n].Step > step {
		n--
	}
	return n
}

func (h History[T]) at(step int) (value T) {
	if len(h) > 0 {
		value = h[h.index(step)].Value
	}
	return value
}

// Write saves the capture.
func (c *Capture) Write(w io.Writer) error {
	packed, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		return err
	}
	if err := gob.NewEncoder(packed).Encode(c); err != nil {
		return fmt.Errorf("writing a capture: %w", err)
	}
	return packed.Close()
}

// Read loads a capture.
func Read(r io.Reader) (*Capture, error) {
	packed, err := zstd.NewReader(r)
	if err != nil {
		return nil, err
	}
	defer packed.Close()
	c := &Capture{}
	if err := gob.NewDecoder(packed).Decode(c); err != nil {
		return nil, fmt.Errorf("reading a capture: %w", err)
	}
	return c, nil
}
