// Package calltree counts calls in a calling-context tree and turns it into
// profile samples. Every engine's tracer feeds it.
//
// A tracer calls [Tree.Enter] when a function starts and hands the result to
// [Tree.Leave] when it returns, throws or suspends. Since Leave names the place to
// go back to, an exception that skips some exits needs nothing more. A tracer that
// reads a clock calls [Tree.Elapse] ahead of each of these.
package calltree

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Indexes into a [Tree]'s own tables, which outlive any one profile builder.
type (
	// Source is a script; 0 is none.
	Source uint32
	// Func is a function.
	Func uint32
	// Node is a function under one chain of callers.
	Node uint32
)

// Root is the current node while no traced function runs.
const Root Node = 0

// truncated is the function at the root of all folded calls.
const truncated Func = 0

// DefaultMaxNodes keeps a tree, with its rows in a recording, under 200 MB.
const DefaultMaxNodes = 1 << 21

// Function describes a traced function as [profile.Function] does.
type Function struct {
	Name         string
	Source       Source
	Line, Column int32
	Kind         profile.Kind
	// Realm tells the global objects of one thread apart; 0 is its main one.
	Realm uint32
}

// Options describe a [Tree].
type Options struct {
	Thread profile.Thread
	// Timed adds a column of self time ahead of the calls.
	Timed bool
	// MaxNodes is the size at which the tree starts to fold; 0 is [DefaultMaxNodes].
	MaxNodes int
}

// ValueTypes returns the columns of a profile that trees are flushed into.
func ValueTypes(timed bool) []profile.ValueType {
	if timed {
		return []profile.ValueType{profile.WallTime, profile.Calls}
	}
	return []profile.ValueType{profile.Calls}
}

type node struct {
	parent Node
	fn     Func
	// These list the first few children of each node.
	firstChild, sibling Node
	// calls have not been settled yet.
	calls int64
}

// Tree is the calls of one thread. It is not safe for concurrent use.
type Tree struct {
	options   Options
	sources   []profile.Source
	functions []Function

	nodes    []node
	index    index
	current  Node
	recent   recentCalls
	foldRoot Node // 0 until the tree folds

	// counted holds the nodes that have calls; timed those that have time.
	counted, timed nodeSet
	times          []timing // by node
	totals         []total  // by function; zero outside of settleTimes
	probeCost      float64
	tooSmall       bool

	profiles
	output
}

// New returns an empty tree.
func New(options Options) *Tree {
	options.MaxNodes = cmp.Or(options.MaxNodes, DefaultMaxNodes)
	t := &Tree{
		options:   options,
		sources:   make([]profile.Source, 1),
		functions: []Function{truncated: {Name: profile.NameTruncated, Kind: profile.KindLabel}},
	}
	t.add(Root, truncated)
	return t
}

// AddSource registers a script.
func (t *Tree) AddSource(source profile.Source) Source {
	t.sources = append(t.sources, source)
	return Source(len(t.sources) - 1)
}

// AddFunction registers a function. Ids are consecutive, from 1.
func (t *Tree) AddFunction(function Function) Func {
	t.functions = append(t.functions, function)
	return Func(len(t.functions) - 1)
}

// Current returns the node of the function that is running.
func (t *Tree) Current() Node { return t.current }

// Enter counts a call of fn from the current node, and returns that node.
func (t *Tree) Enter(fn Func) (caller Node) {
	caller = t.current
	place := Place{Node: caller, hash: uint32(caller)}
	callee := t.CallAgain(place, fn)
	if callee.Node == Root {
		callee = t.Call(place, fn)
	}
	t.current = callee.Node
	return caller
}

// Resume is Enter for a function that goes on after an await or a yield: it is not counted again.
func (t *Tree) Resume(fn Func) (caller Node) {
	caller = t.current
	t.current = t.callee(caller, fn)
	return caller
}

// CallAgain counts a call that was made recently, and returns its place. For any other the
// place is at Root, and [Tree.Call] must follow. They are apart so that this one is inlined.
func (t *Tree) CallAgain(caller Place, fn Func) (callee Place) {
	callee.hash = caller.hashOf(fn)
	if r := t.recent.of(callee.hash); r.caller == caller.Node && r.fn == fn && r.calls != math.MaxUint32 {
		r.calls++
		callee.Node = r.callee
	}
	return callee
}

// Call counts a call and returns its place, for a tracer that keeps the stack itself.
func (t *Tree) Call(caller Place, fn Func) Place {
	callee := t.Reenter(caller, fn)
	r := t.recent.of(callee.hash)
	if r.fn == truncated {
		t.recent.used = append(t.recent.used, r)
	}
	t.forget(r)
	*r = recentCall{caller: caller.Node, fn: fn, callee: callee.Node, calls: 1}
	return callee
}

// Reenter is to [Tree.Call] what [Tree.Resume] is to [Tree.Enter].
func (t *Tree) Reenter(caller Place, fn Func) Place {
	return Place{Node: t.callee(caller.Node, fn), hash: caller.hashOf(fn)}
}

func (t *Tree) forget(r *recentCall) {
	if r.calls > 0 {
		t.counted.add(r.callee)
		t.nodes[r.callee].calls += int64(r.calls)
	}
	*r = recentCall{}
}

// Leave goes back to a node that Enter or Resume returned.
func (t *Tree) Leave(caller Node) { t.current = caller }

// callee finds or adds the node for a call. In a full tree a new chain of calls keeps
// only its last link, so a function's count and its direct callers stay exact.
func (t *Tree) callee(caller Node, fn Func) Node {
	if len(t.nodes) < t.options.MaxNodes || caller == Root {
		return t.child(caller, fn)
	}
	if link, _ := t.link(caller, fn); *link != Root {
		return *link
	}
	t.foldRoot = t.child(Root, truncated)
	return t.child(t.child(t.foldRoot, t.nodes[caller].fn), fn)
}

func (t *Tree) child(parent Node, fn Func) Node {
	link, isIndexed := t.link(parent, fn)
	if *link != Root {
		return *link
	}
	if isIndexed {
		t.index.count++
	}
	*link = Node(len(t.nodes))
	return t.add(parent, fn)
}

func (t *Tree) add(parent Node, fn Func) Node {
	n := Node(len(t.nodes))
	t.nodes = push(t.nodes, node{parent: parent, fn: fn})
	t.counted.cover(n)
	if t.options.Timed {
		t.times = push(t.times, timing{})
		t.timed.cover(n)
	}
	return n
}

// push appends to a slice that may grow large. Append would add only a quarter
// at a time, and fresh memory costs more than the tree's own work in it.
func push[T any](s []T, value T) []T {
	if len(s) == cap(s) {
		s = slices.Grow(s, len(s))
	}
	return append(s, value)
}

// Elapse charges the time since the previous probe to the current node. Only a
// timed tree takes it.
func (t *Tree) Elapse(d time.Duration) {
	if t.current == Root {
		return
	}
	t.timed.add(t.current)
	timing := &t.times[t.current]
	timing.intervals++
	timing.elapsed += d
}
