package host

import (
	"sync/atomic"

	"github.com/jsprof/jsprof/profile"
)

// Label names a piece of the host's own work. It shows as a frame, in call order
// among the script's frames.
type Label struct {
	Name     string
	Line     int32
	Category profile.Category
}

// MaxLabels is the capacity of a label stack. Labels past it show as one "(truncated)".
const MaxLabels = 128

type pushedLabel struct {
	Label
	depth int // the engine's, at the push
}

// labelStack is written by the script's goroutine and read by the sampler with no
// lock. An entry is written only above the published size, and each push changes the
// state, so a copy is whole if the state is the same before and after it.
//
// The stack is kept while no profile runs, since that costs no more than asking
// whether one does, and a profile that starts in mid-request then has its labels.
type labelStack struct {
	// state has the number of pushes so far in its upper half and the size in its lower.
	state   atomic.Uint64
	entries [MaxLabels]pushedLabel
}

const (
	onePush  = 1 << 32
	sizeMask = onePush - 1
)

// Pushed is a label that is on the stack.
type Pushed struct {
	stack *labelStack
	below uint64
}

// Push puts a label on the stack. It allocates nothing. Pop it with defer, which also
// runs when a panic, an interrupt or a JavaScript exception passes through:
//
//	defer rt.Push(host.Label{Name: "render"}).Pop()
func (r *Runtime) Push(label Label) Pushed {
	s := &r.labels
	state := s.state.Load()
	size := state & sizeMask
	if size < MaxLabels {
		s.entries[size] = pushedLabel{label, r.engine.Depth()}
	}
	publish(&s.state, state+onePush+1)
	return Pushed{s, size}
}

// Pop removes the label, and any above it that were left behind.
func (p Pushed) Pop() {
	if state := p.stack.state.Load(); state&sizeMask > p.below {
		publish(&p.stack.state, state&^sizeMask|p.below)
	}
}

// Labels returns how many labels are on the stack, those past its capacity included.
func (r *Runtime) Labels() int { return int(r.labels.state.Load() & sizeMask) }

// copy returns the labels and the state that they belong to. ok is false if they
// changed meanwhile. A name may then be torn, so none is returned.
//
//go:norace
func (s *labelStack) copy(buffer []pushedLabel) (labels []pushedLabel, state uint64, ok bool) {
	state = s.state.Load()
	labels = buffer[:0]
	for i := range min(state&sizeMask, MaxLabels) {
		labels = append(labels, s.entries[i])
	}
	if !unchanged(&s.state, state) {
		return labels[:0], state, false
	}
	if state&sizeMask > MaxLabels {
		labels = append(labels, pushedLabel{Label{Name: profile.NameTruncated}, labels[MaxLabels-1].depth})
	}
	return labels, state, true
}
