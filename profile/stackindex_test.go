package profile

import (
	"math/rand/v2"
	"testing"
)

func TestEqualStacksShareAnIDWhereverTheyLie(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 2)), NewBuilder(Meta{})
	ids := map[Stack]StackID{}
	for range 20_000 {
		parent := StackID(random.IntN(len(b.Stacks)))
		for range random.IntN(5) {
			s, fresh := Stack{Frame: FrameID(random.IntN(3)), Parent: parent}, StackID(len(b.Stacks))
			if ids[s] == 0 {
				ids[s] = fresh
			}
			if parent = b.Stack(s.Parent, s.Frame); parent != ids[s] || b.Stacks[parent] != s {
				t.Fatalf("%+v has id %d, want %d", s, parent, ids[s])
			}
		}
	}
}
