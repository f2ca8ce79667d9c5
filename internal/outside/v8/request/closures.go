package request

import (
	"iter"

	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// Scopes reads the variables that closures capture.
type Scopes interface {
	// ContextOf returns a closure's context, or zero for any other value.
	ContextOf(closure heap.Value) heap.Value
	// ScopeOf describes a context, and returns the one around it. The scope is nil for any other value.
	ScopeOf(context heap.Value) (scope *Scope, outer heap.Value)
}

// Scope is what the contexts of one function or block have in common.
type Scope struct {
	Variables []Variable
	// TopLevel is set for that of a module or script.
	TopLevel bool
}

// Variable is an element of a context. Assigned says that it may get a second value.
type Variable struct {
	Name     string
	Index    uint64
	Assigned bool
}

// thing is a value that has been followed, and what a search can do with it.
type thing struct {
	heap.Value
	// context is that of a closure, and maySettle is set unless that is known not to be a promise's resolve or reject function.
	context            heap.Value
	maySettle          bool
	holder, subscriber bool
	// unset is for undefined and the hole, which a variable has until it gets its value.
	unset bool
}

func (t thing) matters() bool { return t.context != 0 || t.holder || t.subscriber }

// thingOf reads an old object only once. Most that a stack refers to are old, and each has a page to itself.
func (r *Reader) thingOf(v heap.Value) thing {
	t, known := r.things[v]
	if known || !v.IsPointer() || r.search.gaveUp() {
		return t
	}
	t.Value = r.follow(v)
	shape := r.shapeOf(t.Value)
	t.context, t.holder, t.subscriber = r.scopes.ContextOf(t.Value), shape.holders != nil, shape.subscriber
	t.maySettle = t.context != 0
	if r.isOld(v) && (t.context == 0 || r.isOld(t.context)) {
		// The context of a built-in has no variables.
		scope, _ := r.scopes.ScopeOf(t.context)
		t.maySettle = scope != nil && scope.Variables == nil
		t.unset = r.heap.TypeOf(v) == r.layout.Hole || r.heap.TypeOf(v) == r.heap.OddballType && (r.name(v) == "=undefined" || r.name(v) == "=hole")
		remember(r.things, v, t)
	}
	return t
}

// captures is what a context holds.
type captures struct {
	context, outer heap.Value
	scope          *Scope
	// constants are those that matter of the variables which only ever have one value.
	// What is left in any other may be from some earlier or later request.
	constants []thing
}

// capturesOf returns nil for the top level of a module, and for what is no context.
func (r *Reader) capturesOf(context heap.Value) *captures {
	if c, known := r.lasting[context]; known {
		return c
	}
	c, known := r.passing[context]
	if known || r.search.gaveUp() {
		return c
	}
	c = &captures{context: r.follow(context)}
	c.scope, c.outer = r.scopes.ScopeOf(c.context)
	lasts := c.scope != nil && r.isOld(context)
	if c.scope == nil || c.scope.TopLevel {
		c = nil
	} else {
		lasts = r.readConstants(c) && lasts && r.isOld(c.outer)
	}
	if lasts {
		remember(r.lasting, context, c)
	} else {
		r.passing[context] = c
	}
	return c
}

// readConstants reports whether they are final: all old, and none waiting for its value.
func (r *Reader) readConstants(c *captures) (final bool) {
	// A scope with more is a module that a bundler has wrapped.
	const most = 128
	if len(c.scope.Variables) > most {
		return true
	}
	final = true
	for _, variable := range c.scope.Variables {
		if variable.Assigned {
			continue
		}
		v := r.heap.Element(c.context, variable.Index)
		t := r.thingOf(v)
		if t.matters() {
			c.constants = append(c.constants, t)
		}
		_, lasts := r.things[v]
		final = final && (!v.IsPointer() || lasts && !t.unset)
	}
	return final
}

// contexts yields a context and those around it, short of the top level of its module.
func (r *Reader) contexts(context heap.Value) iter.Seq[*captures] {
	const deepest = 16
	return func(yield func(*captures) bool) {
		c := r.capturesOf(context)
		for n := 0; n < deepest && c != nil && yield(c); n++ {
			c = r.capturesOf(c.outer)
		}
	}
}

// captured yields the constants that a function with this context can see.
func (r *Reader) captured(context heap.Value) iter.Seq[thing] {
	return func(yield func(thing) bool) {
		for c := range r.contexts(context) {
			for _, t := range c.constants {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// Resolvers yields the closures that a function can see, one of which may settle the promise that it works for.
// RxJS, on which the interceptors of NestJS run, keeps that closure at the end of a line of subscribers.
func (r *Reader) Resolvers(context heap.Value) iter.Seq[heap.Value] {
	const longestLine = 64
	return func(yield func(heap.Value) bool) {
		for t := range r.captured(context) {
			for n := 0; n < longestLine && t.subscriber; n++ {
				next := r.get(t.Value, "destination")
				if t = r.thingOf(next); !t.subscriber {
					t = r.thingOf(r.get(next, "partialObserver", "error"))
				}
			}
			if t.maySettle && !yield(t.Value) {
				return
			}
		}
	}
}

// variable returns the nearest variable of a name that a closure can see, whether or not it is a constant.
func (r *Reader) variable(closure heap.Value, name string) (v heap.Value, found bool) {
	const deepest = 4
	context := r.thingOf(closure).context
	for range deepest {
		scope, outer := r.scopes.ScopeOf(context)
		if scope == nil || scope.TopLevel {
			break
		}
		for _, v := range scope.Variables {
			if v.Name == name {
				return r.variableAt(context, v.Index), true
			}
		}
		context = r.follow(outer)
	}
	return 0, false
}

func (r *Reader) variableAt(context heap.Value, index uint64) heap.Value {
	// V8 may put a cell in the place of a variable that is assigned, to watch it (src/objects/contexts.h).
	const cellValue = 8
	v := r.follow(r.heap.Element(context, index))
	if r.layout.ContextCell != heap.Absent && r.heap.TypeOf(v) == r.layout.ContextCell {
		return r.follow(r.heap.Field(v, cellValue))
	}
	return v
}
