// Calibrated attaches to runtimes that have no row in the table of V8's layouts and were given no
// flag. It prints what calibration and a dump take, and how true the profiles are.
//
//	go run ./bench/calibrated [-seconds 5] [-runs 3] [-all] [-only REGEXP]
//	go test ./internal/outside/v8 -run NONE -bench Estimate -benchtime 2000x
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	seconds = flag.Int("seconds", 5, "how long each recording is")
	runs    = flag.Int("runs", 3, "how often each command is timed")
	all     = flag.Bool("all", false, "make every check on every runtime, and not only on Deno and Chromium")
	only    = flag.String("only", "", "make only the checks that match, as in 'chromium dump'")

	jsprof, folder string
)

func record(runtime string, program program) (p *profile.Profile) {
	with(runtime, program, func(pid string) {
		path := filepath.Join(folder, "out.jsprof")
		must.Get(0, timing.Command(jsprof, "record", "-o", path, "--pid", pid, "--rate", "1000", "--duration", fmt.Sprint(*seconds, "s"))())
		p = must.Get(format.ReadFile(path))
	})
	return p
}

// scriptFrames yields the JavaScript of each sample that has some, innermost first.
func scriptFrames(p *profile.Profile) (stacks [][]profile.Frame) {
	for _, stack := range p.Samples.Stack {
		var frames []profile.Frame
		for _, id := range p.AppendFrames(nil, stack) {
			if f := p.Frames[id]; p.Functions[f.Function].Kind == profile.KindJS {
				frames = append(frames, f)
			}
		}
		if frames != nil {
			stacks = append(stacks, frames)
		}
	}
	return stacks
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func inlined(p *profile.Profile) {
	self := map[string]int{}
	stacks := scriptFrames(p)
	for _, frames := range stacks {
		self[p.Functions[frames[0].Function].Name]++
	}
	fmt.Printf("  inlined.js: light %.1f%%, heavy %.1f%% of %d samples; the truth is 25 and 75\n", percent(self["light"], len(stacks)), percent(self["heavy"], len(stacks)), len(stacks))
}

func deep(p *profile.Profile) {
	const depth = 1500
	var all, whole int
	for _, frames := range scriptFrames(p) {
		if p.Functions[frames[0].Function].Name != "bottom" {
			continue
		}
		if all++; len(frames) > depth+1 && p.Functions[frames[depth+1].Function].Name == "entry" {
			whole++
		}
	}
	fmt.Printf("  deep.js: %d of %d stacks are whole\n", whole, all)
}

func churn(p *profile.Profile) {
	pairs, wrong := testenv.ChurnPairs.Check(p)
	fmt.Printf("  churn.js: %d wrong in %d pairs\n", len(wrong), pairs)
}

// atCall matches the text at which V8 places a call, a construction, or a step of an iterator.
var atCall = regexp.MustCompile(`^(new\b|[\w$]*(\?\.)?\(|[\w$]+ of )`)

func typeScript(p *profile.Profile) {
	var whole, callers, right int
	stacks, lines := scriptFrames(p), map[profile.SourceID][]string{}
	for _, frames := range stacks {
		if slices.ContainsFunc(frames[max(len(frames)-2, 0):], func(f profile.Frame) bool { return p.Functions[f.Function].Name == "transpileForever" }) {
			whole++
		}
		for _, f := range frames[1:] {
			function := &p.Functions[f.Function]
			if lines[function.Source] == nil {
				lines[function.Source] = strings.Split(p.Sources[function.Source].Text, "\n")
			}
			callers++
			// A function's own position is a parenthesis too, and does not count.
			if f.Line == 0 || f.Line == function.Line && f.Column == function.Column {
				continue
			}
			if line := lines[function.Source][f.Line-1]; atCall.MatchString(line[min(int(f.Column)-1, len(line)):]) {
				right++
			}
		}
	}
	fmt.Printf("  TypeScript: %.2f%% of %d stacks are whole; %.2f%% of %d callers' positions are at a call\n", percent(whole, len(stacks)), len(stacks), percent(right, callers), callers)
}

// dumps times them with an empty cache, with the layout alone in it, and with the positions of the program too.
func dumps(runtime, name string, p program) {
	with(runtime, p, func(pid string) {
		dump := timing.Command(jsprof, "dump", "--pid", pid)
		without := func(pattern string) func() error {
			return func() error {
				for _, entry := range must.Get(filepath.Glob(filepath.Join(folder, "cache", "jsprof", "symbols", pattern))) {
					must.Get(0, os.Remove(entry))
				}
				return dump()
			}
		}
		times := must.Get(timing.Medians(*runs, without("*"), without("*-positions-*"), dump))
		fmt.Printf("  dump of %s: %v with an empty cache, %v the first time for this program, then %v\n", name,
			times[0].Round(time.Millisecond), times[1].Round(time.Millisecond), times[2].Round(time.Millisecond))
	})
}

// calibration times the search and its check, whether or not the build is a known one.
func calibration(runtime string) {
	with(runtime, workload("inlined.js"), func(pid string) {
		times := must.Get(timing.Medians(*runs, func() error {
			walker := walk.New(walk.Options{System: live.System{}, Engines: []engine.Engine{v8.Engine{Afresh: true}}, Probes: true})
			_, err := walker.Check(must.Get(strconv.Atoi(pid)))
			return err
		}))
		fmt.Printf("  calibration: %v\n", times[0].Round(time.Millisecond))
	})
}

func main() {
	flag.Parse()
	jsprof, folder = must.Get(testenv.Build()), must.Get(os.MkdirTemp("", "jsprof-bench"))
	defer os.RemoveAll(folder)
	os.Setenv("XDG_CACHE_HOME", filepath.Join(folder, "cache"))
	os.Setenv("DENO_NO_UPDATE_CHECK", "1")
	wanted := regexp.MustCompile(*only)
	for _, runtime := range []string{testenv.DenoPath, chromium, testenv.WorkerdPath, testenv.NewerDenoPath, testenv.OlderDenoPath, testenv.Node21Path, testenv.Node23Path, testenv.Node25Path} {
		for n, check := range checksOf(runtime) {
			if n == 0 {
				fmt.Println(runtime)
			}
			if wanted.MatchString(runtime + " " + check.name) {
				check.run()
			}
		}
	}
}

type check struct {
	name string
	run  func()
}

func checksOf(runtime string) []check {
	checks := []check{
		{name: "calibration", run: func() { calibration(runtime) }},
		{name: "dump inlined", run: func() { dumps(runtime, "inlined.js", workload("inlined.js")) }},
	}
	if runtime != testenv.DenoPath && runtime != chromium && !*all {
		return checks
	}
	return append(checks,
		check{name: "dump TypeScript", run: func() { dumps(runtime, "TypeScript", compiler()) }},
		check{name: "record inlined", run: func() { inlined(record(runtime, workload("inlined.js"))) }},
		check{name: "record deep", run: func() { deep(record(runtime, workload("deep.js"))) }},
		check{name: "record churn", run: func() { churn(record(runtime, workload("churn.js"))) }},
		check{name: "record TypeScript", run: func() { typeScript(record(runtime, compiler())) }},
	)
}
