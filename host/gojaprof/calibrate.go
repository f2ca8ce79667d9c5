package gojaprof

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/profile"
)

var probeCost struct {
	once        sync.Once
	nanoseconds float64
}

// ProbeCost is measured once for the process.
func (e *engine) ProbeCost() float64 {
	if e.calibrating {
		return 0
	}
	probeCost.once.Do(func() { probeCost.nanoseconds = measureProbes(e.layout) })
	return probeCost.nanoseconds
}

// measureProbes times calls of an empty function with and without probes. The fastest
// of many short rounds is the one that nothing disturbed.
func measureProbes(l *layout) float64 {
	const rounds, calls = 20, 200
	text := fmt.Sprintf("(function () { function f(x) { return x } for (let i = 0; i < %d; i++) f(i) })()", calls)
	var profiler host.Profiler
	r := attach(&profiler, l, goja.New(), host.Options{})
	defer r.Close()
	r.engine.calibrating = true
	plain := goja.MustCompile("", text, false)
	traced, err := Compile("", text, TraceOptions{Time: true})
	if err != nil || r.defineProbes() != nil {
		return 0
	}
	with, without := int64(math.MaxInt64), int64(math.MaxInt64)
	for range rounds {
		began := time.Now()
		_, _ = r.vm.RunProgram(plain) // neither can throw
		without = min(without, int64(time.Since(began)))
		session := r.Start("", host.CountAndTime)
		_, _ = r.vm.RunProgram(traced)
		var sum int64
		for _, nanoseconds := range session.Stop().Column(profile.WallTime) {
			sum += nanoseconds
		}
		with = min(with, sum)
	}
	return float64(max(0, with-without)) / (2 * calls)
}
