package analysis_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/view/report"
	"github.com/jsprof/jsprof/profile"
)

// large has about as many stacks as samples, and a function for every fifty.
func large(samples int) *profile.Profile {
	random, b := rand.New(rand.NewPCG(1, 2)), analysistest.New()
	frames := make([]profile.FrameID, samples/10)
	for i := range frames {
		function := profile.Function{Name: fmt.Sprint("f", i/5), Source: b.Source(profile.Source{URL: fmt.Sprint(i/500, ".js")}), Line: int32(i / 5), Kind: profile.KindJS}
		if i/5%4 == 0 {
			function.Kind = profile.KindNative
		}
		frames[i] = b.Frame(profile.Frame{Function: b.Function(function), Line: int32(i), Tier: profile.Tier(i % 5), Category: profile.Category(i % 16)})
	}
	for i := range samples {
		parent := profile.StackID(max(0, len(b.Stacks)-1-random.IntN(1000)))
		b.AddSample(profile.Sample{Time: time.Duration(i) * time.Millisecond, Thread: 1, Stack: b.Stack(parent, frames[random.IntN(len(frames))])}, ms)
	}
	return b.Profile
}

func BenchmarkSamples(b *testing.B) {
	for _, samples := range []int{1e5, 1e6} {
		p := large(samples)
		folded := analysis.Fold(p)
		run := func(name string, work func() error) {
			b.Run(fmt.Sprint(samples, "/", name), func(b *testing.B) {
				for b.Loop() {
					if err := work(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("fold", func() error { _, err := new(analysis.Filter).Apply(p); return err })
		run("focus", func() error {
			_, err := (&analysis.Filter{Frames: analysis.AllFrames, Focus: "f1.3"}).Apply(p)
			return err
		})
		run("text", func() error { return report.Write(io.Discard, folded, report.Options{Top: 20}) })
		run("bytecode", func() error {
			return report.Write(io.Discard, folded, report.Options{Top: 20, By: analysis.ByBytecode})
		})
		run("json", func() error {
			return report.Write(io.Discard, folded, report.Options{Style: report.Style{Format: report.JSON}})
		})
		run("diff", func() error { _, err := analysis.Compare(folded, folded); return err })
	}
}
