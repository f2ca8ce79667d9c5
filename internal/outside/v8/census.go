package v8

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/promises"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
	"github.com/jsprof/jsprof/internal/outside/v8/suspended"
	"github.com/jsprof/jsprof/profile"
)

// census implements [engine.Census].
type census struct {
	*inspector
	isolate            *spaces.Isolate
	now                func() time.Duration
	generators, timers *suspended.Finder
	// isTimer is by map.
	isTimer map[heap.Value]bool

	// The rest is of one count.
	found    []waiter
	links    []promises.Link
	awaiting map[heap.Value]bool
}

// waiter is a suspended function, and those that await it.
type waiter struct {
	generator heap.Value
	chain     chain
	route     string
}

// NewCensus implements [engine.Inspecting].
func (t *thread) NewCensus(memory target.Memory) (engine.Census, error) {
	address := t.isolate.root - rootBias
	isolate, err := spaces.Open(memory, address)
	if err != nil {
		return nil, err
	}
	c := &census{
		inspector: newInspector(t.binary, t.process.Features, memory, address), isolate: isolate, now: t.process.Now, awaiting: map[heap.Value]bool{},
	}
	c.generators, c.timers = suspended.New(isolate, suspended.Generators(&isolate.Types)), suspended.New(isolate, c.wantsTimer)
	return c, nil
}

// Alive implements [engine.Census].
func (c *census) Alive() bool { return c.isolate.Alive() }

// Count implements [engine.Census].
func (c *census) Count(steady engine.Steady, patience time.Duration) ([]engine.Pending, bool) {
	if c.generators.Search(false) {
		c.begin()
		c.generators.Drop(c.thread.HasEnded)
	}
	restart := func() {
		clear(c.awaiting)
		c.found = c.found[:0]
	}
	if !c.visit(c.generators, steady, patience, restart, c.addWaiter) {
		return nil, false
	}
	return c.pending(), true
}

// visit reads a finder's objects as they are at one moment, and reports whether it could. The heap
// is searched while the thread runs, and only what is new since then while it stands still.
func (c *census) visit(finder *suspended.Finder, steady engine.Steady, patience time.Duration, restart func(), read func(heap.Value)) bool {
	if !finder.Search(false) && c.isolate.Collections().Running {
		return false
	}
	var searched bool
	var unread []heap.Value
	held := steady(func() {
		if searched = finder.Search(true); !searched {
			return
		}
		c.begin()
		restart()
		unread = slices.Collect(finder.All())
		for until := c.now() + patience; len(unread) > 0 && c.now() < until; unread = unread[1:] {
			read(c.thread.Follow(unread[0]))
		}
	})
	if !held || !searched {
		return false
	}
	// These are the oldest, and mostly wait for long.
	for _, o := range unread {
		read(c.thread.Follow(o))
	}
	return len(unread) == 0 || c.isolate.Collections().Major == c.collections
}

func (c *census) addWaiter(generator heap.Value) {
	t := &c.thread
	if c.awaiting[generator] || !t.IsGenerator(generator) || !t.IsSuspended(generator) {
		return
	}
	// An async generator at a yield has no promise.
	promise := t.PromiseOf(generator)
	if !t.IsPending(promise) {
		return
	}
	var whole bool
	c.links, whole = t.Reader.Awaiters(append(c.links[:0], promises.Link{Generator: generator}), promise)
	w := waiter{generator: generator, chain: c.chainOf(c.links, whole)}
	for _, link := range c.links[1:] {
		c.awaiting[link.Generator] = true
	}
	if c.labeller != nil {
		w.route = c.labeller.routeOf(t.Reader, generator, c.links[1:])
	}
	c.found = append(c.found, w)
}

// pending counts equal chains once. A function that awaits another is only in that one's chain.
func (c *census) pending() (all []engine.Pending) {
	index := map[string]int{}
	var key []byte
	for _, w := range c.found {
		if c.awaiting[w.generator] {
			continue
		}
		key = append(key[:0], w.route...)
		for _, a := range w.chain.awaits {
			key, _ = binary.Append(key, le, [...]int32{0, a.script, a.literal, a.position})
		}
		at, known := index[string(key)]
		if !known {
			at, index[string(key)] = len(all), len(all)
			all = append(all, engine.Pending{Awaiters: w.chain})
			if w.route != "" {
				all[at].Attrs = []profile.Attr{{Key: profile.AttrRoute, Value: w.route}}
			}
		}
		all[at].Count++
	}
	return all
}
