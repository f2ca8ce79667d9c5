package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/outside/capture"
	"github.com/jsprof/jsprof/internal/outside/capture/take"
	"github.com/jsprof/jsprof/internal/outside/describe"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

// replay times the two stages on a capture of each program, with no target to add noise. A replayed
// read costs far less than a system call, so reads are counted.
func replay() {
	for _, program := range chosenPrograms() {
		command := exec.Command(node, program.Args...)
		command.Dir = program.Dir
		r := capture.NewReplay(must.Get(take.Command(command, time.Millisecond, 5*time.Millisecond, nil)))
		var fast, slow []float64
		var samples, reads int
		var before, after runtime.MemStats
		r.Fault = func(read capture.PageRead) []byte {
			reads = read.Number
			return read.Page
		}
		for range *rounds {
			runtime.GC()
			runtime.ReadMemStats(&before)
			walker, start := walk.New(walk.Options{System: r, Engines: pipeline.Engines()}), time.Now()
			r.Run(walker)
			walked := time.Now()
			rec := sink.New(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}}, nil)
			describe.New(rec).Add(walker.Batch)
			fast, slow, samples = append(fast, milliseconds(walked.Sub(start))), append(slow, milliseconds(time.Since(walked))), rec.Builder().Samples.Len()
			runtime.ReadMemStats(&after)
		}
		fmt.Printf("%s: %d samples; the fast stage takes %.1f ms and reads %d pages, the slow stage %.1f ms; they allocate %.1f MB\n",
			program.Name, samples, timing.Median(fast), reads, timing.Median(slow), float64(after.TotalAlloc-before.TotalAlloc)/(1<<20))
	}
}
