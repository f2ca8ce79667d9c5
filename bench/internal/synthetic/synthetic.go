// Package synthetic makes large profiles for benchmarks.
package synthetic

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Profile returns a large program's profile: a random walk over a call graph of
// 5,000 functions, about 30 frames deep, with a stack for every six samples.
func Profile(samples int) *profile.Profile {
	const functions, callees, depth = 5000, 6, 30
	random := rand.New(rand.NewPCG(1, 2))
	b := profile.NewBuilder(profile.Meta{Program: "generated", Period: time.Millisecond, ValueTypes: []profile.ValueType{profile.CPUTime}})
	thread := b.Thread(profile.Thread{PID: 1, TID: 1, Name: "main", Engine: profile.V8})
	frames, calls := make([]profile.FrameID, functions), make([][callees]int, functions)
	for i := range frames {
		source := b.Source(profile.Source{URL: fmt.Sprintf("/app/node_modules/package%d/file%d.js", i/400, i/25)})
		line := int32(1 + i%25*20)
		function := b.Function(profile.Function{Name: fmt.Sprintf("function%d", i), Source: source, Line: line, Column: 1, Kind: profile.KindJS})
		frames[i] = b.Frame(profile.Frame{Function: function, Line: line + 2, Category: profile.CategoryJS})
		for c := range calls[i] {
			calls[i][c] = (i + 1 + random.IntN(300)) % functions
		}
	}
	path, stacks := []int{0}, []profile.StackID{b.Stack(0, frames[0])}
	for n := range samples {
		keep := max(1, len(path)-random.IntN(4))
		if random.IntN(40) == 0 {
			keep = 1 + random.IntN(len(path))
		}
		path, stacks = path[:keep], stacks[:keep]
		for target := depth/2 + random.IntN(depth); len(path) < target && random.IntN(8) > 0; {
			// Most calls go to a function's first callee, as they do in real programs.
			callee := calls[path[len(path)-1]][min(int(random.ExpFloat64()/3.3), callees-1)]
			path, stacks = append(path, callee), append(stacks, b.Stack(stacks[len(stacks)-1], frames[callee]))
		}
		b.AddSample(profile.Sample{Time: time.Duration(n+1) * time.Millisecond, Thread: thread, Stack: stacks[len(stacks)-1]}, int64(time.Millisecond))
	}
	return b.Profile
}
