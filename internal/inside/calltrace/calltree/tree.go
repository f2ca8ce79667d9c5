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

	// counted lists the nodes that have calls; timed those that have time.
	counted, timed []Node
	times          []timing // by node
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
	t.index.rebuild(nil)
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
	if t.current = t.CallAgain(caller, fn); t.current == Root {
		t.current = t.Call(caller, fn)
	}
	return caller
}

// Resume is Enter for a function that goes on after an await or a yield: it is not counted again.
func (t *Tree) Resume(fn Func) (caller Node) {
	caller = t.current
	t.current = t.callee(caller, fn)
	return caller
}

// CallAgain counts a call that was made recently, and returns its node. For any other it
// returns Root, and [Tree.Call] must follow. They are apart so that this one is inlined.
func (t *Tree) CallAgain(caller Node, fn Func) Node {
	r := t.recent.of(caller, fn)
	if r.caller != caller || r.fn != fn || r.calls == math.MaxUint32 {
		return Root
	}
	r.calls++
	return r.callee
}

// Call counts a call and returns its node, for a tracer that keeps the stack of nodes itself.
func (t *Tree) Call(caller Node, fn Func) Node {
	r := t.recent.of(caller, fn)
	if r.fn == truncated {
		t.recent.used = append(t.recent.used, r)
	}
	t.forget(r)
	*r = recentCall{caller: caller, fn: fn, callee: t.callee(caller, fn), calls: 1}
	return r.callee
}

func (t *Tree) forget(r *recentCall) {
	if r.calls > 0 {
		n := &t.nodes[r.callee]
		if n.calls == 0 {
			t.counted = append(t.counted, r.callee)
		}
		n.calls += int64(r.calls)
	}
	*r = recentCall{}
}

// Leave goes back to a node that Enter or Resume returned.
func (t *Tree) Leave(caller Node) { t.current = caller }

// callee finds or adds the node for a call. In a full tree a new chain of calls keeps
// only its last link, so a function's count and its direct callers stay exact.
func (t *Tree) callee(caller Node, fn Func) Node {
	if n := t.index.find(t.nodes, caller, fn); n != Root {
		return n
	}
	if len(t.nodes) < t.options.MaxNodes || caller == Root {
		return t.add(caller, fn)
	}
	if t.foldRoot == Root {
		t.foldRoot = t.add(Root, truncated)
	}
	return t.child(t.child(t.foldRoot, t.nodes[caller].fn), fn)
}

func (t *Tree) child(parent Node, fn Func) Node {
	if n := t.index.find(t.nodes, parent, fn); n != Root {
		return n
	}
	return t.add(parent, fn)
}

func (t *Tree) add(parent Node, fn Func) Node {
	t.nodes = append(t.nodes, node{parent: parent, fn: fn})
	if t.options.Timed {
		t.times = append(t.times, timing{})
	}
	t.index.addLast(t.nodes)
	return Node(len(t.nodes) - 1)
}

// Elapse charges the time since the previous probe to the current node. Only a
// timed tree takes it.
func (t *Tree) Elapse(d time.Duration) {
	if t.current == Root {
		return
	}
	timing := &t.times[t.current]
	if timing.intervals == 0 {
		t.timed = append(t.timed, t.current)
	}
	timing.intervals++
	timing.elapsed += d
}
