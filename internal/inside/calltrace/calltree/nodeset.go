package calltree

import (
	"iter"
	"math/bits"
)

// nodeSet has a bit for each node. It gives its members in the order in which they lie
// in memory, so all that is done with them, up to the file and the closing table, runs straight through.
type nodeSet []uint64

// cover makes room for a node that follows all others.
func (s *nodeSet) cover(n Node) {
	if n%64 == 0 {
		*s = append(*s, 0)
	}
}

func (s nodeSet) add(n Node) { s[n/64] |= 1 << (n % 64) }

func (s nodeSet) len() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

func (s nodeSet) all() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Node(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
