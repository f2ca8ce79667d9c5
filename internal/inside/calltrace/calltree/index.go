package calltree

import "math/bits"

const goldenRatio = 0x9e3779b97f4a7c15

// Place is a node, and a hash of the chain of calls that led to it. The hash of a callee
// needs nothing from memory, so the processor can look up several calls at once.
type Place struct {
	Node Node
	hash uint32
}

func (p Place) hashOf(fn Func) uint32 {
	return (bits.RotateLeft32(p.hash, 13) + uint32(fn)) * (goldenRatio >> 32)
}

// recentCall counts a call until another takes its place.
type recentCall struct {
	caller Node
	fn     Func
	callee Node
	calls  uint32
}

const recentBits = 15

// recentCalls stands in front of the nodes. A large tree does not fit in the
// processor's caches, but the part of it that a program is busy with does.
type recentCalls struct {
	calls [1 << recentBits]recentCall
	used  []*recentCall
}

func (r *recentCalls) of(hash uint32) *recentCall { return &r.calls[hash>>(32-recentBits)] }

// maxListed is how many children a node links to. They were mostly made together, so they lie
// close to it, while each look into the index is a miss of the caches.
const maxListed = 6

// index is an open-addressed set of the nodes that their parents do not list, keyed by parent and function.
type index struct {
	slots        []Node
	shift, count int
}

// slot returns where a node is, or else the empty place for it.
func (x *index) slot(nodes []node, parent Node, fn Func) *Node {
	for i := (uint64(parent)*goldenRatio + uint64(fn)*0xd6e8feb86659fd93) >> x.shift; ; i = (i + 1) & uint64(len(x.slots)-1) {
		if n := x.slots[i]; n == Root || nodes[n].parent == parent && nodes[n].fn == fn {
			return &x.slots[i]
		}
	}
}

// reserve makes room for one more node.
func (x *index) reserve(nodes []node) {
	if 2*x.count < len(x.slots) {
		return
	}
	old, size := x.slots, max(8, bits.Len(uint(x.count))+2)
	x.slots, x.shift = make([]Node, 1<<size), 64-size
	for _, n := range old {
		if n != Root {
			*x.slot(nodes, nodes[n].parent, nodes[n].fn) = n
		}
	}
}

// link returns what leads to a child. If that holds Root there is no such child, and a new one belongs there.
func (t *Tree) link(parent Node, fn Func) (link *Node, isIndexed bool) {
	link = &t.nodes[parent].firstChild
	for range maxListed {
		if *link == Root || t.nodes[*link].fn == fn {
			return link, false
		}
		link = &t.nodes[*link].sibling
	}
	t.index.reserve(t.nodes)
	return t.index.slot(t.nodes, parent, fn), true
}
