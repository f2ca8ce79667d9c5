package v8

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/profile"
)

// check runs the second probe. It needs nothing of the target, which may have ended by now.
func check(r calibrate.Runtime, facts calibrate.Facts, file *objfile.File, frames *unwind.Table, prober target.Prober) error {
	return prober.Run(r.CheckProbe(), func(p target.Probed) error {
		s, err := calibrate.Await(p, file)
		if err != nil {
			return err
		}
		b, err := fromFacts(r, facts, file, frames, engine.Host{Target: p, Bias: s.Bias})
		if err != nil {
			return err
		}
		return b.checkStack(s)
	})
}

// checkStack reads the probe's as it would a sample's, and compares it with the truth.
func (b *Binary) checkStack(s *calibrate.Stopped) error {
	isBuiltin := func(address uint64) bool { return b.IsBuiltin(s.InFile(address)) }
	t := b.NewThread(&engine.Process{
		Bias: s.Bias, Memory: s.Memory, Labels: site.NewLabels(), Now: func() time.Duration { return 0 }, Prober: target.NoProber{},
		IsCode: func(address uint64, _ bool) bool { return isBuiltin(address) }, FindBuiltins: func(uint64) bool { return false },
	})
	w := &engine.Walk{Cursor: unwind.Cursor{Stack: s.Stack}, Time: 1, Round: 1}
	w.Regs[unwind.FP], w.Regs[unwind.SP], w.Regs[frame.RootRegister] = s.FP, s.FP, s.Isolate+rootBias

	truth := calibrate.CheckStack()
	var found []site.Frame
	for outcome, steps := w.StepFrame(), 0; outcome == unwind.Stepped && len(found) < len(truth) && steps < 4*len(truth); steps++ {
		w.Sites = w.Sites[:0]
		if isBuiltin(w.Site()) {
			outcome = t.StepBuiltin(w, b.Builtin(s.InFile(w.Regs[unwind.PC]), false, nil))
		} else {
			outcome = t.StepGenerated(w)
		}
		for _, added := range w.Sites {
			for _, f := range slices.Backward(added.Frames) {
				if f.Function.Kind != profile.KindBuiltin {
					found = append(found, f)
				}
			}
		}
	}
	for n, want := range truth {
		if n >= len(found) {
			return fmt.Errorf("the stack ends before %s", want.Name)
		}
		if err := b.compare(found[n], want); err != nil {
			return err
		}
	}
	return nil
}

func (b *Binary) compare(got site.Frame, want calibrate.Frame) error {
	script := got.Function.Script
	switch {
	case got.Function.Name != want.Name || script == nil:
		return fmt.Errorf("%s was read as %q", want.Name, got.Function.Name)
	case !strings.HasSuffix(script.Source.URL, want.File):
		return fmt.Errorf("the script of %s was read as %q", want.Name, script.Source.URL)
	case !slices.Contains(want.Tiers, got.Tier) || want.Inlined != (got.Flags&profile.Inlined != 0):
		return fmt.Errorf("the tier of %s was read as %s, with the flags %b", want.Name, got.Tier, got.Flags)
	case got.Flags&profile.Estimated != 0, got.Tier == profile.TierBaseline && len(b.bytecodeSizes) == 0:
		// These claim no exact position.
		return nil
	}
	text := script.Text.String()
	if rest := text[min(max(int(got.Offset), 0), len(text)):]; !strings.HasPrefix(rest, want.Call) {
		return fmt.Errorf("the position in %s was read as %.20q", want.Name, rest)
	}
	return nil
}
