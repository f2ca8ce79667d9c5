package codemap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAgreesWithAPlainList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[int]
	var list []Range[int]
	remove := func(start, end uint64) {
		list = slices.DeleteFunc(list, func(r Range[int]) bool { return r.Start < end && start < r.End })
	}
	const space = 50_000
	for step := range 20_000 {
		start, size := random.Uint64N(space), 1+random.Uint64N(40)
		if step%1000 == 999 {
			size = 10_000
		}
		code := step
		if step%3 == 2 {
			moved := list[random.IntN(len(list))]
			size, code = moved.End-moved.Start, moved.Code
			m.Move(moved.Start, start)
		} else {
			m.Add(start, size, code)
		}
		remove(start, start+size)
		list = append(list, Range[int]{start, start + size, code})

		for _, address := range []uint64{start - 1, start, start + size - 1, start + size, random.Uint64N(space)} {
			var want Range[int]
			i := slices.IndexFunc(list, func(r Range[int]) bool { return r.Start <= address && address < r.End })
			if i >= 0 {
				want = list[i]
			}
			if got, ok := m.Find(address); got != want || ok != (i >= 0) {
				t.Fatalf("step %d: Find(%d) = %v, %v; want %v", step, address, got, ok, want)
			}
		}
	}
}

func TestUnknownCodeThatMovesHidesWhatWasThere(t *testing.T) {
	var m Map[string]
	m.Add(100, 10, "dead")
	m.Move(500, 104)
	if got, ok := m.Find(105); ok {
		t.Errorf("found %v under code that the log never named", got)
	}
}
