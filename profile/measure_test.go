package profile_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/profile"
)

func TestEachSampleBelongsToTheValueItMeasures(t *testing.T) {
	types := []profile.ValueType{profile.CPUTime, profile.AllocBytes, profile.AwaitTime}
	rapid.Check(t, func(t *rapid.T) {
		b, want := profile.NewBuilder(profile.Meta{ValueTypes: types}), make([][]int64, len(types))
		for _, column := range rapid.SliceOf(rapid.IntRange(0, 2)).Draw(t, "columns") {
			values := make([]int64, len(types))
			// Only a sample of the weight may weigh nothing.
			values[column] = rapid.Int64Range(int64(min(column, 1)), 3).Draw(t, "value")
			b.AddSample(profile.Sample{}, values...)
			want[column] = append(want[column], values[column])
		}
		// A recording without the other values must not make their samples its own.
		merged, err := profile.Merge(profile.NewBuilder(profile.Meta{ValueTypes: types[:1]}).Profile, b.Profile)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range []*profile.Profile{b.Profile, merged} {
			for column := range types {
				got := p.WeighedBy(column)
				if err := got.Validate(); err != nil || !slices.Equal(got.Meta.ValueTypes, types[column:column+1]) || !slices.Equal(got.Samples.Values[0], want[column]) {
					t.Fatalf("by %s: %v %v (%v), want %v", types[column].Name, got.Meta.ValueTypes, got.Samples.Values, err, want[column])
				}
			}
		}
	})
}
