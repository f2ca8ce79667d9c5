package gojarun

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/profile"
)

// timer is a callback that is due at a time.
type timer struct {
	id        int64
	due       time.Time
	order     int64         // breaks ties
	interval  time.Duration // 0 if it runs once
	run       goja.Callable
	arguments []goja.Value
	index     int // in the queue
}

// timers are the pending ones, as a heap by time.
type timers struct {
	queue []*timer
	byID  map[int64]*timer
	// unreferenced timers do not keep the script running.
	unreferenced map[int64]bool
	last         int64
}

func (t *timers) Len() int { return len(t.queue) }

func (t *timers) Less(i, j int) bool {
	a, b := t.queue[i], t.queue[j]
	return a.due.Before(b.due) || a.due.Equal(b.due) && a.order < b.order
}

func (t *timers) Swap(i, j int) {
	t.queue[i], t.queue[j] = t.queue[j], t.queue[i]
	t.queue[i].index, t.queue[j].index = i, j
}

func (t *timers) Push(x any) {
	added := x.(*timer)
	added.index, t.byID[added.id], t.queue = len(t.queue), added, append(t.queue, added)
}

func (t *timers) Pop() any {
	n := len(t.queue) - 1
	removed := t.queue[n]
	t.queue = slices.Delete(t.queue, n, n+1)
	delete(t.byID, removed.id)
	delete(t.unreferenced, removed.id)
	return removed
}

func (p *process) defineTimers() {
	t := &p.timers
	t.byID, t.unreferenced = map[int64]*timer{}, map[int64]bool{}
	handles := p.timerPrototype()
	start := func(call goja.FunctionCall, firstArgument int, delay, interval time.Duration) goja.Value {
		run, arguments := p.callback(call, firstArgument)
		t.last++
		heap.Push(t, &timer{id: t.last, order: t.last, due: time.Now().Add(delay), interval: interval, run: run, arguments: arguments})
		handle := p.vm.CreateObject(handles)
		set(handle, "id", t.last)
		return handle
	}
	p.define("", "setImmediate", func(call goja.FunctionCall) goja.Value { return start(call, 1, 0, 0) })
	p.define("", "setTimeout", func(call goja.FunctionCall) goja.Value { return start(call, 2, delayOf(call), 0) })
	p.define("", "setInterval", func(call goja.FunctionCall) goja.Value { return start(call, 2, delayOf(call), delayOf(call)) })
	for _, name := range []string{"clearImmediate", "clearTimeout", "clearInterval"} {
		p.define("", name, func(call goja.FunctionCall) goja.Value {
			if pending := t.byID[call.Argument(0).ToInteger()]; pending != nil {
				heap.Remove(t, pending.index)
			}
			return nil
		})
	}
	p.defineMicrotasks()
}

func (p *process) timerPrototype() *goja.Object {
	prototype := p.vm.NewObject()
	set(prototype, "valueOf", func(call goja.FunctionCall) goja.Value { return call.This.ToObject(p.vm).Get("id") })
	set(prototype, "ref", func(call goja.FunctionCall) goja.Value {
		delete(p.timers.unreferenced, call.This.ToInteger())
		return call.This
	})
	set(prototype, "unref", func(call goja.FunctionCall) goja.Value {
		if id := call.This.ToInteger(); p.timers.byID[id] != nil {
			p.timers.unreferenced[id] = true
		}
		return call.This
	})
	return prototype
}

// delayOf reads a delay as Node.js does: one that is out of range is a millisecond.
func delayOf(call goja.FunctionCall) time.Duration {
	if delay := call.Argument(1).ToFloat(); delay >= 1 && delay <= math.MaxInt32 {
		return time.Duration(delay) * time.Millisecond
	}
	return time.Millisecond
}

// callback returns the function that is a call's first argument, and the arguments to give it.
func (p *process) callback(call goja.FunctionCall, firstArgument int) (goja.Callable, []goja.Value) {
	f, ok := goja.AssertFunction(call.Argument(0))
	if !ok {
		panic(p.vm.NewTypeError("The callback must be a function"))
	}
	return f, slices.Clone(call.Arguments[min(firstArgument, len(call.Arguments)):])
}

// defineMicrotasks builds on a promise, since goja's queue of jobs takes nothing else.
// A task that throws rejects it, which ends the script as an uncaught error would.
func (p *process) defineMicrotasks() {
	promise, resolve, _ := p.vm.NewPromise()
	_ = resolve(nil) // it has no reactions to fail
	resolved := p.vm.ToValue(promise).(*goja.Object)
	then, bind := resolved.Get("then").Export().(native), p.vm.Get("Function").(*goja.Object).Get("bind").Export().(native)
	enqueue := func(call goja.FunctionCall) goja.Value {
		_, arguments := p.callback(call, 1)
		task := bind(goja.FunctionCall{This: call.Argument(0), Arguments: append([]goja.Value{goja.Undefined()}, arguments...)})
		then(goja.FunctionCall{This: resolved, Arguments: []goja.Value{task}})
		return nil
	}
	p.define("", "queueMicrotask", enqueue)
	p.define("process", "nextTick", enqueue)
}

// runTimer waits for the next timer and runs it. It reports whether there was one.
func (p *process) runTimer() (ran bool, err error) {
	t := &p.timers
	if t.Len() == len(t.unreferenced) {
		return false, nil
	}
	next := t.queue[0]
	p.wait(time.Until(next.due))
	if next.interval == 0 {
		heap.Pop(t)
	} else {
		t.last++
		next.due, next.order = time.Now().Add(next.interval), t.last
		heap.Fix(t, 0)
	}
	_, err = next.run(goja.Undefined(), next.arguments...)
	return true, err
}

func (p *process) wait(d time.Duration) {
	if p.opts.Wall && d > 0 {
		defer p.attached.Push(host.Label{Name: profile.NameIdle, Category: profile.CategoryIdle}).Pop()
	}
	time.Sleep(d)
}
