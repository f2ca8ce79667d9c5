package tally

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// addSecond adds samples over a few hot functions and ever new cold ones, with native leaves to fold.
func addSecond(b *profile.Builder, second uint64) {
	random := rand.New(rand.NewPCG(second, 0))
	for range 1000 {
		var stack profile.StackID
		push := func(f profile.Function) { stack = b.Stack(stack, b.Frame(profile.Frame{Function: b.Function(f)})) }
		for range 8 {
			push(profile.Function{Name: fmt.Sprint("hot", random.IntN(1+random.IntN(20))), Kind: profile.KindJS, Source: b.Source(profile.Source{URL: "a.js"})})
		}
		switch random.IntN(4) {
		case 0:
			push(profile.Function{Name: fmt.Sprint("cold", random.Int()), Kind: profile.KindJS})
		case 1:
			push(profile.Function{Name: "memcpy", Kind: profile.KindNative, Mapping: b.Mapping(profile.Mapping{Path: "libc"})})
		case 2:
			stack = b.Stack(stack, b.Label(profile.NameUnknown, profile.CategoryOther))
		}
		b.AddSample(profile.Sample{Stack: stack}, 1+random.Int64N(1e6))
	}
	b.AddMarker(profile.Marker{Kind: profile.MarkerLost, Count: 2})
}

func TestRunningTotalsAgreeWithTheWholeProfile(t *testing.T) {
	meta := profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}}
	whole, part := profile.NewBuilder(meta), profile.NewBuilder(meta)
	var running Totals
	for second := range uint64(50) {
		addSecond(whole, second)
		addSecond(part, second)
		if n := running.Add(part.Profile); n != 1000 {
			t.Fatalf("counted %d samples", n)
		}
		if part.ClearEvents(); second%20 == 19 {
			running.Settle()
			part = profile.NewBuilder(meta)
		}
	}
	want, got := analysis.Weigh(analysis.Fold(whole.Profile)).Table(analysis.ByFunction), running.Table()
	if got.Totals != want.Totals || len(got.Rows) > 2*maxRows || len(want.Rows) <= 2*maxRows {
		t.Errorf("%+v in %d rows, want %+v in fewer than %d", got.Totals, len(got.Rows), want.Totals, len(want.Rows))
	}
	for i, row := range want.Rows[:20] {
		if got.Rows[i].Place != row.Place || got.Rows[i].Sums != row.Sums {
			t.Errorf("row %d is %+v, want %+v", i, got.Rows[i], row)
		}
	}
}
