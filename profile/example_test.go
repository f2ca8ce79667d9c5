package profile_test

import (
	"fmt"
	"log"
	"time"

	"github.com/jsprof/jsprof/profile"
)

func ExampleBuilder() {
	b := profile.NewBuilder(profile.Meta{Period: time.Millisecond, ValueTypes: []profile.ValueType{profile.CPUTime}})
	script := b.Source(profile.Source{URL: "/app/server.js"})
	frame := func(name string, start, running int32) profile.FrameID {
		function := b.Function(profile.Function{Name: name, Source: script, Line: start, Kind: profile.KindJS})
		return b.Frame(profile.Frame{Function: function, Line: running, Category: profile.CategoryJS})
	}
	caller := b.Stack(0, frame("handle", 10, 14))
	b.AddSample(profile.Sample{
		Time:   time.Millisecond,
		Thread: b.Thread(profile.Thread{PID: 42, TID: 42, Name: "main"}),
		Stack:  b.Stack(caller, frame("parse", 30, 31)),
	}, int64(time.Millisecond))

	p := b.Profile
	for _, id := range p.AppendFrames(nil, p.Samples.Stack[0]) {
		function := &p.Functions[p.Frames[id].Function]
		fmt.Printf("%s at %s:%d\n", function.Name, p.File(function), p.Frames[id].Line)
	}
	// Output:
	// parse at /app/server.js:31
	// handle at /app/server.js:14
}

func ExampleMerge() {
	startedAt := func(second int64) *profile.Profile {
		b := profile.NewBuilder(profile.Meta{Start: time.Unix(second, 0), ValueTypes: []profile.ValueType{profile.CPUTime}})
		b.AddSample(profile.Sample{Time: time.Millisecond}, int64(time.Millisecond))
		return b.Profile
	}
	merged, err := profile.Merge(startedAt(1002), startedAt(1000))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(merged.Samples.Time)
	// Output: [1ms 2.001s]
}
