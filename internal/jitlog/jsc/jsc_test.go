package jsc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jsprof/jsprof/profile"
)

const text = "const a = [1].map((n) => {\n  return n;\n});\nconst b = [1].map((n) => {\n  return n;\n});\nfunction late() {}\n"

const sampleBatch = `5000 {"traces":[
{"timestamp":70.000,"frames":[{"sourceID":2,"name":"","location":"#AAAAAA:FTL:bc#7cp#1","line":2,"column":3,"category":"FTL","flags":0}]},
{"timestamp":70.001,"frames":[{"sourceID":2,"name":"","location":"#AAAAAA:DFG:bc#7","line":5,"column":3,"category":"DFG","flags":0}]},
{"timestamp":70.002,"frames":[{"sourceID":2,"name":"late","location":"#<nil>:None:<nil>","line":4294967295,"column":4294967295,"category":"Unknown Executable","flags":0}]},
{"timestamp":70.003,"frames":[{"sourceID":4294967295,"name":".wasm-function[spin]","category":"OMG"}]},
{"timestamp":70.004,"frames":[{"sourceID":4294967295,"name":"/a+/g","category":"RegExp"}]},
{"timestamp":70.005,"frames":[{"sourceID":4294967295,"name":"sleepSync","category":"Host"}]},
{"timestamp":70.006,"frames":[{"sourceID":4294967295,"name":"stringify","category":"Host"},{"sourceID":3,"name":"drain"}]}
],"sources":[{"sourceID":2,"url":"/a.js"},{"sourceID":3,"url":"/helper.js"}]}`

func apply(line string) (*profile.Builder, error) {
	b := profile.NewBuilder(profile.Meta{Start: time.UnixMilli(4000), ValueTypes: []profile.ValueType{profile.CPUTime}})
	s := New(Options{
		Period: time.Millisecond, Helper: "/helper.js", AddSource: b.Source,
		Load: func(url string) profile.Source { return profile.Source{URL: url, Text: text} },
	})
	return b, s.Apply(b, []byte(line))
}

func TestSamples(t *testing.T) {
	b, err := apply(sampleBatch)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, stack := range b.Samples.Stack {
		frame, function := b.Frames[b.Stacks[stack].Frame], b.FunctionOf(stack)
		got = append(got, fmt.Sprintf("%v %v %s@%d line %d bc %d %v",
			b.Samples.Time[i].Round(time.Millisecond), function.Kind, function.Name, function.Line, frame.Line, frame.Bytecode, frame.Tier))
	}
	want := []string{
		"994ms js (anonymous)@1 line 2 bc 7 optimized",
		"995ms js (anonymous)@4 line 5 bc 7 midtier",
		"996ms js late@7 line 0 bc 0 ",
		"997ms wasm spin@0 line 0 bc 0 optimized",
		"998ms regexp RegExp: a+@0 line 0 bc 0 ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func FuzzEngineOutput(f *testing.F) {
	f.Add([]byte(sampleBatch))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, _ := apply(string(data))
		if err := b.Validate(); err != nil {
			t.Fatal(err)
		}
	})
}
