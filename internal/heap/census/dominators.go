package census

import (
	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
)

// tree is the dominator tree of the nodes that the root reaches. They are numbered in
// the order of a depth-first search, so a node comes after its dominator.
type tree struct{ node, dominator []uint32 }

type bitset []uint64

func (b bitset) has(n uint32) bool { return b[n/64]&(1<<(n%64)) != 0 }
func (b bitset) add(n uint32)      { b[n/64] |= 1 << (n % 64) }

// markOwned marks the root and what its owners reach.
func markOwned(g *graph.Graph) bitset {
	owned, pending := bitset(scratch.Make[uint64](g.Space, g.Len()/64+1)), scratch.Make[uint32](g.Space, g.Len())[:1]
	defer scratch.Free(g.Space, pending)
	owned.add(0)
	for len(pending) > 0 {
		node := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for edge := g.First[node]; edge < g.First[node+1]; edge++ {
			if to := g.To[edge]; !owned.has(to) && (node != 0 || g.Label[edge] == graph.ToOwner) {
				owned.add(to)
				pending = append(pending, to)
			}
		}
	}
	return owned
}

// search numbers the nodes, and sorts the edges as the algorithm of Lengauer and Tarjan needs them.
type search struct {
	*graph.Graph
	owned bitset
	// number is by node and counts from 1. The others are by that number less one.
	number, node, parent, semi []uint32
	// The nodes that refer to n and come after it are later[firstLater[n]:firstLater[n+1]].
	firstLater, later []uint32
}

// counts reports whether an edge counts. As in Chrome's DevTools, what the
// program itself can reach is not also credited to a cache of the engine or to the stack.
func (s *search) counts(from, to uint32) bool { return s.owned.has(from) || !s.owned.has(to) }

func (s *search) numberNodes() {
	// The next edge of each node on the way down is kept in semi, until the node is left.
	s.number[0], s.node = 1, append(s.node, 0)
	for at := uint32(0); ; {
		from := s.node[at]
		edge, end := s.semi[at], s.First[from+1]
		for edge < end && (s.number[s.To[edge]] != 0 || !s.counts(from, s.To[edge])) {
			edge++
		}
		switch {
		case edge < end:
			to, next := s.To[edge], uint32(len(s.node))
			s.node = append(s.node, to)
			s.number[to], s.parent[next], s.semi[at], s.semi[next] = next+1, at, edge+1, s.First[to]
			at = next
		case at == 0:
			s.semi[0] = 0
			return
		default:
			s.semi[at] = s.parent[at]
			at = s.parent[at]
		}
	}
}

// sortEdges lowers semi for each edge from an earlier node, and keeps the rest for later.
func (s *search) sortEdges() {
	s.firstLater = scratch.Make[uint32](s.Space, len(s.node)+1)
	each := func(visit func(from, to uint32)) {
		for node, number := range s.number {
			if number == 0 {
				continue
			}
			for _, to := range s.To[s.First[node]:s.First[node+1]] {
				if s.counts(uint32(node), to) {
					visit(number-1, s.number[to]-1)
				}
			}
		}
	}
	each(func(from, to uint32) {
		if from > to {
			s.firstLater[to]++
		} else {
			s.semi[to] = min(s.semi[to], from)
		}
	})
	for n := range s.node {
		s.firstLater[n+1] += s.firstLater[n]
	}
	s.later = scratch.Make[uint32](s.Space, int(s.firstLater[len(s.node)]))
	each(func(from, to uint32) {
		if from > to {
			s.firstLater[to]--
			s.later[s.firstLater[to]] = from
		}
	})
}

// dominators is the simple form of Lengauer and Tarjan's algorithm. Semi-NCA, its usual
// rival, takes quadratic time on a long list whose items are also in an array.
func dominators(g *graph.Graph) tree {
	array := func() []uint32 { return scratch.Make[uint32](g.Space, g.Len()) }
	s := &search{Graph: g, owned: markOwned(g)}
	s.number, s.node, s.parent, s.semi = array(), array()[:0], array(), array()
	s.numberNodes()
	s.sortEdges()
	scratch.Free(g.Space, s.owned)

	// A bucket is a list through one array: a node's own is empty by the time that it joins another.
	semi, ancestor, best, bucket, dominator := s.semi, s.parent, s.number, array(), array()
	var trail []uint32
	// lowest returns the node with the least semi on the way up from v through the nodes after done.
	lowest := func(v, done uint32) uint32 {
		trail = trail[:0]
		for u := v; ancestor[u] > done; u = ancestor[u] {
			trail = scratch.Append(g.Space, trail, u)
		}
		for n := len(trail) - 1; n >= 0; n-- {
			u := trail[n]
			up := ancestor[u]
			if semi[best[up]] < semi[best[u]] {
				best[u] = best[up]
			}
			ancestor[u] = ancestor[up]
		}
		return best[v]
	}
	for n := len(s.node) - 1; n >= 0; n-- {
		w := uint32(n)
		for v := bucket[w]; v != 0; v = bucket[v] {
			dominator[v] = w
			if u := lowest(v, w); semi[u] < semi[v] {
				dominator[v] = u
			}
		}
		for _, v := range s.later[s.firstLater[w]:s.firstLater[w+1]] {
			semi[w] = min(semi[w], semi[lowest(v, w)])
		}
		best[w] = w
		if semi[w] == ancestor[w] {
			dominator[w] = semi[w]
		} else {
			bucket[w], bucket[semi[w]] = bucket[semi[w]], w
		}
	}
	for w := range s.node {
		if dominator[w] != semi[w] {
			dominator[w] = dominator[dominator[w]]
		}
	}
	scratch.Free(g.Space, semi, ancestor, best, bucket, trail, s.firstLater, s.later)
	return tree{node: s.node, dominator: dominator[:len(s.node)]}
}
