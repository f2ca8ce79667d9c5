package walk

import (
	"bytes"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

const (
	// overlap is how much of the copy is read again, to see whether the live stack still continues it.
	overlap = 4096
	// maxLiveStack is above the 4 MB on which Node runs workers and the 8 MB that a main thread usually has.
	maxLiveStack = 16 << 20
	// trustAfter is how many exact splices must agree before an inexact one may agree with them.
	trustAfter = 16
)

// deepStack is what a thread's earlier stacks have shown.
type deepStack struct {
	// top is the stack pointer of the outermost frame, or zero.
	top uint64
	// shape identifies the return addresses beyond the copy in the last exact splices, and agreed counts those.
	shape  uint64
	agreed int
	// large is set once a megabyte was not enough to reach the top.
	large bool
}

// splicer continues a stack that is deeper than its copy with the thread's live
// stack. That is evidence and not proof, so such samples are marked.
type splicer struct {
	buffer []byte
	// inner is the number of sites that came from the copy, or -1 before a splice.
	inner int
	exact bool
	// whenCut are the sites of the step that ran out of copy.
	whenCut []*site.Site
	// doubted are all the sites of a splice that was sound, but not believed.
	doubted []*site.Site
	// shape is a hash of the outer frames, and lastPC the latest of them.
	shape, lastPC uint64
}

func (s *splicer) reset()       { s.inner, s.doubted = -1, nil }
func (s *splicer) active() bool { return s.inner >= 0 }

func (s *splicer) passed(c *unwind.Cursor) {
	// Only the places where the caller changes count, since a copy ends at another depth of a recursion each time.
	const prime = 0x100000001b3
	pc := c.Regs[unwind.PC]
	if s.lastPC != 0 && pc != s.lastPC {
		s.shape = ((s.shape^pc)*prime ^ c.Regs[unwind.SP]) * prime
	}
	s.lastPC = pc
}

// extend replaces the walk's stack by one that goes on into the live stack. known is
// the number of sites before the step that ran out of copy.
func (s *splicer) extend(w *engine.Walk, t *thread, trail []checkpoint, known int) bool {
	copied, memory := w.Stack, t.process
	// A copy that ended at an untouched page may be too short to show that the stack is still the same.
	if len(copied.Bytes) < overlap/4 {
		return false
	}
	from := copied.End() - min(overlap, uint64(len(copied.Bytes)))
	size := maxLiveStack / 16
	if t.deep.top > copied.End() {
		size = int(min(t.deep.top-from, maxLiveStack)) + overlap
	} else if t.deep.large {
		size = maxLiveStack
	}
	kept := int(from - copied.Base)
	s.buffer = slices.Grow(s.buffer[:0], kept+size)[:kept+size]
	live := unwind.Stack{Base: copied.Base, Bytes: s.buffer[:kept+memory.ReadAt(s.buffer[kept:], from)]}
	if live.End() <= copied.End() {
		return false
	}
	// A new descent rewrites the outer part first, so the overlap must be read after the rest.
	again := live.Bytes[kept:len(copied.Bytes)]
	if memory.ReadAt(again, from) != len(again) {
		return false
	}
	s.exact = bytes.Equal(again, copied.Bytes[kept:])
	for _, point := range slices.Backward(trail) {
		sp := point.sp
		if s.exact || sp-16 < from {
			break
		}
		if live.Word(sp-8) != copied.Word(sp-8) || live.Word(sp-16) != copied.Word(sp-16) {
			return false
		}
	}
	copy(s.buffer, copied.Bytes)
	w.Stack, s.whenCut, w.Sites = live, append(s.whenCut[:0], w.Sites[known:]...), w.Sites[:known]
	s.inner, s.shape, s.lastPC, w.Live = known, 0, 0, true
	return true
}

// finish keeps the outer frames if they can be believed, and says whether it did.
func (s *splicer) finish(w *engine.Walk, t *thread, whole bool) bool {
	deep := &t.deep
	// A thread that has returned leaves the overlap as it was, and writes over what lies beyond.
	sound := whole && !w.Torn && canNest(w.Sites[max(s.inner-1, 0):])
	if sound && deep.top != 0 && deep.top != w.Regs[unwind.SP] {
		// Either may be wrong, since a thread can have several stacks.
		sound, deep.top = false, 0
	}
	switch {
	case sound && s.exact && s.shape == deep.shape:
		deep.agreed++
	case sound && s.exact:
		deep.shape, deep.agreed = s.shape, 1
	case sound && s.shape == deep.shape && deep.agreed >= trustAfter:
	default:
		if sound {
			s.doubted = slices.Clone(w.Sites)
		}
		deep.large = deep.large || !whole
		w.Sites = append(w.Sites[:s.inner], s.whenCut...)
		return false
	}
	return true
}

// canNest reports whether each of these frames can have been called by the next. Native
// code enters JavaScript only through a built-in.
func canNest(sites []*site.Site) bool {
	for i := 1; i < len(sites); i++ {
		if sites[i-1].Function().Kind == profile.KindJS && sites[i].Function().Kind == profile.KindNative {
			return false
		}
	}
	return true
}
