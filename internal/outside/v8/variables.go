package v8

import (
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/request"
)

// This file reads the variables that closures capture, for [request.Scopes].

// The elements of a Context that come before its variables (src/objects/contexts.h).
const (
	contextScope = iota
	contextPrevious
	contextHeader
)

// ContextOf implements [request.Scopes].
func (c *labeller) ContextOf(closure heap.Value) heap.Value {
	if !c.isClosure(closure) {
		return 0
	}
	return c.Follow(c.Field(closure, c.promises.FunctionContext))
}

func (c *labeller) isContext(o heap.Value) bool {
	t := c.TypeOf(o)
	return t >= c.types.firstContext && t <= c.types.lastContext
}

// ScopeOf implements [request.Scopes].
func (c *labeller) ScopeOf(context heap.Value) (scope *request.Scope, outer heap.Value) {
	if !c.isContext(context) {
		return nil, 0
	}
	info, outer := c.Element(context, contextScope), c.Element(context, contextPrevious)
	if c.scopes[info] == nil {
		failures := c.Memory.Failures
		scope = c.readVariables(info, c.Length(context))
		// Only a native context has none before it.
		scope.TopLevel = !c.Element(c.Follow(outer), contextPrevious).IsPointer()
		if c.Memory.Failures != failures {
			return nil, 0
		}
		c.scopes[info] = scope
	}
	return c.scopes[info], outer
}

// readVariables reads the names and the VariableProperties of a ScopeInfo whose contexts have some length.
func (c *labeller) readVariables(info heap.Value, length int) *request.Scope {
	const maybeAssigned, ownNameInContext = 1 << 5, 2 << 12
	scope := &request.Scope{}
	if c.TypeOf(info) != c.types.scopeInfo {
		return scope
	}
	locals := c.scopeLocals(info)
	first := length - int(locals.count)
	if locals.flags&scopeHasName == ownNameInContext {
		first--
	}
	// A context may have an extension between its header and its variables.
	if first != contextHeader && first != contextHeader+1 {
		return scope
	}
	for n := range locals.count {
		variable := request.Variable{Index: uint64(first) + n, Assigned: c.Field(info, locals.properties+8*n).Smi()&maybeAssigned != 0}
		if locals.count < inlinedLocals {
			variable.Name, _ = c.Name(c.Field(info, locals.names+8*n))
		}
		scope.Variables = append(scope.Variables, variable)
	}
	return scope
}
