package analysis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func all(profile.FunctionID) bool { return true }

func TestChainsAndRecursionFold(t *testing.T) {
	b := analysistest.New().Run(2, "a;b;aside").Run(37, "a;b;c;d;main;short;leaf")
	for depth := range 6 {
		b.Run(8+depth, "a;b;c;d;main;"+strings.Repeat("even;odd;", depth+1)+"leaf")
	}
	folded := analysis.Weigh(b.Profile).Flame(everyBox).FoldChains(all)
	paths := boxPaths(t, b.Profile, folded)
	var got []string
	for _, chain := range folded.Chains {
		got = append(got, fmt.Sprint(paths[chain.Box], " ", chain.Frames, " ", len(chain.Functions)))
	}
	if want := []string{"a 4 4", "a;main;even;odd;even 10 2"}; !slices.Equal(got, want) || !slices.Contains(paths, "a;aside") || !slices.Contains(paths, "a;main;short;leaf") {
		t.Errorf("got the chains %q among %q, want %q", got, paths, want)
	}
}

func TestFoldingLosesNoFrameAndNoWeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, _ := drawCalls(t)
		for _, layout := range []*analysis.Layout{analysis.Weigh(p).Flame(everyBox), timeOrder(p, 1000)} {
			folded := layout.FoldChains(all)
			boxPaths(t, p, folded)
			frames, self := len(folded.Boxes), int64(0)
			for _, chain := range folded.Chains {
				frames += chain.Frames - 1
			}
			for i, box := range folded.Boxes {
				self += box.Self
				if folded.Levels != nil && !slices.ContainsFunc(layout.Boxes, func(b analysis.Box) bool {
					return b.Depth == folded.Levels[i] && b.X == box.X && b.Width == box.Width && b.Function == box.Function
				}) {
					t.Fatalf("%+v was not in the graph", box)
				}
			}
			for _, box := range layout.Boxes {
				self -= box.Self
			}
			if frames != len(layout.Boxes) || self != 0 {
				t.Fatalf("%d of %d frames are left, and self weight changed by %d", frames, len(layout.Boxes), self)
			}
		}
	})
}

func TestASearchFindsTheOutermostBoxes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, _ := drawCalls(t)
		w, sought := analysis.Weigh(p), analysis.Match(p, "^a$")
		track := &analysis.Track{Rows: []profile.ThreadID{1}}
		for name, c := range map[string]struct {
			whole *analysis.Layout
			found []analysis.Box
		}{
			"merged":     {w.Flame(everyBox), w.Flame(analysis.Toward(sought)).BoxesOf(sought)},
			"inverted":   {w.InvertedFlame(everyBox), w.InvertedFlame(analysis.Toward(sought)).BoxesOf(sought)},
			"time order": {timeOrder(p, 1000), analysis.FindInTimeOrder(p, track, sought)},
		} {
			// Each millisecond of a match, with its depth.
			cells := func(boxes []analysis.Box) (cells []string) {
				for _, box := range boxes {
					for x := box.X; x < box.X+box.Width; x += 1e6 {
						cells = append(cells, fmt.Sprint(x, " ", box.Depth))
					}
				}
				slices.Sort(cells)
				return cells
			}
			var want []analysis.Box
			for i, path := range boxPaths(t, p, c.whole) {
				if strings.Index(path, "a") == len(path)-1 {
					want = append(want, c.whole.Boxes[i])
				}
			}
			if got := cells(c.found); !slices.Equal(got, cells(want)) || int64(len(got))*1e6 != w.WeightWith(sought) {
				t.Fatalf("%s: got %+v, want %+v", name, c.found, want)
			}
		}
	})
}

func TestAllEdgesAgreeWithThoseOfEachFunction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, _ := drawCalls(t)
		w := analysis.Weigh(p)
		totals := func(rows []analysis.Row) string {
			byFunction := map[profile.FunctionID]int64{}
			for _, row := range rows {
				byFunction[row.Function] = row.Total
			}
			return fmt.Sprint(byFunction)
		}
		callers, callees := w.AllEdges()
		for id := 1; id < len(p.Functions); id++ {
			only := analysis.Match(p, p.Functions[id].Name)
			if totals(callers[id]) != totals(w.Callers(only)) || totals(callees[id]) != totals(w.Callees(only)) {
				t.Fatalf("%s has the callers %s and the callees %s", p.Functions[id].Name, totals(callers[id]), totals(callees[id]))
			}
		}
	})
}
