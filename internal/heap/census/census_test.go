package census

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/heap/graph"
)

// reachable returns the bytes that the root reaches without passing a node that is gone.
func reachable(g *graph.Graph, gone func(node uint32) bool) (seen []bool, bytes int64) {
	seen = make([]bool, g.Len())
	seen[0] = true
	for pending := []uint32{0}; len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		bytes += int64(g.Size[node])
		for _, to := range g.To[g.First[node]:g.First[node+1]] {
			if !seen[to] && !gone(to) {
				seen[to], pending = true, append(pending, to)
			}
		}
	}
	return seen, bytes
}

// A class retains what goes when any one of its objects does.
func TestRetainedIsWhatWouldBeFreed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const classes = 4
		g, nodes := graph.New(nil), rapid.IntRange(2, 30).Draw(t, "nodes")
		root := g.AddClass(graph.Class{Kind: graph.Root})
		for n := range classes {
			g.AddClass(graph.Class{Name: fmt.Sprint(n + 1)})
		}
		for node := range nodes {
			for _, to := range rapid.SliceOfN(rapid.IntRange(0, nodes-1), 1, 3).Draw(t, "edges") {
				g.AddEdge(uint32(to), graph.ToOwner)
			}
			if node == 0 {
				g.AddNode(root, 0)
			} else {
				g.AddNode(rapid.Uint32Range(1, classes).Draw(t, "class"), 1<<node)
			}
		}
		// Each node's size is a bit of its own, so a sum is a set.
		live, all := reachable(g, func(uint32) bool { return false })
		want := map[string]Row{}
		for node := uint32(1); int(node) < nodes; node++ {
			if live[node] {
				_, left := reachable(g, func(other uint32) bool { return other == node })
				row := want[g.Classes[g.Class[node]].Name]
				want[g.Classes[g.Class[node]].Name] = Row{Count: row.Count + 1, Self: row.Self + int64(g.Size[node]), Retained: row.Retained | (all - left)}
			}
		}
		c := Take(g)
		if c.Used != all || len(c.Rows) != len(want) {
			t.Fatalf("%b in %d rows, want %b in %d", c.Used, len(c.Rows), all, len(want))
		}
		for _, got := range c.Rows {
			if w := want[got.Name]; got.Count != w.Count || got.Self != w.Self || got.Retained != w.Retained {
				t.Fatalf("got %+v, want %+v", got, w)
			}
		}
	})
}

// lists returns a module whose variables each hold a linked list of Items.
func lists(lengths map[string]int) *Census {
	g := graph.New(nil)
	root, module, item := g.AddClass(graph.Class{Kind: graph.Root}), g.AddClass(graph.Class{Kind: graph.Module, File: "/app/a.js"}), g.AddClass(graph.Class{Name: "Item"})
	next := g.AddLabel(graph.Label{Role: graph.Property, Name: "next"})
	g.AddEdge(1, graph.ToOwner)
	g.AddNode(root, 0)
	names, first := []string{"steady", "growing"}, 2
	for _, name := range names {
		g.AddEdge(uint32(first), g.AddLabel(graph.Label{Role: graph.Variable, Name: name}))
		first += lengths[name]
	}
	g.AddNode(module, 16)
	for _, name := range names {
		for n := range lengths[name] {
			if n+1 < lengths[name] {
				g.AddEdge(uint32(g.Len()+1), next)
			}
			g.AddNode(item, 100)
		}
	}
	return Take(g)
}

func TestGrowthHasThePathOfWhatGrew(t *testing.T) {
	before, after := lists(map[string]int{"steady": 200_000, "growing": 20}), lists(map[string]int{"steady": 200_000, "growing": 70})
	if want := []string{"a.js: steady", "Item.next", "Item"}; !slices.Equal(after.Rows[0].Path, want) {
		t.Errorf("most are held by %q, want %q", after.Rows[0].Path, want)
	}
	first := Compare(before, after).Rows[0]
	if first.CountChange != 50 || first.RetainedChange != 5000 || first.Path[0] != "a.js: growing" {
		t.Errorf("first comes %+v, want 50 more Items in growing", first)
	}
	if shrunk := Compare(after, before).Rows; len(shrunk) != 1 || shrunk[0].RetainedChange != -5000 {
		t.Errorf("the other way round, the rows are %+v", shrunk)
	}
}

func TestPathIsNotThatOfAModulesHolder(t *testing.T) {
	g := graph.New(nil)
	root, array, module := g.AddClass(graph.Class{Kind: graph.Root}), g.AddClass(graph.Class{Name: "Array"}), g.AddClass(graph.Class{Kind: graph.Module, File: "a.js"})
	labels := []uint32{graph.ToOwner, graph.Item, g.AddLabel(graph.Label{Role: graph.Variable, Name: "all"})}
	for n, class := range []uint32{root, array, module} {
		g.AddEdge(uint32(n+1), labels[n])
		g.AddNode(class, 16)
	}
	g.AddNode(array, 1e6)
	if got, want := Take(g).Rows[0].Path, []string{"a.js: all", "Array"}; !slices.Equal(got, want) {
		t.Errorf("the path is %q, want %q", got, want)
	}
}

// cached returns a heap with strings in a cache of the engine, and Entries in a variable of a module.
func cached(strings, entries int) *graph.Graph {
	g := graph.New(nil)
	root, engine := g.AddClass(graph.Class{Kind: graph.Root}), g.AddClass(graph.Class{Kind: graph.Root, Name: graph.NameEngineRoot})
	global, module := g.AddClass(graph.Class{Kind: graph.Global, Name: graph.NameGlobal}), g.AddClass(graph.Class{Kind: graph.Module, File: "app.js"})
	text, entry := g.AddClass(graph.Class{Kind: graph.String, Name: graph.NameString}), g.AddClass(graph.Class{Name: "Entry"})
	const firstString = 4
	add := func(class, label uint32, from, count int) {
		for n := range count {
			g.AddEdge(uint32(from+n), label)
		}
		g.AddNode(class, 1000)
	}
	add(root, graph.ToOwner, 1, 3)
	add(global, graph.Unnamed, firstString, 1)
	add(engine, graph.Item, firstString+1, strings-1)
	add(module, g.AddLabel(graph.Label{Role: graph.Variable, Name: "entries"}), firstString+strings, entries)
	for _, class := range slices.Concat(slices.Repeat([]uint32{text}, strings), slices.Repeat([]uint32{entry}, entries)) {
		add(class, 0, 0, 0)
	}
	return g
}

func TestTheEnginesCachesAreNoLeakAndHideNone(t *testing.T) {
	before := Take(cached(10, 10))
	if first := Compare(before, Take(cached(500, 10))).Rows[0]; first.IsProgram() {
		t.Errorf("%s by %q is taken for the program's", first.Name, first.Path)
	}
	if first := Compare(before, Take(cached(500, 110))).Rows[0]; first.Name != "Entry" {
		t.Errorf("%s comes first, want Entry", first.Name)
	}
}

// served returns a heap in which Requests are under way and Entries are kept. With alone, only the first Request leads to those.
func served(requests, entries int, alone bool) *Census {
	g := graph.New(nil)
	root, module := g.AddClass(graph.Class{Kind: graph.Root}), g.AddClass(graph.Class{Kind: graph.Module, File: "app.js"})
	request, entry := g.AddClass(graph.Class{Name: "Request"}), g.AddClass(graph.Class{Name: "Entry"})
	for n := range requests {
		g.AddEdge(uint32(1+n), graph.Item)
	}
	g.AddNode(root, 0)
	for n := range requests {
		if n == 0 || !alone {
			g.AddEdge(uint32(1+requests), graph.Unnamed)
		}
		g.AddNode(request, 100)
	}
	variable := g.AddLabel(graph.Label{Role: graph.Variable, Name: "entries"})
	for n := range entries {
		g.AddEdge(uint32(2+requests+n), variable)
	}
	g.AddNode(module, 100)
	for range entries {
		g.AddNode(entry, 1000)
	}
	return Take(g)
}

func TestTakingOverOldMemoryIsNoGrowth(t *testing.T) {
	rows := Compare(served(2, 10_000, false), served(6, 10_200, true)).Rows
	if rows[0].Name != "Entry" || rows[0].RetainedChange != 200_000 {
		t.Errorf("%s comes first with %d bytes, want Entry with 200000", rows[0].Name, rows[0].RetainedChange)
	}
}
