package jsonwrite_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/text/jsonwrite"
)

func TestNumbers(t *testing.T) {
	exact := func(n, unit int64) string {
		return strings.TrimSuffix(strings.TrimRight(big.NewRat(n, unit).FloatString(6), "0"), ".")
	}
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []int64{0, 9999, 10_000, 99_999_999, 100_000_000, -1, -1_000_000}
	for range 20_000 {
		numbers = append(numbers, random.Int64()>>random.IntN(63)*(1-2*random.Int64N(2)))
	}
	for _, n := range numbers {
		var got strings.Builder
		err := jsonwrite.New(&got).Int(n).Raw(" ").Micros(n).Raw(" ").Millis(n).Flush()
		if want := fmt.Sprint(n, " ", exact(n, 1e3), " ", exact(n, 1e6)); got.String() != want || err != nil {
			t.Fatalf("got %s, want %s (%v)", &got, want, err)
		}
	}
}

func TestIntsAreThoseOfTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOf(rapid.OneOf(rapid.Int64(), rapid.Int64Range(-1, 1e8+1))).Draw(t, "values")
		values := slices.Repeat(some, rapid.SampledFrom([]int{1, 1 << 8, 1 << 12}).Draw(t, "repeats"))
		var out strings.Builder
		err := jsonwrite.New(&out).Ints(len(values), func(first int, batch []int64) { copy(batch, values[first:]) }).Flush()
		if want := strings.ReplaceAll(fmt.Sprint(values), " ", ","); err != nil || out.String() != want {
			t.Fatalf("got %s, want %s; error %v", &out, want, err)
		}
	})
}
