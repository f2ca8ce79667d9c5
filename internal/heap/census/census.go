// Package census adds up a heap by class: how many there are, what they keep alive, and what holds them.
package census

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
)

// Census is all that a report shows of a heap. It does not refer to the graph.
type Census struct {
	// Used is the bytes of all that is reachable, of which External are outside the engine's heap.
	Used, External int64
	Objects        int64
	Stopped        time.Duration
	// Rows has the largest retained size first, or after [Compare] the largest growth.
	Rows  []Row
	Notes []string

	// Compared is set by [Compare], with the change in Used.
	Compared   bool
	UsedChange int64
}

// Row is a class. Sizes are bytes.
type Row struct {
	Name string
	Kind graph.Kind
	// File and Line are where a function starts.
	File string
	Line int32

	Count int64
	// Self includes the elements, properties and external memory that only these objects have.
	Self int64
	// Retained is what would be freed with them. For the engine's own classes it is Self.
	Retained int64
	// Path is the way from a root to most of them, or after [Compare] to those that grew most.
	Path []string
	// Example is one of a row of strings, if values were asked for.
	Example string
	// Incidental is set if nearly all that they retain is the variables of a module, as the last closure of one does.
	Incidental bool

	CountChange, RetainedChange int64

	shares []share
}

// share is the part of a row that is held in one way.
type share struct {
	shareKey
	count, retained int64
	path            []string
}

type shareKey struct{ origin, holder, via string }

type rowKey struct {
	name, file string
	line       int32
}

// IsProgram reports whether the objects are the program's, and not the engine's own or in one of its caches.
func (r *Row) IsProgram() bool {
	return r.Kind.Visible() && (len(r.Path) != 2 || r.Path[0] != graph.NameEngineRoot)
}

func (r *Row) key() rowKey { return rowKey{name: r.Name, file: r.File, line: r.Line} }

// Take adds up a graph that has passed [graph.Graph.Validate]. It must be called within [scratch.Run].
func Take(g *graph.Graph) *Census {
	c := &Census{Stopped: g.Stopped, Notes: g.Notes}
	t := dominators(g)
	w := findWays(g)
	// From here on nodes go by their numbers in the tree.
	wayOf := scratch.Make[uint32](g.Space, len(t.node))
	retained := scratch.Make[uint64](g.Space, len(t.node))
	for n, node := range t.node {
		wayOf[n], retained[n] = w.of[node], g.SizeOf(node)
	}
	scratch.Free(g.Space, w.of, t.node)
	c.addSelf(w, t.dominator, wayOf, retained)
	rowOf := c.makeRows(w)
	addRetained(w, t.dominator, wayOf, retained, rowOf)
	scratch.Free(g.Space, t.dominator, wayOf)
	scratch.Free(g.Space, retained)
	c.fillRows(w, rowOf)
	return c
}

// addSelf counts the nodes. A store or external memory goes to the object that dominates it, if there is one.
func (c *Census) addSelf(w *ways, dominator, wayOf []uint32, size []uint64) {
	// The way of a node that counts as another's is that one's, marked.
	for n := 1; n < len(wayOf); n++ {
		own, owner := &w.all[wayOf[n]], wayOf[dominator[n]]&^folded
		kind := w.classes[own.class].Kind
		if kind == graph.External {
			c.External += int64(size[n])
		}
		c.Used += int64(size[n])
		if (kind == graph.Store || kind == graph.External) && w.classes[w.all[owner].class].Kind != graph.Root {
			own, wayOf[n] = &w.all[owner], owner|folded
		} else if kind != graph.Root {
			own.count++
			c.Objects++
		}
		own.self += int64(size[n])
	}
}

const folded = 1 << 31

// makeRows returns the row of each way.
func (c *Census) makeRows(w *ways) []int {
	rowOf, byKey := make([]int, len(w.all)), map[rowKey]int{}
	titles := make([]string, len(w.classes))
	for n := range w.all {
		class := &w.classes[w.all[n].class]
		if titles[w.all[n].class] == "" {
			titles[w.all[n].class] = class.Title()
		}
		row := Row{Name: titles[w.all[n].class], Kind: class.Kind, File: class.File, Line: class.Line}
		switch holder := w.holders[w.all[n].holder]; {
		case class.Kind == graph.Module:
			row = Row{Name: graph.NameScope, Kind: graph.Scope}
		case class.Kind == graph.String && holder != "":
			row.Name += " in " + holder
		}
		number, known := byKey[row.key()]
		if !known {
			number = len(c.Rows)
			byKey[row.key()], c.Rows = number, append(c.Rows, row)
		}
		rowOf[n] = number
	}
	return rowOf
}

// addRetained turns sizes into retained sizes. An object below another of its row is not counted twice.
func addRetained(w *ways, dominator, wayOf []uint32, size []uint64, rowOf []int) {
	array := func() []uint32 { return scratch.Make[uint32](w.Space, len(wayOf)) }
	below, free, order := array(), array(), array()
	defer scratch.Free(w.Space, below, free, order)
	for n := len(wayOf) - 1; n > 0; n-- {
		size[dominator[n]] += size[n]
		below[dominator[n]] += below[n] + 1
	}
	// In this order each node is followed by all that it dominates.
	free[0] = 1
	for n := 1; n < len(wayOf); n++ {
		place := free[dominator[n]]
		free[dominator[n]] += below[n] + 1
		order[place], free[n] = uint32(n), place+1
	}
	creditModules(w, dominator, wayOf, size)
	coveredTo := make([]int, len(rowOf))
	for place, n := range order {
		if way := wayOf[n]; way&folded == 0 && place > coveredTo[rowOf[way]] {
			coveredTo[rowOf[way]] = place + int(below[n])
			w.all[way].retained += int64(size[n])
		}
	}
}

// creditModules notes which ways retain the modules' variables.
func creditModules(w *ways, dominator, wayOf []uint32, retained []uint64) {
	const highest = 256
	isModule := func(n uint32) bool {
		return wayOf[n]&folded == 0 && w.classes[w.all[wayOf[n]].class].Kind == graph.Module
	}
	for n := range uint32(len(wayOf)) {
		if !isModule(n) {
			continue
		}
		for up, steps := dominator[n], 0; up != 0 && !isModule(up) && steps < highest; up, steps = dominator[up], steps+1 {
			if wayOf[up]&folded == 0 {
				w.all[wayOf[up]].ofModules += int64(retained[n])
			}
		}
	}
}

func (c *Census) fillRows(w *ways, rowOf []int) {
	members := make([][]uint32, len(c.Rows))
	for n := range w.all {
		way, row := &w.all[n], &c.Rows[rowOf[n]]
		if !row.Kind.Visible() {
			way.retained = way.self
		}
		if way.count > 0 {
			row.Count, row.Self, row.Retained = row.Count+way.count, row.Self+way.self, row.Retained+way.retained
			members[rowOf[n]] = append(members[rowOf[n]], uint32(n))
		}
	}
	for n, numbers := range members {
		row := &c.Rows[n]
		if len(numbers) == 0 {
			continue
		}
		slices.SortStableFunc(numbers, func(a, b uint32) int { return cmp.Compare(w.all[b].weight(), w.all[a].weight()) })
		// The path is that of most of the objects. If no way has most, or those are next to none of the bytes, it is the heaviest.
		chosen, ofModules := numbers[0], int64(0)
		for rank, number := range numbers {
			way := &w.all[number]
			ofModules += way.ofModules
			if 2*way.count > row.Count && 10*way.weight() >= w.all[numbers[0]].weight() {
				chosen = number
			}
			s := share{shareKey: shareKey{origin: w.holders[way.origin], holder: w.holders[way.holder]}, count: way.count, retained: way.weight()}
			if way.via != 0 {
				s.via = w.classes[way.via].Title()
			}
			if rank == 0 || s.retained >= noticeable {
				s.path = w.path(number)
			}
			row.shares = append(row.shares, s)
		}
		row.Path, row.Incidental = w.path(chosen), row.Kind.Visible() && 4*ofModules > 3*row.Retained && 10*row.Self < row.Retained
		if row.Kind == graph.String && w.Text != nil {
			row.Example = w.Text(w.all[chosen].first)
		}
	}
	c.Rows = slices.DeleteFunc(c.Rows, func(r Row) bool { return r.Count == 0 })
	slices.SortFunc(c.Rows, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Retained, a.Retained), compareNames(&a, &b)) })
}

// noticeable is the size from which a share may be the one that grew, and so needs its path.
const noticeable = 1 << 10

func compareNames(a, b *Row) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}
