package gojaprof

import (
	"fmt"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/profile"
)

// condition is a probe that reports its event whenever goja asks whether it is true. It never is.
type condition struct {
	goja.Value
	runtime *host.Runtime
	event   host.Event
}

func (c *condition) ToBoolean() bool {
	c.runtime.Probe(c.event)
	return false
}

func (r *Runtime) probes() map[string]any {
	test := func(event host.Event) goja.Value {
		return &condition{Value: goja.Undefined(), runtime: r.Runtime, event: event}
	}
	report := func(event host.Event) func(goja.FunctionCall) goja.Value {
		return func(call goja.FunctionCall) goja.Value {
			r.Probe(event)
			return call.Argument(0)
		}
	}
	return map[string]any{
		probeCalled: test(host.Called), probeCalledUntimed: test(host.CalledUntimed), probeRan: report(host.Ran), probeResumed: report(host.Resumed),
		probeDelegate: r.delegate, probeWith: r.with,
	}
}

// declareProbes makes the probes global lexical variables, which no script can list.
var declareProbes = sync.OnceValues(func() (*goja.Program, error) {
	declaration := &ast.LexicalDeclaration{Token: token.LET}
	for name := range new(Runtime).probes() {
		declaration.List = append(declaration.List, &ast.Binding{Target: &ast.Identifier{Name: unistring.String(name)}})
	}
	return goja.CompileAST(&ast.Program{Body: []ast.Statement{declaration}, File: file.NewFile("", "", 1)}, false)
})

// RunInstrumented is [goja.Runtime.RunProgram] for a program that has probes. Attach does
// not define those, because with them each look-up of a global takes longer.
func (r *Runtime) RunInstrumented(program *goja.Program) (goja.Value, error) {
	if !r.hasProbes {
		if err := r.defineProbes(); err != nil {
			return nil, err
		}
		r.hasProbes = true
	}
	return r.vm.RunProgram(program)
}

func (r *Runtime) defineProbes() error {
	declare, err := declareProbes()
	if err == nil && r.vm.Get(probeCalled) == nil {
		_, err = r.vm.RunProgram(declare)
	}
	for name, probe := range r.probes() {
		if err == nil {
			err = r.vm.Set(name, probe)
		}
	}
	if err != nil {
		return fmt.Errorf("gojaprof: defining the probes: %w", err)
	}
	return nil
}

var hasProperty = sync.OnceValue(func() *goja.Program { return goja.MustCompile("", "(object, name) => name in object", true) })

// with keeps the object of a with statement from hiding the probes, as a proxy that
// claims every name would.
func (r *Runtime) with(call goja.FunctionCall) goja.Value {
	scope, ok := call.Argument(0).(*goja.Object)
	if !ok || !r.engine.isDynamic(scope) {
		return call.Argument(0)
	}
	has, err := r.vm.RunProgram(hasProperty())
	if err != nil {
		panic(err)
	}
	return r.vm.ToValue(r.vm.NewProxy(scope, &goja.ProxyTrapConfig{Has: func(_ *goja.Object, name string) bool {
		return !strings.HasPrefix(name, probePrefix) && asFunction(has)(goja.FunctionCall{Arguments: []goja.Value{scope, r.vm.ToValue(name)}}).ToBoolean()
	}}))
}

// Counted wraps a Go function so that its calls are counted and timed, under a name.
// Any other counts as part of its caller. Sampling shows all Go functions.
func (r *Runtime) Counted(name string, f func(goja.FunctionCall) goja.Value) func(goja.FunctionCall) goja.Value {
	function := &host.Function{Name: name, Kind: profile.KindHost}
	return func(call goja.FunctionCall) goja.Value {
		if r.Tracing() {
			r.engine.hide(function)
			defer r.engine.unhide()
			r.Probe(host.Called)
			defer r.Probe(host.Ran)
		}
		return f(call)
	}
}

// delegate stands between yield* and a generator. goja takes the delegating generator
// off the stack while the other runs, which would leave that one below the consumer.
func (r *Runtime) delegate(call goja.FunctionCall) goja.Value {
	e := r.engine
	iterable, ok := call.Argument(0).(*goja.Object)
	if !ok || !r.Tracing() || !e.isGenerator(iterable) {
		return call.Argument(0)
	}
	outer := &e.function(e.savedAt(e.savedContexts(), e.depth()-1).program).Function
	// below returns a method of target that runs below the outer generator.
	below := func(target *goja.Object, method goja.Value, result func(goja.Value) goja.Value) goja.Value {
		run := asFunction(method)
		if run == nil {
			return method
		}
		return r.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			e.hide(outer)
			defer e.unhide()
			return result(run(goja.FunctionCall{This: target, Arguments: call.Arguments}))
		})
	}
	standIn := r.vm.CreateObject(nil)
	_ = standIn.SetSymbol(goja.SymIterator, below(iterable, iterable.GetSymbol(goja.SymIterator), func(v goja.Value) goja.Value {
		iterator, ok := v.(*goja.Object)
		if !ok {
			return v
		}
		return r.vm.NewDynamicObject(forwarder(func(name string) goja.Value {
			return below(iterator, iterator.Get(name), func(v goja.Value) goja.Value { return v })
		}))
	})) // a new object takes any property
	return standIn
}

// forwarder is an object whose properties can only be read.
type forwarder func(name string) goja.Value

func (f forwarder) Get(name string) goja.Value { return f(name) }
func (forwarder) Set(string, goja.Value) bool  { return false }
func (forwarder) Has(string) bool              { return true }
func (forwarder) Delete(string) bool           { return false }
func (forwarder) Keys() []string               { return nil }
