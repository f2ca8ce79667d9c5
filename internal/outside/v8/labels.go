package v8

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
	"github.com/jsprof/jsprof/internal/outside/v8/request"
	"github.com/jsprof/jsprof/internal/outside/v8/stopped"
	"github.com/jsprof/jsprof/profile"
)

// labeller shows a [request.Search] all the values around a sample, or around a suspended function.
type labeller struct {
	// catalog has only a heap and a binary, which is enough for the way from a closure to its script.
	catalog
	program request.Program
	// ownScripts says by their ids whether scripts are the program's own.
	ownScripts map[int32]bool

	// These hold until the next major collection, as waits does.
	waits    *promises.Reader
	requests *request.Reader
	scopes   map[heap.Value]*request.Scope // by ScopeInfo
	// hook is the slot of a native context that has Node's promise hook.
	hook    heap.Slot
	origins map[heap.Value]origin // by shared function

	search *request.Search
	// The search has passed closures, and followed some promises besides the running one. links is a buffer.
	closures, followed []heap.Value
	links              []promises.Link
}

// origin is a function's name, and whether it is of the program's own code.
type origin struct {
	name string
	own  bool
}

func newLabeller(b *Binary) *labeller {
	return &labeller{catalog: catalog{Binary: b}, ownScripts: map[int32]bool{}}
}

func (c *labeller) begin(waits *promises.Reader) {
	if c.waits != waits {
		c.waits, c.Heap = waits, waits.Heap
		layout := c.Binary.requests
		layout.ChunkFlags = c.chunkFlags
		c.requests, c.hook = request.NewReader(c.Heap, layout, c, &c.program), 0
		c.scopes, c.origins = map[heap.Value]*request.Scope{}, map[heap.Value]origin{}
	}
	c.search, c.closures, c.followed = c.requests.Search(), c.closures[:0], c.followed[:0]
}

// label returns the route and the span of a sample.
func (c *labeller) label(t *stopped.Thread) []profile.Attr {
	const mostFrames, mostArguments = 128, 6
	c.begin(t.Reader)
	frames := slices.Collect(t.Frames())
	if len(frames) == 0 {
		return nil
	}
	if len(frames) > mostFrames {
		// A deep stack is a recursion, and the request is at one of its ends.
		frames = slices.Delete(frames, mostFrames/2, len(frames)-mostFrames/2)
	}
	for _, f := range frames {
		c.closures = append(c.closures, f.Closure())
		// A function that has been resumed was called long ago, and may since have outlived its request.
		if f.Closure() == t.Closure(t.Running.Generator) {
			c.addGenerator(t.Running.Generator)
			continue
		}
		for v := range f.Arguments(mostArguments) {
			c.search.Argument(v)
		}
	}
	for _, f := range frames {
		c.search.Context(f.Context())
	}
	c.addStores(t, frames[len(frames)-1].Context())
	c.addAwaiters(t.Awaiters)
	// A callback works for the promise that it can settle, even if another request has called it.
	for _, f := range frames {
		c.addAwaiters(c.awaitersOf(f.Context()))
	}
	for context := range c.search.Callbacks() {
		c.search.Context(context)
		c.addAwaiters(c.awaitersOf(context))
	}
	return c.search.Labels(c.inOwnCode)
}

// routeOf returns the route for which a function is suspended, or "". Its awaiters are nearest first.
func (c *labeller) routeOf(waits *promises.Reader, generator heap.Value, awaiters []promises.Link) string {
	c.begin(waits)
	c.addGenerator(generator)
	c.search.Resource(waits.PromiseOf(generator))
	if len(awaiters) > 0 && !awaiters[0].Shared {
		c.search.Frame(awaiters[0].Data)
	}
	c.addAwaiters(awaiters)
	return c.search.Route(c.inOwnCode)
}

// readsSocket reports whether the stack is that of a socket's callback, and has entered no store since. A socket
// keeps the stores of whoever opened it, and a pool lends it to others.
func (c *labeller) readsSocket() bool {
	// Under async hooks, a trampoline calls the callback.
	outermost := c.closures[max(len(c.closures)-2, 0):]
	return slices.ContainsFunc(outermost, c.isNamed("onStreamRead")) && !slices.ContainsFunc(c.closures, c.isNamed("run", "runInAsyncScope"))
}

func (c *labeller) isNamed(names ...string) func(closure heap.Value) bool {
	return func(closure heap.Value) bool { return slices.Contains(names, c.originOf(closure).name) }
}

func (c *labeller) addStores(t *stopped.Thread, context heap.Value) {
	var frame heap.Value
	if c.preservedData != 0 {
		frame = heap.Value(c.Memory.Word(t.Isolate + c.preservedData))
	}
	if c.hook == 0 && c.isContext(context) {
		c.hook = c.NativeContext(c.Map(context)).Slot(c.promiseHook)
	}
	if resource := c.requests.RunningResource(c.Load(c.hook)); (resource != 0 || c.requests.IsFrame(frame)) && !c.readsSocket() {
		c.search.Frame(frame)
		c.search.Resource(resource)
	}
}

// addAwaiters goes along a chain for as long as only one party waits. Where that ends in
// a callback and has shown no request, it goes on with the promise that the callback can settle.
func (c *labeller) addAwaiters(links []promises.Link) {
	const mostHops = 8
	for range mostHops {
		for _, link := range links {
			switch {
			case link.Shared:
				return
			case link.Generator != 0:
				c.addGenerator(link.Generator)
			default:
				c.closures = append(c.closures, link.Callback)
				c.search.Context(c.ContextOf(link.Callback))
			}
		}
		if len(links) == 0 || c.search.HasClue() {
			return
		}
		links = c.awaitersOf(c.ContextOf(links[len(links)-1].Callback))
	}
}

// awaitersOf returns those of the nearest promise that a function with this context can settle, unless they are known.
// They are valid until the next call.
func (c *labeller) awaitersOf(context heap.Value) []promises.Link {
	for v := range c.requests.Resolvers(context) {
		switch promise := c.waits.ResolvedBy(v); {
		case slices.Contains(c.followed, promise):
			return nil
		case promise != 0:
			c.followed = append(c.followed, promise)
			c.links, _ = c.waits.Awaiters(c.links[:0], promise)
			return c.links
		}
	}
	return nil
}

func (c *labeller) addGenerator(generator heap.Value) {
	const mostRegisters = 32
	c.closures = append(c.closures, c.waits.Closure(generator))
	c.search.Held(c.waits.Receiver(generator))
	registers := c.waits.Registers(generator)
	for n := range min(c.Length(registers), mostRegisters) {
		c.search.Held(c.Element(registers, uint64(n)))
	}
	c.search.Context(c.waits.Context(generator))
}

// inOwnCode looks at every closure, so that the paths of all their scripts are learnt.
func (c *labeller) inOwnCode() (own bool) {
	for _, closure := range c.closures {
		own = c.originOf(closure).own || own
	}
	return own
}

func (c *labeller) originOf(closure heap.Value) origin {
	if closure = c.Follow(closure); !c.isClosure(closure) {
		return origin{}
	}
	shared := c.Follow(c.Field(closure, c.functionShared))
	o, known := c.origins[shared]
	if !known {
		scope, _ := c.readScope(c.Field(shared, c.sharedName))
		o = origin{name: scope.name, own: c.isOwn(c.scriptOf(shared))}
		c.origins[shared] = o
	}
	return o
}

// isOwn learns the paths of a script that is not Node's or a package's, when it first meets it.
func (c *labeller) isOwn(script heap.Value) bool {
	const longest, plenty = 4 << 20, 1 << 14
	id := c.Field(script, c.scriptID).Smi()
	own, known := c.ownScripts[id]
	if known || script == 0 {
		return own
	}
	name, _ := c.Name(c.Field(script, c.scriptName))
	if own = name != "" && !strings.HasPrefix(name, "node:") && !strings.Contains(name, "/node_modules/"); own {
		text, _ := c.Text(script.Slot(c.scriptSource), longest)
		c.program.Paths.Learn(text.String())
	}
	if len(c.ownScripts) > plenty {
		clear(c.ownScripts)
	}
	c.ownScripts[id] = own
	return own
}
