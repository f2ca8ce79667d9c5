package jsc

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

//go:embed probe/probe.js
var probeScript string

const (
	probeName = "probe.js"
	// probeParts is how many modules the probe loads, so that Bun's table of maps shows its shape. One more makes a stack trace.
	probeParts = 24
	// stageMark is the first argument of the innermost stage, as an int32 in a JSValue. It counts up outwards.
	stageMark = 0xfffe_0000_5a17_0000
)

// The probe's stages, innermost first.
const (
	innermostStage = iota
	madeStage
	topStage
	midStage
	baselineStage
	interpreterStage
	stageCount
)

// calibrate searches one probe for the layout, and reads a second by it.
func calibrate(file *objfile.File, host engine.Host, isBun bool) (l *layout, err error) {
	if err := checkRunsProbes(file, host, isBun); err != nil {
		return nil, err
	}
	// Neighbours on the heap can make a tie by chance. One that is due to the layout comes every time.
	const attempts = 3
	for n, tied := 0, true; tied && n < attempts; n++ {
		tied = false
		err = runProbe(file, host, isBun, "", func(p *probed) (err error) {
			l, tied, err = search(p)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	// Other offsets in the text, and other sizes on the heap.
	return l, runProbe(file, host, isBun, strings.Repeat("padding ", 300), func(p *probed) error { return p.check(l) })
}

// checkRunsProbes rules out a program that would start the user's application.
func checkRunsProbes(file *objfile.File, host engine.Host, isBun bool) error {
	const mostStrings, largestShell = 256 << 20, 8 << 20
	if isBun {
		// What Bun has built into a program follows the code, and Bun's own strings precede it.
		if lowest, ok := file.FirstAddress(); !ok || !bytes.Contains(file.Bytes(lowest, min(file.TextStart-lowest, mostStrings)), []byte("BUN_BE_BUN")) {
			return errors.New("this Bun is too old to be run on a probe")
		}
		return nil
	}
	if program, err := host.Files()(host.Executable()); err == nil {
		defer program.Close()
		if text, _ := io.ReadAll(io.LimitReader(program, largestShell)); bytes.Contains(text, []byte("Usage: jsc [options] [files]")) {
			return nil
		}
	}
	return errors.New("its program is neither Bun nor the jsc shell, and so cannot be run on a probe")
}

func partName(n int) string { return fmt.Sprintf("part%d.js", n) }

func runProbe(file *objfile.File, host engine.Host, isBun bool, padding string, look func(*probed) error) error {
	script := strings.Replace(probeScript, "PADDING", padding, 1)
	what := target.Probe{Files: map[string]string{probeName: script}, Args: []string{probeName}, Env: []string{"BUN_BE_BUN=1"}}
	// Each function is compiled as soon as it is due, and the top tier's turn comes early.
	for _, option := range []string{"useConcurrentJIT=0", "thresholdForFTLOptimizeAfterWarmUp=2000", "alwaysGeneratePCToCodeOriginMap=1"} {
		what.Env = append(what.Env, "BUN_JSC_"+option, "JSC_"+option)
	}
	for n := 0; isBun && n < probeParts; n++ {
		what.Files[partName(n)] = "exports.part = true;\n"
	}
	what.Files[partName(probeParts)] = "Error.stackTraceLimit = 1;\nexports.part = new Error().stack;\n"
	return host.Prober.Run(what, func(process target.Probed) error {
		line, err := process.ReadLine()
		if err != nil {
			return err
		}
		p := &probed{process: process, file: file, script: script, isBun: isBun, version: strings.TrimSpace(strings.TrimPrefix(line, "ready"))}
		if _, p.stack.Base, p.stack.Bytes, err = process.Stop(); err != nil {
			return err
		}
		if p.cache.Reset(process); !p.findStages() {
			return errors.New("the probe's frames are not on its stack")
		}
		return look(p)
	})
}

// probed is a probe that has stopped.
type probed struct {
	process target.Probed
	file    *objfile.File
	bias    uint64
	script  string
	isBun   bool
	version string
	cache   target.Cache
	stack   unwind.Stack
	stages  [stageCount]stage
}

type stage struct {
	header
	fp, pc uint64
}

// findStages looks for a chain of frames that has all the marks in their order.
func (p *probed) findStages() bool {
	for start := p.stack.Base &^ 7; start < p.stack.End(); start += 8 {
		found, pc := 0, uint64(0)
		for fp := start; found < stageCount; fp, pc = p.stack.Word(fp), p.stack.Word(fp+frameReturn) {
			if p.stack.Word(fp+frameArguments) == stageMark+uint64(found) {
				p.stages[found] = stage{header: headerAt(&p.stack, fp), fp: fp, pc: pc}
				found++
			}
			if found == 0 || p.stack.Word(fp) <= fp {
				break
			}
		}
		if found == stageCount {
			return p.findBias()
		}
	}
	return false
}

// findBias also makes sure that the probe has loaded the same engine as the target.
func (p *probed) findBias() bool {
	for _, m := range p.process.Mappings() {
		if pc := p.stages[interpreterStage].pc; pc >= m.Start && pc < m.End {
			file, err := p.process.Binary(m)
			address, ok := p.file.AddressOf(m.Offset)
			p.bias = m.Start - address
			return err == nil && ok && file.BuildID == p.file.BuildID
		}
	}
	return false
}

// check walks the probe's stack as a recording would, and compares each frame with the probe's text.
func (p *probed) check(l *layout) error {
	const muchLater = math.MaxInt64 / 2
	binary := &Binary{layout: l, file: p.file}
	reader := binary.NewThread(&engine.Process{
		Bias: p.bias, Memory: &p.cache, Labels: site.NewLabels(), Now: func() time.Duration { return muchLater },
		IsCode: func(uint64, bool) bool { return true },
	})
	var w engine.Walk
	var regs unwind.Regs
	first := p.stages[madeStage]
	regs[unwind.PC], regs[unwind.FP], regs[unwind.SP] = first.pc, first.fp, p.stack.Base
	w.Reset(&regs, p.stack, muchLater, 1)
	w.Interrupted = false
	for outcome := unwind.Stepped; outcome == unwind.Stepped && w.Regs[unwind.FP] <= p.stages[interpreterStage].fp; {
		if binary.IsBuiltin(w.Site() - p.bias) {
			outcome = reader.StepBuiltin(&w, binary.Builtin(0, false, nil))
		} else {
			outcome = reader.StepGenerated(&w)
		}
	}
	var got []string
	for _, s := range w.Sites {
		for _, f := range slices.Backward(s.Frames) {
			if name := f.Function.Name; name != "descend" {
				got = append(got, fmt.Sprint(name, " ", f.Tier))
				if f.Function.Script == nil || f.Offset != callIn(f.Function.Script.Text.String(), f.Function.Start) {
					return fmt.Errorf("on a second probe, %s has the wrong position", name)
				}
			}
		}
	}
	var want []string
	for _, f := range probeFrames {
		want = append(want, fmt.Sprint(f.name, " ", f.tier))
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("a second probe reads as %q", got)
	}
	return nil
}

var probeFrames = [...]struct {
	name string
	tier profile.Tier
}{
	{name: "inMade", tier: profile.TierInterpreter},
	{name: "topInner", tier: profile.TierOptimized},
	{name: "topOuter", tier: profile.TierOptimized},
	{name: "inTop", tier: profile.TierOptimized},
	{name: "midInner", tier: profile.TierMid},
	{name: "midOuter", tier: profile.TierMid},
	{name: "inMid", tier: profile.TierMid},
	{name: "inBaseline", tier: profile.TierBaseline},
	{name: "inInterpreter", tier: profile.TierInterpreter},
}

// callIn returns where the probe's function whose parameters are at start makes its call, or -1.
func callIn(text string, start int32) int32 {
	if start < 0 || int(start) >= len(text) {
		return -1
	}
	if n := strings.IndexByte(text[start+1:], '('); n >= 0 {
		return start + 1 + int32(n)
	}
	return -1
}
