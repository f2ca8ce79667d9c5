package v8cpu

import (
	"fmt"
	"slices"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/profile"
)

// tree gives the stack of each sample.
type tree struct {
	b     *profile.Builder
	nodes []node
	// Ids are nearly always small; sparse holds the rest. Both store an index plus one.
	dense  []uint32
	sparse map[uint32]uint32
	stacks []profile.StackID
	// leaves holds a stack for each node, or dealt plus an index into shares.
	leaves []profile.StackID
	shares []share
	// Most nodes run at one position only: first holds it, and placed any others.
	first  []placedStack
	placed map[placement]profile.StackID
	recent [8192]placedFrame
}

type placedFrame struct {
	from, to     profile.FrameID
	line, column int32
}

const dealt = 1 << 31

// share is one of the lines of a node. A file says how many samples each line
// had but not which, so they are dealt out in turn.
type share struct {
	stack       profile.StackID
	count, left int32
	next        uint32
}

type placement struct {
	stack        profile.StackID
	line, column int32
}

type placedStack struct {
	line, column int32
	stack        profile.StackID
}

// joined returns the nodes of all parts as one.
func joined(parts []*Part) *Part {
	if len(parts) == 1 {
		return parts[0]
	}
	all, nodes := new(Part), 0
	for _, p := range parts {
		nodes += len(p.nodes)
	}
	all.nodes = bulk.Reserved(all.nodes, nodes)
	for _, p := range parts {
		all.addNodes(p)
	}
	return all
}

func newTree(b *profile.Builder, p *Part, o *Options) (*tree, error) {
	t := &tree{b: b, nodes: p.nodes, dense: make([]uint32, 2*len(p.nodes)+1), sparse: map[uint32]uint32{}, placed: map[placement]profile.StackID{}}
	for i, n := range p.nodes {
		if t.index(int64(n.id)) >= 0 && !p.nested && !o.Lenient {
			return nil, fmt.Errorf("two nodes have the id %d", n.id)
		}
		if int(n.id) < len(t.dense) {
			t.dense[n.id] = uint32(i + 1)
		} else {
			t.sparse[n.id] = uint32(i + 1)
		}
	}
	if !p.nested {
		if err := t.link(p.edges, o.Lenient); err != nil {
			return nil, err
		}
	}
	var err error
	// Most nodes get a second stack, for the position that ran.
	b.Stacks = bulk.Reserved(b.Stacks, len(t.nodes)+max(len(t.nodes), len(p.ticks))+1)
	t.stacks, err = interchange.Stacks(b, len(t.nodes),
		func(i int) int { return int(int32(t.nodes[i].parent)) },
		func(i int) profile.FrameID {
			if i >= len(p.nodes) {
				return b.Label(profile.NameTruncated, profile.CategoryOther)
			}
			return o.frame(t.nodes[i].frame)
		})
	if err != nil {
		return nil, err
	}
	t.dealLines(p)
	return t, nil
}

// index returns the position of the node that has an id, or -1.
func (t *tree) index(id int64) int {
	if uint64(id) < uint64(len(t.dense)) {
		return int(t.dense[id]) - 1
	}
	if uint64(id) >= noParent {
		return -1
	}
	return int(t.sparse[uint32(id)]) - 1
}

// link turns the ids of parents into indexes. If lenient, those that are
// missing become one extra node.
func (t *tree) link(edges []edge, lenient bool) error {
	for _, e := range edges {
		child := t.index(int64(e.child))
		switch {
		case child >= 0 && (t.nodes[child].parent == noParent || t.nodes[child].parent == e.parent):
			t.nodes[child].parent = e.parent
		case child >= 0:
			return fmt.Errorf("node %d has two parents, %d and %d: the call tree has a cycle or a shared branch", e.child, t.nodes[child].parent, e.parent)
		case !lenient:
			return fmt.Errorf("node %d has the child %d, which does not exist", e.parent, e.child)
		}
	}
	orphans := false
	for i := range t.nodes {
		n := &t.nodes[i]
		switch parent := t.index(int64(n.parent)); {
		case parent >= 0:
			n.parent = uint32(parent)
		case n.parent == noParent, n.parent == 0:
			n.parent = noParent
		case lenient:
			n.parent, orphans = uint32(len(t.nodes)), true
		default:
			return fmt.Errorf("node %d has the parent %d, which does not exist", n.id, n.parent)
		}
	}
	if orphans {
		t.nodes = append(t.nodes, node{parent: noParent})
	}
	return nil
}

func (t *tree) dealLines(p *Part) {
	if t.leaves = t.stacks; len(p.ticks) == 0 {
		return
	}
	t.leaves = slices.Clone(t.stacks)
	var from uint32
	for i, n := range p.nodes {
		ticks, first, unplaced := p.ticks[from:n.ticks], len(t.shares), n.hits
		from = n.ticks
		for _, tick := range ticks {
			t.shares = append(bulk.Grown(t.shares), share{t.onLine(t.stacks[i], tick.line, 0), tick.count, tick.count, uint32(len(t.shares) + 1)})
			unplaced -= int64(tick.count)
		}
		if count := interchange.Position(unplaced); count > 0 && len(ticks) > 0 {
			t.shares = append(t.shares, share{t.stacks[i], count, count, 0})
		}
		switch last := len(t.shares) - 1; {
		case last == first:
			t.leaves[i], t.shares = t.shares[first].stack, t.shares[:first]
		case last > first:
			t.leaves[i], t.shares[last].next = profile.StackID(dealt+first), uint32(first)
		}
	}
}

// leaf returns the stack of a node's next sample.
func (t *tree) leaf(node int) profile.StackID {
	leaf := t.leaves[node]
	if leaf < dealt {
		return leaf
	}
	s := &t.shares[leaf-dealt]
	if s.left--; s.left == 0 {
		s.left, t.leaves[node] = s.count, profile.StackID(dealt+s.next)
	}
	return s.stack
}

// onLine returns a stack with its innermost frame at a position.
func (t *tree) onLine(stack profile.StackID, line, column int32) profile.StackID {
	s := t.b.Stacks[stack]
	// A function is mostly seen at the position at which it was seen last.
	recent := &t.recent[s.Frame%profile.FrameID(len(t.recent))]
	if recent.from == s.Frame && recent.line == line && recent.column == column && recent.to != 0 {
		return t.b.DistinctStack(s.Parent, recent.to)
	}
	frame := t.b.Frames[s.Frame]
	if t.b.Functions[frame.Function].Source == 0 {
		return stack // V8 gives the line of the caller
	}
	frame.Line, frame.Column = line, column
	*recent = placedFrame{from: s.Frame, to: t.b.Frame(frame), line: line, column: column}
	return t.b.DistinctStack(s.Parent, recent.to)
}

// placedLeaf is leaf for a sample that has a position of its own.
func (t *tree) placedLeaf(node int, line, column int64) profile.StackID {
	key := placement{t.stacks[node], interchange.Position(line), interchange.Position(column)}
	if t.first == nil {
		t.first = make([]placedStack, len(t.nodes))
	}
	first := &t.first[node]
	if first.stack == 0 {
		*first = placedStack{key.line, key.column, t.onLine(key.stack, key.line, key.column)}
	}
	if first.line == key.line && first.column == key.column {
		return first.stack
	}
	stack, ok := t.placed[key]
	if !ok {
		stack = t.onLine(key.stack, key.line, key.column)
		t.placed[key] = stack
	}
	return stack
}
