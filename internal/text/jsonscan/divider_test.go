package jsonscan_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/text/jsonscan"
)

// readIDs returns the ids in an object's arrays, how many of them other goroutines read, and the error.
func readIDs(text string, divide bool) (ids []int64, shared int, err error) {
	read := func(ids *[]int64, s *jsonscan.Scanner) {
		for key := range s.Members() {
			if string(key) == "id" {
				*ids = append(*ids, s.Int())
			}
		}
	}
	divider := jsonscan.Divider[*[]int64]{New: func() *[]int64 { return new([]int64) }, Read: read}
	s := jsonscan.New(strings.NewReader(text))
	for range s.Members() {
		start := s.Offset()
		for range s.Elements() {
			if divide {
				divider.Divide(s, start, func(more *[]int64) { ids, shared, *more = append(ids, *more...), shared+len(*more), nil })
			}
			read(&ids, s)
		}
	}
	return ids, shared, s.End()
}

func TestDividingChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	// Each of these looks like the boundary of two elements, or hides one.
	decoys := []string{`[{"id":1},{"id":2},{"id":3}]`, `"},{\"id\":4},{"`, `{"id":5}`, `"` + strings.Repeat("long", 80_000) + `"`}
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		comma := rapid.SampledFrom([]string{",", ",\n", " ,\r\n\t"}).Draw(t, "comma")
		decoy := rapid.IntRange(0, len(decoys)-1).Draw(t, "decoy")
		rarity := max(len(decoys[decoy])/100, rapid.SampledFrom([]int{1, 5, 1000}).Draw(t, "rarity"))
		array := func() string {
			elements := make([]string, random.IntN(3000))
			for i := range elements {
				value := `"` + strings.Repeat("x", random.IntN(300)) + `"`
				if random.IntN(rarity) == 0 {
					value = decoys[decoy]
				}
				elements[i] = fmt.Sprintf(`{"id":%d,"value":%s}`, i, value)
			}
			return "[" + strings.Join(elements, comma) + "]"
		}
		text := `{"a":` + array() + `,"b":` + array() + "}"
		at := random.IntN(len(text))
		switch damage := rapid.SampledFrom([]string{"none", "cut", `"`, "]", "}"}).Draw(t, "damage"); damage {
		case "none":
		case "cut":
			text = text[:at]
		default:
			text = text[:at] + damage + text[at:]
		}
		want, _, wantErr := readIDs(text, false)
		got, _, err := readIDs(text, true)
		if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("got %d ids and %v, want %d and %v", len(got), err, len(want), wantErr)
		}
	})
}

func TestMostOfALongArrayIsShared(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	ids, shared, err := readIDs(`{"a":[`+strings.Repeat(`{"id":1,"b":[{"c":2},{"c":3}]},`, 50_000)+`{}]}`, true)
	if err != nil || len(ids) != 50_000 || shared < 45_000 {
		t.Errorf("%d of %d elements were shared; error %v", shared, len(ids), err)
	}
}
