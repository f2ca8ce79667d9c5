package promises

import "github.com/jsprof/jsprof/internal/outside/v8/heap"

// IsGenerator reports whether an object is the state of an async function or an async generator.
func (r *Reader) IsGenerator(o heap.Value) bool {
	t := r.TypeOf(o)
	return t == r.AsyncFunction || t == r.AsyncGenerator
}

// IsSuspended reports whether a generator neither runs nor has ended.
func (r *Reader) IsSuspended(generator heap.Value) bool {
	continuation := r.Field(generator, generatorContinuation)
	return !continuation.IsPointer() && continuation.Smi() >= 0
}

// HasEnded reports whether a generator will never be suspended again.
func (r *Reader) HasEnded(generator heap.Value) bool {
	const closed = -1
	promise := r.As(r.object(generator, GeneratorResult), r.Promise)
	return promise != 0 && !r.IsPending(promise) || r.Field(generator, generatorContinuation).Smi() == closed
}

// PromiseOf returns what a generator will settle next, or zero.
func (r *Reader) PromiseOf(generator heap.Value) heap.Value {
	result := r.object(generator, GeneratorResult)
	if r.TypeOf(result) == r.Request {
		result = r.object(result, requestPromise)
	}
	return r.As(result, r.Promise)
}

// Closure returns a generator's function.
func (r *Reader) Closure(generator heap.Value) heap.Value {
	return r.object(generator, generatorFunction)
}

// Context returns the context in which a generator was last suspended.
func (r *Reader) Context(generator heap.Value) heap.Value {
	return r.object(generator, generatorContext)
}

// Receiver returns a generator's this.
func (r *Reader) Receiver(generator heap.Value) heap.Value {
	return r.object(generator, generatorReceiver)
}

// Registers returns the array of a generator's parameters, which its saved registers follow.
func (r *Reader) Registers(generator heap.Value) heap.Value {
	return r.object(generator, generatorRegisters)
}

// Position returns where a generator is suspended, in the form of an interpreter frame's offset.
func (r *Reader) Position(generator heap.Value) int32 {
	return r.Field(generator, generatorPosition).Smi()
}
