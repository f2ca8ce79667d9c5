package walk

import (
	"bytes"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
)

// checkpoint is the state of a walk between two frames.
type checkpoint struct {
	sp, fp, pc uint64
	callee     *site.Function
	// sites counts those inside the checkpoint during a walk, and those outside it in a memo.
	sites int
	// resumable is set if nothing else in the walk bears on the frames that follow.
	resumable bool
}

func checkpointOf(w *engine.Walk) checkpoint {
	return checkpoint{sp: w.Regs[unwind.SP], fp: w.Regs[unwind.FP], pc: w.Regs[unwind.PC], callee: w.Callee, sites: len(w.Sites), resumable: w.AtCall()}
}

// memo is a thread's previous stack. Most of a stack has not changed by a byte
// since then, and comparing bytes is far cheaper than walking them.
type memo struct {
	// stack ends at top, and is aligned with the end of buffer.
	buffer []byte
	size   int
	top    uint64
	// points and sites run from the outermost frame inwards.
	points []checkpoint
	sites  []*site.Site

	// from is the address above which the current sample equals the memo, and next the first point not below the walk.
	from uint64
	next int
}

// compare starts a walk over stack.
func (m *memo) compare(stack unwind.Stack) {
	m.from, m.next = ^uint64(0), len(m.points)-1
	if len(m.points) == 0 || m.top > stack.End() || m.top < stack.Base {
		return
	}
	const block = 128
	old, current := m.buffer[len(m.buffer)-m.size:], stack.Bytes[:m.top-stack.Base]
	same := 0
	for _, step := range [...]int{8 * block, block} {
		for same+step <= min(len(old), len(current)) &&
			bytes.Equal(old[len(old)-same-step:len(old)-same], current[len(current)-same-step:len(current)-same]) {
			same += step
		}
	}
	m.from = m.top - uint64(same)
}

// resumes reports whether the rest of the walk is known from this point on.
func (m *memo) resumes(at *checkpoint) bool {
	if at.sp < m.from || !at.resumable {
		return false
	}
	for m.next >= 0 && m.points[m.next].sp < at.sp {
		m.next--
	}
	if m.next < 0 {
		return false
	}
	p := &m.points[m.next]
	return p.resumable && p.sp == at.sp && p.fp == at.fp && p.pc == at.pc && p.callee == at.callee
}

// finish completes a whole walk, which passed trail and stopped early if resumed, and remembers it.
func (m *memo) finish(w *engine.Walk, trail []checkpoint, resumed bool) {
	walked := len(w.Sites)
	if resumed {
		m.points, m.sites = m.points[:m.next+1], m.sites[:m.points[m.next].sites]
		for _, s := range slices.Backward(m.sites) {
			w.Sites = append(w.Sites, s)
		}
	} else {
		m.points, m.sites, m.top, m.from = m.points[:0], m.sites[:0], min(w.Regs[unwind.SP], w.Stack.End()), ^uint64(0)
	}
	for _, s := range slices.Backward(w.Sites[:walked]) {
		m.sites = append(m.sites, s)
	}
	for _, p := range slices.Backward(trail) {
		p.sites = len(w.Sites) - p.sites
		m.points = append(m.points, p)
	}
	if m.top < w.Stack.Base {
		m.forget()
		return
	}
	current := w.Stack.Bytes[:m.top-w.Stack.Base]
	changed := current[:min(m.from, m.top)-w.Stack.Base]
	m.size = len(current)
	if m.size > len(m.buffer) {
		m.buffer, changed = make([]byte, 2*m.size), current
	}
	copy(m.buffer[len(m.buffer)-m.size:], changed)
}

func (m *memo) forget() { m.points = m.points[:0] }
