package calltree

import "math/bits"

func hash(parent Node, fn Func) uint64 {
	return uint64(parent)*0x9e3779b97f4a7c15 + uint64(fn)*0xd6e8feb86659fd93
}

// recentCall counts a call until another takes its place.
type recentCall struct {
	caller Node
	fn     Func
	callee Node
	calls  uint32
}

const recentBits = 14

// recentCalls stands in front of the index. A large tree does not fit in the
// processor's caches, but the part of it that a program is busy with does.
type recentCalls struct {
	calls [1 << recentBits]recentCall
	used  []*recentCall
}

func (r *recentCalls) of(caller Node, fn Func) *recentCall {
	return &r.calls[hash(caller, fn)>>(64-recentBits)]
}

// index is an open-addressed set of nodes, keyed by parent and function.
type index struct {
	slots []Node
	shift int
}

func (x *index) slot(nodes []node, parent Node, fn Func) *Node {
	for i := hash(parent, fn) >> x.shift; ; i = (i + 1) & uint64(len(x.slots)-1) {
		if n := x.slots[i]; n == Root || nodes[n].parent == parent && nodes[n].fn == fn {
			return &x.slots[i]
		}
	}
}

// find returns Root if there is no such node.
func (x *index) find(nodes []node, parent Node, fn Func) Node { return *x.slot(nodes, parent, fn) }

func (x *index) addLast(nodes []node) {
	if 2*len(nodes) > len(x.slots) {
		x.rebuild(nodes)
		return
	}
	last := len(nodes) - 1
	*x.slot(nodes, nodes[last].parent, nodes[last].fn) = Node(last)
}

func (x *index) rebuild(nodes []node) {
	size := max(8, bits.Len(uint(len(nodes)))+2)
	x.slots, x.shift = make([]Node, 1<<size), 64-size
	for i, n := range nodes {
		*x.slot(nodes, n.parent, n.fn) = Node(i)
	}
}
