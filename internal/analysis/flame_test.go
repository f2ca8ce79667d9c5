package analysis_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

var everyBox = analysis.Window{Right: 1, Columns: 1 << 40}

// boxPaths names each box by the functions from its root, and fails unless boxes are in order and nested.
func boxPaths(t rapid.TB, p *profile.Profile, layout *analysis.Layout) []string {
	paths := make([]string, len(layout.Boxes))
	for i, box := range layout.Boxes {
		paths[i] = p.Functions[box.Function].Name
		if i > 0 {
			if last := layout.Boxes[i-1]; last.Depth > box.Depth || last.Depth == box.Depth && last.X+last.Width > box.X {
				t.Fatalf("%+v follows %+v", box, last)
			}
		}
		parent := slices.IndexFunc(layout.Boxes, func(b analysis.Box) bool {
			return b.Depth == box.Depth-1 && b.X <= box.X && box.X+box.Width <= b.X+b.Width
		})
		if parent >= 0 {
			paths[i] = paths[parent] + ";" + paths[i]
		} else if box.Depth > 0 {
			t.Fatalf("%+v lies below no box", box)
		}
	}
	return paths
}

func drawCalls(t *rapid.T) (*profile.Profile, [][]string) {
	b := analysistest.New()
	calls := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 6), 0, 30).Draw(t, "samples")
	for _, names := range calls {
		var frames []string
		for _, name := range names {
			frames = append(frames, fmt.Sprintf("%s line=%d", name, rapid.IntRange(1, 2).Draw(t, "line")))
		}
		b.Run(1, strings.Join(frames, ";"))
	}
	return b.Profile, calls
}

func TestFlamesAgreeWithCountingPaths(t *testing.T) {
	backwards := func(names []string) []string {
		names = slices.Clone(names)
		slices.Reverse(names)
		return names
	}
	rapid.Check(t, func(t *rapid.T) {
		p, calls := drawCalls(t)
		w := analysis.Weigh(p)
		a := profile.FunctionID(max(0, slices.IndexFunc(p.Functions, func(f profile.Function) bool { return f.Name == "a" })))
		for name, c := range map[string]struct {
			layout *analysis.Layout
			path   func([]string) []string
		}{
			"merged":     {w.Flame(everyBox), slices.Clone[[]string]},
			"time order": {timeOrder(p, 1000), slices.Clone[[]string]},
			"inverted":   {w.InvertedFlame(everyBox), backwards},
			"callers":    {w.FlameAround(a, true, everyBox), func(s []string) []string { return backwards(s[:slices.Index(s, "a")+1]) }},
			"callees": {w.FlameAround(a, false, everyBox), func(s []string) []string {
				if at := slices.Index(s, "a"); at >= 0 {
					return s[at:]
				}
				return nil
			}},
		} {
			want, got := map[string]int64{}, map[string]int64{}
			for _, names := range calls {
				for path := c.path(names); len(path) > 0; path = path[:len(path)-1] {
					want[strings.Join(path, ";")] += 1e6
				}
			}
			for i, path := range boxPaths(t, p, c.layout) {
				got[path] += c.layout.Boxes[i].Width
			}
			if !maps.Equal(got, want) || name != "time order" && len(got) != len(c.layout.Boxes) {
				t.Fatalf("%s: %d boxes weigh %v, want %v", name, len(c.layout.Boxes), got, want)
			}
		}
	})
}

func TestAWindowKeepsTheWideBoxesThatItShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, _ := drawCalls(t)
		w := analysis.Weigh(p)
		window := analysis.Window{Left: 0.25, Right: 0.75, Columns: rapid.IntRange(1, 20).Draw(t, "columns")}
		want := slices.DeleteFunc(w.Flame(everyBox).Boxes, func(b analysis.Box) bool {
			return b.X > w.Weight*3/4 || b.X+b.Width <= w.Weight/4 || b.Width < (w.Weight/2+1)/int64(window.Columns)
		})
		layout := w.Flame(window)
		boxPaths(t, p, layout)
		if got := slices.DeleteFunc(layout.Boxes, func(b analysis.Box) bool { return b.Rest }); !slices.Equal(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}

func TestABoxSaysWhatMostOfItWas(t *testing.T) {
	b := analysistest.New().Run(10, "main;f interpreter").Run(30, "main;f optimized inlined")
	for i := range 20 {
		b.Run(1, fmt.Sprintf("main;small%d", i))
	}
	want := []analysis.Box{
		{Width: 60e6, Function: 1, Category: profile.CategoryJS},
		{Width: 40e6, Self: 40e6, Depth: 1, Function: 2, Category: profile.CategoryJS, Tier: profile.TierOptimized, Inlined: 75},
		{X: 40e6, Width: 20e6, Depth: 1, Rest: true},
	}
	if got := analysis.Weigh(b.Profile).Flame(analysis.Window{Right: 1, Columns: 10}).Boxes; !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func timeOrder(p *profile.Profile, columns int) *analysis.Layout {
	track := analysis.Track{Rows: []profile.ThreadID{1}}
	return analysis.FlameInTimeOrder(p, &track, analysis.Span{To: p.Meta.Duration}, columns)
}

func TestTimeOrderShowsPausesAndOneThread(t *testing.T) {
	b := analysistest.New().Run(3, "main;f")
	b.On(2, "worker").Run(10, "other")
	b.On(1, "node").Run(2, "main;g")
	layout := timeOrder(b.Profile, 1000)
	var got []string
	for i, path := range boxPaths(t, b.Profile, layout) {
		got = append(got, fmt.Sprint(path, " ", time.Duration(layout.Boxes[i].X), " ", time.Duration(layout.Boxes[i].Width)))
	}
	if want := []string{"main 0s 3ms", "main 13ms 2ms", "main;f 0s 3ms", "main;g 13ms 2ms"}; !slices.Equal(got, want) || layout.Partial {
		t.Errorf("got %q, partial %t; want %q", got, layout.Partial, want)
	}
}

func TestTimeOrderClosesNarrowGapsAndSaysSo(t *testing.T) {
	b := analysistest.New()
	for range 1000 {
		b.Run(1, "f").Next.Time += 9 * time.Millisecond
	}
	if layout := timeOrder(b.Profile, 800); !layout.Partial || len(layout.Boxes) != 1 {
		t.Errorf("partial %t, %d boxes", layout.Partial, len(layout.Boxes))
	}
}

func TestTimeOrderThinsManySamplesAndSaysSo(t *testing.T) {
	b := analysistest.New()
	for range 5000 {
		b.Run(1, "main;f").Run(2, "main;g")
	}
	if layout := timeOrder(b.Profile, 97); !layout.Partial || len(layout.Boxes) > 100 || layout.Boxes[0].Width != 15e9 {
		t.Errorf("partial %t, %d boxes, root %+v", layout.Partial, len(layout.Boxes), layout.Boxes[0])
	}
}

func TestFlamesOfDeepRecursionAreBounded(t *testing.T) {
	const depth = 100_000
	b := analysistest.New()
	frame := b.Stacks[b.Parse("f")].Frame
	for stack, i := profile.StackID(0), 1; i <= depth; i++ {
		stack = b.Stack(stack, frame)
		b.AddSample(profile.Sample{Time: time.Duration(i) * time.Millisecond, Thread: 1, Stack: stack}, 1e6)
	}
	w := analysis.Weigh(b.Profile)
	if layout := w.Flame(everyBox); len(layout.Boxes) != depth || layout.Partial {
		t.Errorf("merged: %d boxes, partial %t", len(layout.Boxes), layout.Partial)
	}
	for name, layout := range map[string]*analysis.Layout{"inverted": w.InvertedFlame(everyBox), "time order": timeOrder(b.Profile, 1000)} {
		if !layout.Partial || len(layout.Boxes) < 100 || layout.Boxes[0].Width != depth*1e6 {
			t.Errorf("%s: %d boxes, partial %t", name, len(layout.Boxes), layout.Partial)
		}
	}
}

func TestOverlayMatchesFunctionsThatMoved(t *testing.T) {
	before := analysistest.New().Run(10, "main@a.js:1;f@a.js:5").Run(7, "main@a.js:1;gone@a.js:9").Profile
	after := analysistest.New().Run(4, "main@a.js:2;added@a.js:3").Run(30, "main@a.js:2;f@a.js:15").Profile
	o, err := analysis.NewOverlay(before, after)
	if err != nil {
		t.Fatal(err)
	}
	for ofEarlier, want := range map[bool][]string{false: {"main 34 17", "main;f 30 10", "main;added 4 0"}, true: {"main 17 34", "main;f 10 30", "main;gone 7 0"}} {
		var got []string
		layout := o.Flame(ofEarlier, everyBox)
		for i, path := range boxPaths(t, o.Profile, layout) {
			got = append(got, fmt.Sprint(path, " ", layout.Boxes[i].Width/1e6, " ", layout.Boxes[i].Other/1e6))
		}
		if !slices.Equal(got, want) {
			t.Errorf("of the earlier run %t: got %q, want %q", ofEarlier, got, want)
		}
	}
	for i, row := range o.Rows {
		if f := o.Profile.Functions[o.Functions[i]]; f.Name != row.Name || f.Line != row.Line || o.Profile.File(&f) != "a.js" {
			t.Errorf("row %+v has function %+v", row.Place, f)
		}
	}
}
