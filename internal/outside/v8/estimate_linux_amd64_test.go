package v8

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// BenchmarkEstimate holds the estimate for an innermost frame against TurboFan's own positions, which a flag
// has V8 keep. The rule was not fitted to these programs. Each iteration is one frame: use -benchtime 1000x.
func BenchmarkEstimate(b *testing.B) {
	read := func(path string) string {
		text, err := os.ReadFile(testenv.Tool(b, "npm/programs/node_modules/"+path))
		if err != nil {
			b.Fatal(err)
		}
		return string(text)
	}
	startDeno := func(t testing.TB) subject { return startSubject(t, calibrate.Deno, testenv.Deno(t)) }
	const input = "import input from './input.json' with { type: 'json' };\n"
	for _, program := range []struct{ name, library, use string }{
		{name: "TypeScript", library: read("typescript/lib/typescript.js") + "\nexport default ts;", use: "library.default.transpileModule(input, { compilerOptions: { target: 'es2015' } })"},
		{name: "acorn", library: read("acorn/dist/acorn.mjs"), use: "library.parse(input, { ecmaVersion: 2025, sourceType: 'module', locations: true })"},
	} {
		for name, start := range map[string]func(testing.TB) subject{"Deno": startDeno, "Chromium": startChromium} {
			b.Run(program.name+"/"+name, func(b *testing.B) {
				s := start(b)
				binary, err := Engine{}.withoutRow(s.runtime, s.file, s.frames, s.host)
				if err != nil {
					b.Fatal(err)
				}
				probe := s.runtime.Probe(input+"import * as library from './library.mjs';\nimport { MARK, SPINS, wait } from './wait.mjs';\n"+
					"for (let n = 0; ; n++) { if (n === 15 || SPINS && n % 15 === 14) wait(MARK); "+program.use+"; }", "--detailed-line-info")
				probe.Reads = false
				probe.Files["library.mjs"], probe.Files["input.json"], probe.Limit = program.library, jsonOf(b, read("acorn/dist/acorn.mjs")), 10*time.Minute
				if err := s.host.Prober.Run(probe, func(p target.Probed) error { return compareEstimates(b, binary, p) }); err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}

func compareEstimates(b *testing.B, binary *Binary, p target.Probed) error {
	s, err := calibrate.Await(p, binary.file)
	if err == nil {
		err = s.Continue()
	}
	i := newIsolate(binary, &engine.Process{Memory: s.Memory, Now: func() time.Duration { return 0 }}, s.Isolate+rootBias)
	// next stops the program in TurboFan's code, with no help from earlier reads.
	next := func() (*optimized, *unwind.Cursor) {
		for cursor := (&unwind.Cursor{Interrupted: true}); err == nil; {
			p.Resume()
			time.Sleep(time.Millisecond)
			cursor.Regs[unwind.PC], _, _, err = p.Stop()
			s.Memory.Forget()
			if s.InFile(cursor.Site()) != 0 {
				continue
			}
			if code := newCatalog(i).codeAt(cursor.Site()); code != nil && code.optimized != nil && code.optimized.tier == profile.TierOptimized {
				return code.optimized, cursor
			}
		}
		return nil, nil
	}
	var right, outerAlone float64
	for b.Loop() {
		o, cursor := next()
		if err != nil {
			return err
		}
		truth := o.siteOf(o.positions.At(int64(cursor.Site() - o.start)))
		if truth != nil && slices.EqualFunc(truth.Frames, o.siteByExits(cursor).Frames, func(a, b site.Frame) bool { return a.Function == b.Function }) {
			right++
		}
		if truth != nil && len(truth.Frames) == 1 {
			outerAlone++
		}
	}
	b.ReportMetric(100*right/float64(b.N), "%right")
	b.ReportMetric(100*outerAlone/float64(b.N), "%right-without-estimate")
	return nil
}
