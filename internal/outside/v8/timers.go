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
func (c *census) Timers(steady engine.Steady, patience time.Duration) (timers []engine.Timer, ok bool) {
	c.isTimer = map[heap.Value]bool{}
	c.timers.Search(false)
	ok = c.visit(c.timers, steady, patience, func() { timers = nil }, func(o heap.Value) {
		if timer, pending := c.timer(o); pending {
			timers = addTimer(timers, timer)
		}
	})
	return timers, ok
}

func (c *census) wantsTimer(o *spaces.Object) bool {
	if o.Type != spaces.PlainObject {
		return false
	}
	is, known := c.isTimer[o.Map]
	if !known {
		c.begin()
		is = c.thread.Property(o.Value(), "_onTimeout") != 0 && c.thread.Property(o.Value(), "_idleTimeout") != 0
		c.isTimer[o.Map] = is
	}
	return is
}

// addTimer counts equal timers once. Delays that are chosen at random would make a row each, so beyond some they are left out.
func addTimer(timers []engine.Timer, timer engine.Timer) []engine.Timer {
	const mostDelays = 50
	find := func() int {
		return slices.IndexFunc(timers, func(other engine.Timer) bool {
			return other.Delay == timer.Delay && other.Repeats == timer.Repeats && other.Unreferenced == timer.Unreferenced &&
				slices.Equal(other.Awaiters.(chain).awaits, timer.Awaiters.(chain).awaits)
		})
	}
	at := find()
	if at < 0 && len(timers) >= mostDelays {
		timer.Delay = 0
		at = find()
	}
	if at < 0 {
		return append(timers, timer)
	}
	timers[at].Count++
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
