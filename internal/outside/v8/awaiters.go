package v8

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
	"github.com/jsprof/jsprof/profile"
)

// This file turns suspended async functions into frames. What may move is read at once, and the rest when the sample is walked.

// functionID tells a function from another that has taken its address.
type functionID struct{ script, literal int32 }

// await is where an async function is suspended.
type await struct {
	shared heap.Value
	functionID
	position int32
}

// chain is a run of functions of which each awaits the one before it.
type chain struct {
	awaits []await
	whole  bool
}

func (in *inspector) chainOf(links []promises.Link, whole bool) chain {
	c := chain{whole: whole}
	for _, link := range links {
		if link.Generator != 0 {
			c.awaits = append(c.awaits, in.placeIn(in.thread.Closure(link.Generator), in.thread.Position(link.Generator)))
		}
	}
	return c
}

// atStart is the position of a function that has not been called.
const atStart = -1

func (in *inspector) placeIn(closure heap.Value, position int32) await {
	b, t := in.binary, &in.thread
	shared := t.Follow(t.Field(closure, b.functionShared))
	id, known := in.functions[shared]
	if !known {
		// A catalog knows the way to a script, and needs nothing but the heap for it.
		c := catalog{Heap: t.Heap, Binary: b}
		id = functionID{script: t.Field(c.scriptOf(shared), c.scriptID).Smi(), literal: c.literalOf(shared)}
		in.functions[shared] = id
	}
	return await{shared: shared, functionID: id, position: position}
}

// AddAwaiters implements [engine.Inspecting].
func (t *thread) AddAwaiters(w *engine.Walk, awaiters engine.Awaiters) {
	// A walk ends early where the rest of the stack is as before, which may be ahead of V8's frames.
	t.enter(w, false)
	if len(w.Sites) == 0 {
		w.Sites = append(w.Sites, t.isolate.sitesOf(awaiters.(chain))...)
		return
	}
	at := slices.IndexFunc(w.Sites, runsMicrotasks)
	// Between two jobs there is nothing to await.
	if at < 0 || !slices.ContainsFunc(w.Sites[:at], func(s *site.Site) bool { return s.Function().Kind == profile.KindJS }) {
		return
	}
	w.Sites = slices.Insert(w.Sites, at, t.isolate.sitesOf(awaiters.(chain))...)
}

// runsMicrotasks knows the loop by its built-in, and in a stripped binary by the function that calls that.
func runsMicrotasks(s *site.Site) bool {
	f := s.Function()
	return f.Internal && f.Name == "RunMicrotasks" || f.Mangled && strings.Contains(f.Name, "14MicrotaskQueue13RunMicrotasks")
}

func (i *isolate) sitesOf(c chain) []*site.Site {
	sites := make([]*site.Site, 0, len(c.awaits)+1)
	for _, a := range c.awaits {
		sites = append(sites, i.siteOf(a))
	}
	if !c.whole {
		sites = append(sites, i.process.Labels.Truncated)
	}
	return sites
}

func (i *isolate) siteOf(a await) *site.Site {
	if a.position == atStart {
		return i.current.startOf(a.shared)
	}
	isIt := func(f *function) bool { return f != nil && f.script.id == a.script && f.literal == a.literal }
	var b *bytecode
	if i.previous != nil && isIt(i.previous.functions[a.shared]) {
		b = i.previous.functions[a.shared].bytecode
	}
	if c := i.current; b == nil {
		if f := c.function(c.Follow(a.shared)); isIt(f) {
			b = c.ownBytecode(f)
		}
	}
	if b == nil {
		return i.process.Labels.Unknown
	}
	return b.awaiting(int64(a.position) - i.offsetBias())
}

// startOf returns a function as a whole. One that has never run has only what the parser noted of it (src/objects/shared-function-info.tq).
func (c *catalog) startOf(shared heap.Value) *site.Site {
	const inferredName, start = 8, 16
	if f := c.function(shared); f != nil {
		return site.Of(f.usual())
	}
	data, s := c.Field(shared, c.sharedData), c.scriptOf(shared)
	if s == 0 || !slices.Contains(c.types.uncompiled[:], c.TypeOf(data)) || c.script(s) == nil {
		return c.isolate.process.Labels.Unknown
	}
	// A function that has no name has no string in its place.
	own, _ := c.Name(c.Field(shared, c.sharedName))
	inferred, _ := c.Name(c.Field(data, inferredName))
	return site.Of(&site.Function{
		Name: cmp.Or(own, inferred, profile.NameAnonymous), Kind: profile.KindJS, Category: profile.CategoryJS,
		Script: c.script(s).Script, Start: int32(c.Uint32(data, start)),
	})
}

// awaiting returns the function as it is suspended at an offset.
func (b *bytecode) awaiting(offset int64) *site.Site {
	if offset < 0 || offset >= b.size {
		offset = -1
	}
	if b.awaits[offset] == nil {
		if b.awaits == nil {
			b.awaits = map[int64]*site.Site{}
		}
		frame := b.frameAt(offset, 0)
		frame.Function, frame.Flags = b.function.usual(), frame.Flags|profile.Awaiting
		b.awaits[offset] = &site.Site{Frames: []site.Frame{frame}}
	}
	return b.awaits[offset]
}
