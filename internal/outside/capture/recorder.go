package capture

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/target"
)

// Recorder is a [target.System] that passes each question on to another, and keeps the answer.
type Recorder struct {
	target.System
	capture  *Capture
	newRound bool
}

// NewRecorder starts a capture of a system.
func NewRecorder(system target.System) *Recorder {
	return &Recorder{System: system, capture: &Capture{Start: system.Now(), Processes: map[int]*Process{}, Binaries: map[string]*Binary{}}}
}

// NextRound precedes each drain of the sampler.
func (r *Recorder) NextRound() { r.newRound = true }

// Note keeps an event. It must come before the walker handles that.
func (r *Recorder) Note(e *sampler.Event) {
	step := Step{Event: *e, Now: r.Now(), NewRound: r.newRound}
	step.Event.Stack.Bytes = bytes.Clone(e.Stack.Bytes)
	r.capture.Steps, r.newRound = append(r.capture.Steps, step), false
}

// Capture returns all that was kept.
func (r *Recorder) Capture() *Capture {
	for _, b := range r.capture.Binaries {
		b.Parts = joined(b.Parts)
	}
	return r.capture
}

// joined sorts parts, and makes one of those that touch.
func joined(parts []Part) (result []Part) {
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, part := range parts {
		n := len(result) - 1
		if n < 0 || part.Offset > result[n].Offset+len(result[n].Bytes) {
			result = append(result, Part{Offset: part.Offset, Bytes: bytes.Clone(part.Bytes)})
			continue
		}
		known := result[n].Offset + len(result[n].Bytes) - part.Offset
		result[n].Bytes = append(result[n].Bytes, part.Bytes[min(known, len(part.Bytes)):]...)
	}
	return result
}

// Process implements [target.System].
func (r *Recorder) Process(pid int) target.Target {
	if r.capture.Processes[pid] == nil {
		r.capture.Processes[pid] = &Process{Names: map[int]string{}, Pages: map[uint64]History[[]byte]{}}
	}
	return &recorded{Target: r.System.Process(pid), recorder: r, kept: r.capture.Processes[pid]}
}

type recorded struct {
	target.Target
	recorder *Recorder
	kept     *Process
}

func (p *recorded) step() int { return len(p.recorder.capture.Steps) - 1 }

func (p *recorded) ReadAt(b []byte, at uint64) int {
	return readPages(b, at, func(address uint64) []byte {
		page := make([]byte, PageSize)
		if p.Target.ReadAt(page, address) != PageSize {
			page = nil
		}
		if history := p.kept.Pages[address]; len(history) == 0 || !bytes.Equal(history[len(history)-1].Value, page) {
			p.kept.Pages[address] = append(history, Version[[]byte]{Step: p.step(), Value: page})
		}
		return page
	})
}

// readPages fills b from the pages that page gives, until one is missing.
func readPages(b []byte, at uint64, page func(address uint64) []byte) (done int) {
	for done < len(b) {
		offset := (at + uint64(done)) % PageSize
		content := page(at + uint64(done) - offset)
		if len(content) != PageSize {
			break
		}
		done += copy(b[done:], content[offset:])
	}
	return done
}

func (p *recorded) Mappings() []target.Mapping {
	mappings := p.Target.Mappings()
	p.kept.Mappings = append(p.kept.Mappings, Version[[]target.Mapping]{Step: p.step(), Value: mappings})
	return mappings
}

func (p *recorded) Threads() []int {
	p.kept.Threads = p.Target.Threads()
	return p.kept.Threads
}

func (p *recorded) ThreadName(tid int) (string, bool) {
	name, exists := p.Target.ThreadName(tid)
	if exists {
		p.kept.Names[tid] = name
	}
	return name, exists
}

func (p *recorded) Executable() string {
	p.kept.Executable = p.Target.Executable()
	return p.kept.Executable
}

func (p *recorded) Role() string {
	p.kept.Role = p.Target.Role()
	return p.kept.Role
}

func (p *recorded) Binary(m target.Mapping) (*objfile.File, error) {
	file, err := p.Target.Binary(m)
	if err != nil {
		return nil, err
	}
	binaries := p.recorder.capture.Binaries
	if binaries[m.Path] == nil {
		binaries[m.Path] = &Binary{Size: file.Size()}
	}
	kept := binaries[m.Path]
	seen := map[[2]int]bool{}
	return file.Traced(func(offset int, part []byte) {
		if key := [2]int{offset, len(part)}; !seen[key] {
			seen[key] = true
			kept.Parts = append(kept.Parts, Part{Offset: offset, Bytes: bytes.Clone(part)})
		}
	})
}
