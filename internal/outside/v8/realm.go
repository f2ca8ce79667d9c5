package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// realms numbers an isolate's global objects.
type realms struct {
	// numbers are by the address of Node's ContextifyContext, which unlike the native context never moves.
	numbers map[heap.Value]uint32
	count   uint32
	samples int
	// last is the context that was looked up last, in lastRound, and lastRealm the answer.
	last      heap.Value
	lastRound uint64
	lastRealm uint32
}

// several reports whether any frame has been seen outside the main realm.
func (r *realms) several() bool { return len(r.numbers) > 0 }

// isDue counts a sample, and picks one in eight.
func (r *realms) isDue() bool {
	r.samples++
	return r.samples%8 == 0
}

func (r *realms) number(owner heap.Value) uint32 {
	// Node leaves the slot empty in a thread's main context.
	if owner == 0 || owner.IsPointer() {
		return 0
	}
	const plenty = 1 << 16
	if r.numbers == nil || len(r.numbers) > plenty {
		r.numbers = map[heap.Value]uint32{}
	}
	if r.numbers[owner] == 0 {
		r.count++
		r.numbers[owner] = r.count
	}
	return r.numbers[owner]
}

// realmOfFrame returns the realm in which f runs. o is the frame's code, if that is optimized, and belongs to one realm.
func (c *catalog) realmOfFrame(f *function, o *optimized, context heap.Value) uint32 {
	if o != nil && o.realmKnown {
		return o.realm
	}
	// If the context has moved on, the script is most likely where it was last seen.
	if realm, ok := c.realmOf(context); ok {
		f.script.realm, f.realmSeen = realm, true
		if o != nil {
			o.realm, o.realmKnown = realm, true
		}
	}
	return f.script.realm
}

// realmOf returns the realm of a frame's context; ok is false if it has moved on.
func (c *catalog) realmOf(context heap.Value) (realm uint32, ok bool) {
	if c.contextEmbedder == absent {
		return 0, true
	}
	r := &c.isolate.realms
	if context == r.last && c.isolate.round == r.lastRound {
		return r.lastRealm, true
	}
	m := c.Map(c.Follow(context))
	realm, ok = c.realms[m]
	if !ok {
		if t := c.TypeOfMap(m); t < c.types.firstContext || t > c.types.lastContext {
			return 0, false
		}
		// NODE_CONTEXT_CONTEXTIFY_CONTEXT_INDEX, in Node's src/node_context_data.h.
		const contextifySlot = 37
		failures := c.Memory.Failures
		owner := c.Element(c.Field(c.NativeContext(m), c.contextEmbedder), contextifySlot)
		if c.Memory.Failures != failures {
			return 0, false
		}
		realm = r.number(owner)
		c.realms[m] = realm
	}
	r.last, r.lastRound, r.lastRealm = context, c.isolate.round, realm
	return realm, true
}

func setRealm(frames []site.Frame, realm uint32) {
	for n := range frames {
		frames[n].Realm = realm
	}
}
