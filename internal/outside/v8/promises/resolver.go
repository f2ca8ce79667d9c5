package promises

import "github.com/jsprof/jsprof/internal/outside/v8/heap"

// ResolvedBy returns the promise that a value is the resolve or reject function of, or zero.
func (r *Reader) ResolvedBy(v heap.Value) heap.Value {
	if t := r.TypeOf(v); t < r.Function || t > r.Function+r.FunctionTypes || !r.isBuiltin(v) {
		return 0
	}
	promise, _ := r.settledBy(r.object(v, r.FunctionContext))
	return promise
}
