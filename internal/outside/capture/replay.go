package capture

import (
	"fmt"
	"io/fs"
	"time"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// Replay is a [target.System] that answers from a capture. Memory is as it was last seen by the step that is
// being replayed, so a reader may ask in another order, or in other pieces, than when the capture was made.
type Replay struct {
	// Fault, if set, gives each page that is read in place of the capture.
	Fault func(read PageRead) []byte
	// Delay is added to the clock. A fault may raise it, as a reader that is held up sees.
	Delay time.Duration

	capture *Capture
	files   map[string][]byte
	step    int
	reads   int
}

// PageRead is one page that a replay is asked for.
type PageRead struct {
	// Step is the event that is being handled, and Number counts the reads of the whole replay.
	Step, Number int
	Address      uint64
	// Offset is where in its first page the whole read starts, and Size is its length.
	Offset, Size int
	// Page is the true answer, and Stale is what the page held before it last changed, if it did.
	Page, Stale []byte
}

// NewReplay prepares to replay a capture, as often as wanted.
func NewReplay(c *Capture) *Replay { return &Replay{capture: c, files: map[string][]byte{}} }

// Reader is what a replay drives.
type Reader interface {
	NextRound()
	Handle(*sampler.Event)
}

// Run passes each event to a reader, whose system must be the replay.
func (r *Replay) Run(reader Reader) {
	r.reads, r.Delay = 0, 0
	for r.step = range r.capture.Steps {
		step := r.capture.Steps[r.step]
		if step.NewRound {
			reader.NextRound()
		}
		reader.Handle(&step.Event)
	}
}

// Now implements [target.System].
func (r *Replay) Now() time.Duration { return r.capture.Steps[r.step].Now + r.Delay }

// Process implements [target.System].
func (r *Replay) Process(pid int) target.Target {
	if p := r.capture.Processes[pid]; p != nil {
		return replayed{replay: r, kept: p}
	}
	return replayed{replay: r, kept: &Process{}}
}

type replayed struct {
	replay *Replay
	kept   *Process
}

func (p replayed) ReadAt(b []byte, at uint64) int {
	r := p.replay
	return readPages(b, at, func(address uint64) []byte {
		history := p.kept.Pages[address]
		if r.Fault == nil {
			return history.at(r.step)
		}
		r.reads++
		read := PageRead{Step: r.step, Number: r.reads, Address: address, Offset: int(at % PageSize), Size: len(b), Page: history.at(r.step)}
		if n := history.index(r.step); n > 0 {
			read.Stale = history[n-1].Value
		}
		return r.Fault(read)
	})
}

func (p replayed) Mappings() []target.Mapping { return p.kept.Mappings.at(p.replay.step) }
func (p replayed) Threads() []int             { return p.kept.Threads }
func (p replayed) Role() string               { return p.kept.Role }
func (p replayed) Executable() string         { return p.kept.Executable }

func (p replayed) ThreadName(tid int) (string, bool) {
	name, exists := p.kept.Names[tid]
	return name, exists
}

func (replayed) Files() target.Files {
	return func(string) (fs.File, error) { return nil, fs.ErrNotExist }
}

func (p replayed) Binary(m target.Mapping) (*objfile.File, error) {
	r := p.replay
	kept := r.capture.Binaries[m.Path]
	if kept == nil {
		return nil, fmt.Errorf("%s is not in the capture", m.Path)
	}
	if r.files[m.Path] == nil {
		r.files[m.Path] = make([]byte, kept.Size)
		for _, part := range kept.Parts {
			copy(r.files[m.Path][part.Offset:], part.Bytes)
		}
	}
	return objfile.Parse(r.files[m.Path])
}
