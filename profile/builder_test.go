package profile

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEqualStacksHaveOneID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, ids := NewBuilder(Meta{ValueTypes: []ValueType{CPUTime}}), map[string]StackID{}
		for _, path := range rapid.SliceOfN(rapid.StringMatching("[abc]{0,12}"), 1, 200).Draw(t, "paths") {
			var stack StackID
			var frames []FrameID
			for _, name := range path {
				frames = slices.Insert(frames, 0, b.Label(string(name), CategoryOther))
				stack = b.Stack(stack, frames[0])
			}
			if id, seen := ids[path]; seen && id != stack || !slices.Equal(b.AppendFrames(nil, stack), frames) {
				t.Fatalf("%q has id %d, and had %d", path, stack, id)
			}
			ids[path] = stack
		}
		if err := b.Validate(); err != nil {
			t.Fatal(err)
		}
	})
}
