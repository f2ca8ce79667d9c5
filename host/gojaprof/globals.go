package gojaprof

import (
	"fmt"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/profile"
)

func (r *Runtime) defineGlobals() error {
	for _, method := range []struct {
		owner, name string
		run         func(string)
	}{
		{"console", "profile", r.StartFromScript},
		{"console", "profileEnd", r.StopFromScript},
		{"performance", "mark", func(name string) { r.Mark(name, profile.CategoryOther) }},
	} {
		if err := r.extend(method.owner, method.name, method.run); err != nil {
			return fmt.Errorf("gojaprof: defining %s.%s: %w", method.owner, method.name, err)
		}
	}
	return nil
}

// extend makes a method of a global object call run with its first argument, and then
// do whatever it did before.
func (r *Runtime) extend(global, name string, run func(string)) error {
	owner, ok := r.vm.Get(global).(*goja.Object)
	if !ok {
		owner = r.vm.NewObject()
		if err := r.vm.Set(global, owner); err != nil {
			return err
		}
	}
	previous := asFunction(owner.Get(name))
	method := func(call goja.FunctionCall) goja.Value {
		text := ""
		if first := call.Argument(0); !goja.IsUndefined(first) {
			text = first.String()
		}
		r.Probe(host.Ran) // the caller's time so far belongs to the titles so far
		run(text)
		if previous != nil {
			return previous(call)
		}
		return goja.Undefined()
	}
	if owner.Set(name, method) == nil {
		return nil
	}
	// A Go struct or a frozen object takes no new property, so an heir stands in for it.
	heir := r.vm.CreateObject(owner)
	if err := heir.DefineDataProperty(name, r.vm.ToValue(method), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE); err != nil {
		return err
	}
	return r.vm.Set(global, heir)
}

// asFunction returns a way to call a value in which exceptions stay panics, or nil.
func asFunction(v goja.Value) func(goja.FunctionCall) goja.Value {
	call, ok := goja.AssertFunction(v)
	if !ok {
		return nil
	}
	// Unlike the wrapper, this never runs the promise jobs.
	if direct, ok := v.Export().(func(goja.FunctionCall) goja.Value); ok {
		return direct
	}
	return func(c goja.FunctionCall) goja.Value {
		result, err := call(c.This, c.Arguments...)
		if err != nil {
			panic(err)
		}
		return result
	}
}
