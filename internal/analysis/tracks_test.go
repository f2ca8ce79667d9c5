package analysis_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func TestARenamedThreadIsOneTrack(t *testing.T) {
	b := analysistest.New().Run(1, "f").On(2, "worker").Run(4, "g").On(1, "server").Run(5, "f").On(3, "unsampled")
	var got []string
	for _, track := range analysis.Tracks(b.Profile) {
		got = append(got, fmt.Sprint(track.Thread.Name, track.Rows, track.Weight/1e6))
	}
	if want := []string{"server[1 3] 6", "worker[2] 4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestActivitySharesALongWaitAmongItsColumns(t *testing.T) {
	b := analysistest.New(profile.WallTime).Run(3, "f").Run(2, "f;sweep category=gc")
	b.AddSample(profile.Sample{Time: 16e6, Thread: 1, Stack: b.Parse("f"), Attrs: b.AttrSet(profile.Waiting)}, 11e6)
	activity := analysis.Activities(b.Profile, analysis.Tracks(b.Profile), 4)[0]
	for category, want := range map[profile.Category]string{
		profile.CategoryJS: "[3000000 0 0 0]", profile.CategoryGC: "[1000000 1000000 0 0]", profile.CategoryIdle: "[0 3000000 4000000 4000000]",
	} {
		if got := fmt.Sprintf("%.0f", activity[category]); got != want {
			t.Errorf("%s: got %s, want %s", category, got, want)
		}
	}
}

func TestTiersOverTimeFollowTheInnermostCall(t *testing.T) {
	b := analysistest.New().Run(2, "f interpreter;g").Run(2, "g").Run(3, "f interpreter;f optimized inlined").Run(1, "f optimized osr")
	got := analysis.TiersOverTime(b.Profile, 1, analysis.Span{To: b.Meta.Duration}, 2)
	if text, want := fmt.Sprintf("%.0f %d %d", got.Tiers, got.Inlined, got.OSR), "[[] [2000000 0] [] [] [0 4000000]] 3000000 1000000"; text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func TestHeatCountsRecursionOnce(t *testing.T) {
	b := analysistest.New().Run(2, "f@a.js:1 line=3;f@a.js:1 line=3;f@a.js:1 line=2").Run(1, "f@a.js:1 line=3;g@b.js:1 line=3").Run(4, "h@a.js:8")
	var got []string
	for _, heat := range analysis.Weigh(b.Profile).Heat(1, func(_ profile.FunctionID, line, _ int32) int { return int(line) }) {
		got = append(got, fmt.Sprint(heat.Row, heat.Self/1e6, heat.Total/1e6))
	}
	slices.Sort(got)
	if want := []string{"2 2 2", "3 0 3", "8 4 4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
