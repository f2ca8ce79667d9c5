// Package gojaprof attaches a [host.Profiler] to goja runtimes.
//
//	var profiler host.Profiler
//	rt, err := gojaprof.Attach(&profiler, vm, host.Options{Name: "rules"})
//	...
//	defer rt.Close()
//	session := profiler.Start("", host.Sample)
//	vm.RunScript("rules.js", text)
//	result := session.Stop()
//
// Sampling needs nothing more, changes nothing in the interpreter and never makes it
// wait. Counting calls needs scripts that were compiled with [Compile].
package gojaprof

import (
	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/profile"
)

// Runtime is an attached goja runtime.
type Runtime struct {
	*host.Runtime
	vm        *goja.Runtime
	engine    *engine
	hasProbes bool
}

// Attach makes a runtime known to a profiler, and gives its scripts console.profile,
// console.profileEnd and performance.mark. Call it on the goroutine that runs the
// scripts, after setting any console or performance object of the host's own.
//
// It reads goja's private fields, and fails if a test of them does.
func Attach(p *host.Profiler, vm *goja.Runtime, options host.Options) (*Runtime, error) {
	l, err := checkedLayout()
	if err != nil {
		return nil, err
	}
	r := attach(p, l, vm, options)
	if err := r.defineGlobals(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func attach(p *host.Profiler, l *layout, vm *goja.Runtime, options host.Options) *Runtime {
	e := &engine{sampler: sampler{machine: l.machine(vm)}}
	return &Runtime{Runtime: p.Attach(e, options), vm: vm, engine: e}
}

// engine is a goja runtime as package host sees it.
type engine struct {
	sampler
	openCalls
	calibrating bool
}

func (e *engine) Name() profile.Engine { return profile.Goja }

func (e *engine) Depth() int { return e.depth() }

func (e *engine) Sample(frames []host.Frame) ([]host.Frame, bool) {
	frames, sound := e.sample(frames)
	if n := len(frames); n > 1 {
		if call, ok := frames[n-1].Code.(nativeCall); ok && e.isOperator(call.code) {
			frames = frames[:n-1]
		}
	}
	return frames, sound
}

func (e *engine) NewResolver() func(host.Frame) host.Location { return newResolver(e.layout).resolve }
