package v8

import (
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// Timers implements [engine.Census]. Node.js keeps its timers in lists of its own, behind one of libuv's (lib/internal/timers.js).
func (c *census) Timers() (timers []engine.Timer) {
	c.begin()
	t := &c.thread
	pages, _ := c.isolate.Pages(spaces.Young, spaces.Old) // the pages before an error are sound
	isTimer := map[heap.Value]bool{}
	c.isolate.Walk(pages, func(o *spaces.Object) bool {
		if o.Type != spaces.PlainObject {
			return true
		}
		is, known := isTimer[o.Map]
		if !known {
			is = t.Property(o.Value(), "_onTimeout") != 0 && t.Property(o.Value(), "_idleTimeout") != 0
			isTimer[o.Map] = is
		}
		if !is {
			return true
		}
		timer, ok := c.timer(o.Value())
		if !ok {
			return true
		}
		at := slices.IndexFunc(timers, func(other engine.Timer) bool {
			return other.Delay == timer.Delay && other.Repeats == timer.Repeats && other.Unreferenced == timer.Unreferenced &&
				slices.Equal(other.Awaiters.(chain).awaits, timer.Awaiters.(chain).awaits)
		})
		// Delays that are chosen at random would make a row each.
		const mostKinds = 1000
		if at >= 0 {
			timers[at].Count++
		} else if len(timers) < mostKinds {
			timers = append(timers, timer)
		}
		return true
	})
	return timers
}

// timer reports false for one that has fired or was cleared, and so is in no list.
func (c *census) timer(o heap.Value) (timer engine.Timer, ok bool) {
	const symbolName = 16
	t := &c.thread
	property := func(name string) heap.Value { return t.Follow(t.Load(t.Property(o, name))) }
	if t.TypeOf(property("_idleNext")) != spaces.PlainObject {
		return timer, false
	}
	delay := property("_idleTimeout")
	milliseconds := float64(delay.Smi())
	if t.TypeOf(delay) == spaces.HeapNumber {
		milliseconds = math.Float64frombits(uint64(t.Field(delay, 8)))
	}
	timer.Count, timer.Delay = 1, time.Duration(milliseconds*float64(time.Millisecond))
	timer.Repeats = t.TypeOf(property("_repeat")) != t.OddballType
	for key, slot := range t.Properties(o) {
		if t.TypeOf(key) != spaces.Symbol {
			continue
		}
		if name, _ := t.Name(t.Field(key, symbolName)); name == "refed" {
			timer.Unreferenced = !t.IsTrue(t.Load(slot))
		}
	}
	switch link := t.Calling(property("_onTimeout")); {
	case link.Callback != 0:
		timer.Awaiters = chain{awaits: []await{c.placeIn(link.Callback, atStart)}, whole: true}
	default:
		timer.Awaiters = c.chainOf(t.Reader.Awaiters(nil, link.Promise))
	}
	return timer, true
}
