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
	isolate *spaces.Isolate
	finder  *suspended.Finder
	now     func() time.Duration

	// The rest is of one count. unread are the generators that it has yet to look at.
	unread   []heap.Value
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
	return &census{
		inspector: newInspector(t.binary, t.process.Features, memory, address), isolate: isolate, finder: suspended.New(isolate),
		now: t.process.Now, awaiting: map[heap.Value]bool{},
	}, nil
}

// Alive implements [engine.Census].
func (c *census) Alive() bool { return c.isolate.Alive() }

// Count implements [engine.Census]. The heap is searched while the thread runs, and only what is new since then while it stands still.
func (c *census) Count(steady func(read func()) bool, patience time.Duration) ([]engine.Pending, bool) {
	if c.finder.Search(false) {
		c.begin()
		c.finder.Drop(c.thread.HasEnded)
	}
	// This has only what came during the first to read.
	if !c.finder.Search(false) && c.isolate.Collections().Running {
		return nil, false
	}
	var searched bool
	held := steady(func() {
		if searched = c.finder.Search(true); searched {
			until := c.now() + patience
			c.begin()
			clear(c.awaiting)
			c.unread, c.found = slices.AppendSeq(c.unread[:0], c.finder.All()), c.found[:0]
			c.read(func() bool { return c.now() < until })
		}
	})
	if !held || !searched {
		return nil, false
	}
	// These are the oldest, and mostly wait for long.
	late := len(c.unread) > 0
	c.read(func() bool { return true })
	if late && c.isolate.Collections().Major != c.collections {
		return nil, false
	}
	return c.pending(), true
}

// read follows the chains of the generators that are unread, while it may go on.
func (c *census) read(goOn func() bool) {
	t := &c.thread
	for ; len(c.unread) > 0 && goOn(); c.unread = c.unread[1:] {
		generator := t.Follow(c.unread[0])
		if c.awaiting[generator] || !t.IsGenerator(generator) {
			continue
		}
		promise := t.PromiseOf(generator)
		if !t.IsSuspended(generator) || !t.IsPending(promise) {
			continue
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
