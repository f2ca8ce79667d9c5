package profile_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jsprof/jsprof/profile"
)

func TestSortByTimeIsStable(t *testing.T) {
	for bits := range 64 {
		r := rand.New(rand.NewPCG(uint64(bits), 0))
		b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
		var rows []int64
		for row := range int64(300) {
			b.AddSample(profile.Sample{Time: time.Duration(r.Uint64()) >> bits}, row)
			rows = append(rows, row)
		}
		slices.SortStableFunc(rows, func(i, j int64) int { return cmp.Compare(b.Samples.Time[i], b.Samples.Time[j]) })
		if b.Samples.SortByTime(); !slices.IsSorted(b.Samples.Time) || !slices.Equal(b.Samples.Values[0], rows) {
			t.Fatalf("times of %d bits are out of order", 64-bits)
		}
	}
}
