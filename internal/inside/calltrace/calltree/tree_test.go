package calltree

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func newTree(options Options, names ...string) (*Tree, *profile.Builder) {
	tree := New(options)
	source := tree.AddSource(profile.Source{URL: "/app.js"})
	for i, name := range names {
		tree.AddFunction(Function{Name: name, Source: source, Line: int32(i + 1), Kind: profile.KindJS})
	}
	return tree, profile.NewBuilder(profile.Meta{ValueTypes: ValueTypes(options.Timed)})
}

var sums = testenv.SumChains

func check(t *testing.T, got, want map[string]int64) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRandomWalksMatchAPlainStack(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e"}
	for _, c := range []struct{ maxNodes, links int }{{0, 100}, {50, 2}} {
		tree, b := newTree(Options{MaxNodes: c.maxNodes}, names...)
		random := rand.New(rand.NewPCG(1, 2))
		want, got := map[string]int64{}, map[string]int64{}
		flush := func() {
			tree.Flush(b, 0, nil)
			if err := b.Validate(); err != nil {
				t.Fatal(err)
			}
			for path, calls := range sums(b.Profile, profile.Calls, c.links, "") {
				got[path] += calls
			}
		}
		var path []string
		var callers []Node
		for step := range 50000 {
			if len(path) == 12 || len(path) > 0 && random.IntN(4) == 0 {
				depth := random.IntN(len(path)) // an exception may unwind many frames
				tree.Leave(callers[depth])
				path, callers = path[:depth], callers[:depth]
			}
			i := random.IntN(len(names))
			path = append(path, names[i])
			if random.IntN(10) == 0 {
				callers = append(callers, tree.Resume(Func(i+1)))
			} else {
				callers = append(callers, tree.Enter(Func(i+1)))
				want[strings.Join(path[max(0, len(path)-c.links):], ">")]++
			}
			if step%20000 == 0 {
				flush()
				b = profile.NewBuilder(b.Meta)
			}
		}
		flush()
		check(t, got, want)
		if folded := len(b.Notes) == 1 && strings.Contains(b.Notes[0], "folded"); folded != (c.maxNodes > 0) {
			t.Errorf("limit %d: notes %q", c.maxNodes, b.Notes)
		}
		if c.maxNodes > 0 && len(tree.nodes) > c.maxNodes+1+2*5+5*5 {
			t.Errorf("%d nodes, past the limit and one for each pair of functions", len(tree.nodes))
		}
	}
}

func TestTitledProfiles(t *testing.T) {
	tree, b := newTree(Options{}, "f")
	call := func(n int) {
		for range n {
			tree.Leave(tree.Enter(1))
		}
	}
	call(1)
	tree.StartProfile(0, "outer", 1)
	call(2)
	tree.StartProfile(0, "outer", 2) // running already
	tree.StartProfile(0, "overlap", 3)
	tree.StartProfile(1, "realm", 4)
	call(4)
	tree.StopProfile(0, "outer", 5)
	tree.StopProfile(0, "realm", 5) // another realm's
	tree.StartProfile(0, "", 6)
	call(8)
	tree.StopProfile(0, "", 7)
	call(16)
	tree.EndRealm(1, 8)
	call(32)
	tree.End(9)
	tree.Flush(b, 9, nil)

	for title, want := range map[string]int64{"": 63, "outer": 6, "overlap": 60, "realm": 28, "Profile 4": 8} {
		check(t, sums(b.Profile, profile.Calls, 1, title), map[string]int64{"f": want})
	}
	var spans []string
	for _, m := range b.Markers {
		spans = append(spans, fmt.Sprintf("%d %s %d-%d", m.Count, m.Name, m.Time, m.Time+m.Duration))
	}
	if want := []string{"1 outer 1-5", "4 Profile 4 6-7", "3 realm 4-8", "2 overlap 3-9"}; !slices.Equal(spans, want) {
		t.Errorf("spans %q, want %q", spans, want)
	}
}

func TestProbeCostIsTakenOut(t *testing.T) {
	const probe = 40
	tree, b := newTree(Options{Timed: true}, "loop", "tiny", "large")
	tree.SetProbeCost(probe)
	tree.Elapse(time.Hour) // idle
	tree.Enter(1)
	call := func(fn Func, work time.Duration) {
		tree.Elapse(probe + 3)
		caller := tree.Enter(fn)
		tree.Elapse(probe + work)
		tree.Leave(caller)
	}
	for range 1000 {
		call(2, 5)
		call(3, 500)
	}
	tree.Flush(b, 0, nil)
	check(t, sums(b.Profile, profile.WallTime, 1, ""), map[string]int64{"large": 500_000})
	check(t, sums(b.Profile, profile.Calls, 1, ""), map[string]int64{"loop": 1, "tiny": 1000, "large": 1000})
	if len(b.Notes) != 1 {
		t.Errorf("notes %q, want one on functions that are too small", b.Notes)
	}
}
