// Package calibrate learns the layout of a V8 that has no row in the table. It runs the binary on a probe
// whose functions, tiers and positions are known, and searches from that probe's frames. It chooses among
// encodings that are known and learns no new one. A value that two places fit is an error, never a guess.
package calibrate

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/profile"
)

var (
	//go:embed wait.mjs
	waitText string
	//go:embed search.mjs
	searchText string
	//go:embed check.mjs
	checkText string
)

// ProbeFile is the name of a probe's script.
const ProbeFile = "probe.mjs"

// CheckProbe returns the second probe, whose stack the reader must get right with what the first has told.
func (r Runtime) CheckProbe() target.Probe { return r.Probe(checkText, "--sparkplug") }

// Frame is one that the second probe must be seen to have.
type Frame struct {
	Name, File string
	// Tiers has more than one where V8 may choose.
	Tiers   []profile.Tier
	Inlined bool
	// Call is the text at its position.
	Call string
}

// CheckStack returns the frames that call wait in check.mjs, innermost first.
func CheckStack() []Frame {
	unoptimized := []profile.Tier{profile.TierInterpreter, profile.TierBaseline}
	top := []profile.Tier{profile.TierOptimized}
	return []Frame{
		{Name: "method", File: ProbeFile, Tiers: unoptimized, Call: "wait(MARK)"},
		{Name: "holder.inferred", File: ProbeFile, Tiers: unoptimized[1:], Call: "method(c)"},
		{Name: "within", File: ProbeFile, Tiers: top, Inlined: true, Call: "inferred(n, 1"},
		{Name: "topTier", File: ProbeFile, Tiers: top, Call: "within(n + 1)"},
		{Name: "evaluated", File: "other.js", Tiers: unoptimized, Call: "f(n) + 1"},
		// Some builds have no Maglev.
		{Name: "midTier", File: ProbeFile, Tiers: append(unoptimized, profile.TierMid), Call: "evaluated(topTier"},
		{Name: profile.NameModule, File: ProbeFile, Tiers: unoptimized, Call: "midTier(1);"},
	}
}

// Stopped is a probe inside its function wait.
type Stopped struct {
	target.Probed
	Memory *target.Cache
	Stack  unwind.Stack
	// FP is the frame of wait, and Isolate the address of the one that runs it.
	FP, Isolate uint64
	// Bias is how far the binary was loaded from its own addresses.
	Bias uint64

	code         []fileRange
	major, minor int32
	taggedSize   uint64
}

// mark is the number that wait.mjs passes first.
const mark = 0x1badcafe

// lowestAddress is above all small numbers, which are not worth a read.
const lowestAddress = 1 << 20

// firstArgument is above a frame's pointer, return address and receiver.
const firstArgument = 24

// Await lets a probe run until it next waits, and stops it there.
func Await(p target.Probed, file *objfile.File) (*Stopped, error) {
	s := &Stopped{Probed: p, Memory: &target.Cache{}}
	// One that spins may be caught elsewhere, or on another thread.
	const tries = 200
	for try := range tries {
		// V8 may have something to say first.
		for ready := try > 0; !ready; {
			line, err := p.ReadLine()
			if err != nil {
				return nil, err
			}
			n, _ := fmt.Sscanf(line, "ready %d.%d", &s.major, &s.minor)
			ready = n == 2
		}
		_, sp, stack, err := p.Stop()
		if err != nil {
			return nil, err
		}
		s.Memory.Reset(p)
		s.Stack = unwind.Stack{Base: sp, Bytes: stack}
		if s.findWait() && s.findIsolate() {
			s.findFile(file)
			return s, nil
		}
		p.Resume()
		time.Sleep(time.Duration(try+1) * time.Millisecond / 2)
	}
	return nil, errors.New("the probe's frames were not found")
}

// findWait finds the frame by its mark, whose form tells whether pointers are compressed. Only such runtimes spin.
func (s *Stopped) findWait() bool {
	for at := range s.slots {
		word := s.Stack.Word(at)
		switch {
		case word == mark<<32:
			s.taggedSize = 8
		case uint32(word) == (mark+1)<<1:
			s.taggedSize = 4
		default:
			continue
		}
		// A copy of the mark among some function's registers has no frame below it.
		s.FP = at - firstArgument
		if caller := s.Stack.Word(s.FP); caller > at && caller < s.Stack.End() && heap.Value(s.Stack.Word(s.FP-frame.Function)).IsPointer() {
			return true
		}
	}
	return false
}

func (s *Stopped) findIsolate() bool {
	for at := range s.slots {
		if s.Isolate = s.Stack.Word(at); s.Isolate >= lowestAddress && (s.Isolate < s.Stack.Base || s.Isolate > s.Stack.End()) && s.selfPointer(s.Isolate) != 0 {
			return true
		}
	}
	return false
}

// fileRange is where the probe has some of the binary's code.
type fileRange struct{ start, end, bias uint64 }

// findFile finds the binary's code, and the second mapping of its built-ins that some versions insist on.
func (s *Stopped) findFile(file *objfile.File) {
	mappings := s.Mappings()
	whole := slices.IndexFunc(mappings, func(m target.Mapping) bool { return m.Path != "" && m.End-m.Start >= file.TextEnd-file.TextStart })
	for n, m := range mappings {
		if address, ok := file.AddressOf(m.Offset); ok && whole >= 0 && m.Path == mappings[whole].Path {
			s.code = append(s.code, fileRange{start: m.Start, end: m.End, bias: m.Start - address})
			if n == whole {
				s.Bias = m.Start - address
			}
		}
	}
}

// InFile returns the binary's own address for one of its instructions in the probe, and zero for any other.
func (s *Stopped) InFile(address uint64) uint64 {
	for _, r := range s.code {
		if address >= r.start && address < r.end {
			return address - r.bias
		}
	}
	return 0
}

// Continue lets the probe return from wait.
func (s *Stopped) Continue() error {
	s.Resume()
	return s.WriteLine("")
}

func (s *Stopped) slots(yield func(at uint64) bool) {
	for at := (s.Stack.Base + 7) &^ 7; at+8 <= s.Stack.End() && yield(at); at += 8 {
	}
}

// selfPointer returns where an isolate has its own address, or zero if this is none. That
// is in its StackGuard, which the limit of the thread's stack follows (src/execution/stack-guard.h).
func (s *Stopped) selfPointer(isolate uint64) uint64 {
	const deepest = 64 << 20
	if isolate%8 != 0 {
		return 0
	}
	for at := uint64(8); at <= 64; at += 8 {
		if s.Memory.Word(isolate+at) == isolate && s.Stack.Base-s.Memory.Word(isolate+at+8) < deepest {
			return at
		}
	}
	return 0
}

// Argument returns one of those of wait that follow the mark.
func (s *Stopped) Argument(n uint64) heap.Value {
	return heap.Value(s.Stack.Word(s.FP + firstArgument + 8 + 8*n))
}

// stackFrame is a frame of a probe, and where it will go on.
type stackFrame struct{ fp, pc uint64 }

// callers returns the frames that led to wait, innermost first, for as long as they have frame pointers.
func (s *Stopped) callers() (frames []stackFrame) {
	for fp := s.FP; s.Stack.Word(fp) > fp; fp = s.Stack.Word(fp) {
		frames = append(frames, stackFrame{fp: s.Stack.Word(fp), pc: s.Stack.Word(fp + 8)})
	}
	return frames
}
