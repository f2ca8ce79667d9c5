// Package promises finds what waits for a promise in V8's heap: suspended async functions, and callbacks.
//
// Settling a promise overwrites the only link to those that wait for it. So the answers
// are true of one moment only, and the heap's thread should not run while they are read.
package promises

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Layout is what differs between builds.
type Layout struct {
	Promise, Capability, Reaction          heap.Type
	FulfilJob, RejectJob, ThenableJob      heap.Type
	AsyncFunction, AsyncGenerator, Request heap.Type
	AwaitContext, Function                 heap.Type
	// FunctionTypes is how many types of closure follow Function.
	FunctionTypes                                 heap.Type
	FunctionShared, FunctionContext, SharedScript uint64
	OddballKind                                   uint64
	// DataFirst is set where jobs and reactions begin with their embedder data, and do not end with it.
	DataFirst bool
}

// Offsets that are the same in every supported version.
const (
	// src/objects/js-generator.tq
	generatorFunction     = 24
	generatorContext      = 32
	generatorReceiver     = 40
	generatorPosition     = 48
	generatorContinuation = 64
	generatorRegisters    = 72
	// GeneratorResult is an async function's promise, and an async generator's queue of requests.
	GeneratorResult = 80
	requestPromise  = 32

	// src/objects/js-promise.tq
	promiseReactions = 24
	PromiseFlags     = 32

	// src/objects/promise.tq. All but the first move by a word with Layout.DataFirst.
	capabilityPromise = 8
	reactionNext      = 8
	thenablePromise   = 16
	thenableValue     = 24
	// A job is made in the place of its reaction, so these are the same in both.
	handlerField = 24
	promiseField = 32
	dataField    = 40

	// A context has a length, a scope and a parent ahead of its slots (src/objects/contexts.tq).
	firstSlot = 32
)

// Link is one party that runs when a promise settles.
type Link struct {
	// Generator is the state of an async function or async generator. If it is zero, Callback is what was given to then or its like.
	Generator, Callback heap.Value
	// Promise is what the party will settle in its turn, or zero.
	Promise heap.Value
	// Data is the continuation-preserved embedder data with which it runs.
	Data heap.Value
	// Shared is set if other async functions wait for the same promise. This link leads to the one that began to wait first.
	Shared bool
}

// Reader reads promises. Like its heap, it must not outlive a major collection.
type Reader struct {
	*heap.Heap
	*Layout
	// builtins says of shared functions whether they have no script.
	builtins map[heap.Value]bool
	// task is the microtask that runs, if that is known.
	task heap.Value
	// steps is what is left of the current search's budget.
	steps int
}

// New returns a reader of the promises in a heap.
func New(h *heap.Heap, layout *Layout) *Reader {
	return &Reader{Heap: h, Layout: layout, builtins: map[heap.Value]bool{}}
}

// object returns the object in a field. A thread may be stopped in the middle of a scavenge.
func (r *Reader) object(o heap.Value, offset uint64) heap.Value { return r.Follow(r.Field(o, offset)) }

func (r *Reader) shifted(offset uint64) uint64 {
	if r.DataFirst {
		return offset + 8
	}
	return offset
}

// IsJob reports whether an object is a microtask that a promise has queued.
func (r *Reader) IsJob(o heap.Value) bool {
	t := r.TypeOf(o)
	return t == r.FulfilJob || t == r.RejectJob || t == r.ThenableJob
}

// Job returns the party that a microtask runs. It is empty for any other object.
// Later searches also look at the jobs that are queued behind this one.
func (r *Reader) Job(task heap.Value) Link {
	r.task = task
	switch r.TypeOf(task) {
	case r.FulfilJob, r.RejectJob:
		return r.link(task)
	case r.ThenableJob:
		link := Link{Promise: r.As(r.object(task, r.shifted(thenablePromise)), r.Promise)}
		if r.DataFirst {
			link.Data = r.object(task, 8)
		}
		return link
	}
	return Link{}
}

// link reads a reaction or its job.
func (r *Reader) link(o heap.Value) Link {
	link, passesOn := r.calling(r.object(o, r.shifted(handlerField)))
	if passesOn {
		link.Promise = r.promiseIn(r.object(o, r.shifted(promiseField)))
	}
	if link.Data = r.object(o, dataField); r.DataFirst {
		link.Data = r.object(o, 8)
	}
	return link
}

// Calling returns the party that a function stands for: the function itself, unless it is a built-in that resumes or settles something.
func (r *Reader) Calling(function heap.Value) Link {
	link, _ := r.calling(function)
	return link
}

// calling also reports whether what follows is up to the promise that then has returned.
func (r *Reader) calling(handler heap.Value) (link Link, passesOn bool) {
	if t := r.TypeOf(handler); t < r.Function || t > r.Function+r.FunctionTypes {
		return Link{}, true
	}
	context := r.object(handler, r.FunctionContext)
	switch {
	case r.TypeOf(context) == r.AwaitContext:
		if generator := r.object(context, firstSlot); r.IsGenerator(generator) {
			link = Link{Generator: generator, Promise: r.PromiseOf(generator)}
		}
		return link, false
	case !r.isBuiltin(handler):
		return Link{Callback: handler}, true
	}
	promise, settles := r.settledBy(context)
	return Link{Promise: promise}, !settles
}

// IsSettled takes the flags of a promise.
func IsSettled(flags heap.Value) bool {
	const statusMask = 3
	return flags.Smi()&statusMask != 0
}

// IsPending takes a promise, or zero.
func (r *Reader) IsPending(promise heap.Value) bool {
	return promise != 0 && !IsSettled(r.Field(promise, PromiseFlags))
}

// IsTrue reports whether a value is JavaScript's true.
func (r *Reader) IsTrue(v heap.Value) bool {
	const kindTrue = 1
	return r.TypeOf(v) == r.OddballType && r.Field(v, r.OddballKind).Smi() == kindTrue
}

func (r *Reader) isBuiltin(closure heap.Value) bool {
	shared := r.object(closure, r.FunctionShared)
	builtin, known := r.builtins[shared]
	if !known {
		builtin = r.TypeOf(r.object(shared, r.SharedScript)) == r.OddballType
		r.builtins[shared] = builtin
	}
	return builtin
}

// settledBy reports whether a built-in with this context settles a promise, and returns that unless it is too late.
// Resolving functions, as in Promise.race, hold the promise. The elements of Promise.all and its like hold a capability.
func (r *Reader) settledBy(context heap.Value) (promise heap.Value, settles bool) {
	const shortest, longest = 3, 5
	length := r.Length(context)
	if length < shortest || length > longest {
		return 0, false
	}
	first, second := r.object(context, firstSlot), heap.Value(0)
	if length == longest {
		second = r.object(context, firstSlot+8)
	}
	switch {
	case r.TypeOf(second) == r.Capability:
		return r.promiseIn(second), true
	case r.TypeOf(first) != r.Promise:
		return 0, false
	case r.IsTrue(second):
		// It has been resolved with another promise. Later versions drop the promise instead.
		return 0, true
	}
	return first, true
}

// promiseIn returns a promise as it is, and that of a capability.
func (r *Reader) promiseIn(o heap.Value) heap.Value {
	if r.TypeOf(o) == r.Capability {
		o = r.object(o, capabilityPromise)
	}
	return r.As(o, r.Promise)
}

// Awaiters appends those that wait for a promise, nearest first. Each link has a generator that is suspended, or a
// callback. whole is false if the chain is longer than a search may take.
func (r *Reader) Awaiters(links []Link, promise heap.Value) (_ []Link, whole bool) {
	const budget = 256
	r.steps = budget
	return r.follow(links, promise), r.steps > 0
}

func (r *Reader) follow(links []Link, promise heap.Value) []Link {
	for ; r.steps > 0 && r.IsPending(promise); r.steps-- {
		reaction := r.reaction(promise, promiseReactions)
		if reaction == 0 {
			promise = r.adopter(promise)
			continue
		}
		if r.reaction(reaction, r.shifted(reactionNext)) != 0 {
			return r.choose(links, reaction)
		}
		links, promise = r.add(links, reaction)
	}
	return links
}

// adopter returns the promise that has just been resolved with this one, or zero. A job
// links the two, and until its turn comes they are linked only in the queue (src/execution/microtask-queue.h).
func (r *Reader) adopter(promise heap.Value) heap.Value {
	const size, capacity, start, ring, mostJobs = 8, 16, 24, 32, 32
	var context heap.Value
	switch r.TypeOf(r.task) {
	case r.ThenableJob:
		context = r.object(r.task, r.shifted(8))
	case r.FulfilJob, r.RejectJob:
		context = r.object(r.task, r.shifted(16))
	default:
		return 0
	}
	// A native context has its queue behind its slots.
	native, memory := r.NativeContext(r.Map(context)), r.Memory
	queue := memory.Word(r.ArrayData(native) + 8*uint64(r.Length(native)))
	for n := range min(memory.Word(queue+size), mostJobs) {
		index := (memory.Word(queue+start) + n) & (memory.Word(queue+capacity) - 1)
		job := r.As(r.Follow(heap.Value(memory.Word(memory.Word(queue+ring)+8*index))), r.ThenableJob)
		if r.object(job, r.shifted(thenableValue)) == promise {
			return r.As(r.object(job, r.shifted(thenablePromise)), r.Promise)
		}
	}
	return 0
}

func (r *Reader) reaction(o heap.Value, offset uint64) heap.Value {
	return r.As(r.object(o, offset), r.Reaction)
}

// add appends a reaction's party if it has one, and returns the promise that the chain goes on with.
func (r *Reader) add(links []Link, reaction heap.Value) ([]Link, heap.Value) {
	link := r.link(reaction)
	if link.Generator != 0 {
		// Functions that await each other make a ring.
		again := slices.ContainsFunc(links, func(other Link) bool { return other.Generator == link.Generator })
		if again || !r.IsSuspended(link.Generator) {
			return links, 0
		}
	}
	if link.Generator != 0 || link.Callback != 0 {
		links = append(links, link)
	}
	return links, link.Promise
}

// choose follows the oldest of a promise's reactions that leads to an async function. Most others only clean up.
// A promise for which a crowd waits belongs to none of them.
func (r *Reader) choose(links []Link, newest heap.Value) []Link {
	const crowd = 32
	var reactions []heap.Value
	for reaction := newest; reaction != 0; reaction = r.reaction(reaction, r.shifted(reactionNext)) {
		if len(reactions) == crowd {
			return links
		}
		reactions = append(reactions, reaction)
	}
	var chosen []Link
	start := len(links)
	for _, reaction := range slices.Backward(reactions) {
		if r.steps <= 0 {
			break
		}
		r.steps--
		branch := r.follow(r.add(slices.Clip(links), reaction))
		switch awaited := slices.ContainsFunc(branch[start:], func(link Link) bool { return link.Generator != 0 }); {
		case awaited && chosen != nil:
			chosen[start].Shared = true
			return chosen
		case awaited:
			chosen = branch
		}
	}
	if chosen == nil {
		return links
	}
	chosen[start].Shared = chosen[start].Shared || r.steps <= 0
	return chosen
}
