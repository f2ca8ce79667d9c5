// Calibrated attaches to runtimes that have no row in the table of V8's layouts and were given no
// flag. It prints what calibration and a dump take, and how true Deno's profiles are.
//
//	go run ./bench/calibrated [-seconds 6] [-runs 5]
//	go test ./internal/outside/v8 -run NONE -bench Estimate -benchtime 2000x
package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	seconds = flag.Int("seconds", 6, "how long each recording is")
	runs    = flag.Int("runs", 5, "how often each command is timed")

	jsprof, folder string
)

// workload returns one that says when it is up, and runs until it is killed.
func workload(name string) string {
	text := string(must.Get(os.ReadFile(testenv.Workload(name))))
	return "console.log('up'); " + regexp.MustCompile(`Date\.now\(\) \+ \d+`).ReplaceAllString(text, "Date.now() + 6e5")
}

func compiler() string {
	return fmt.Sprintf(`import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);
const ts = require(%q);
const text = require('node:fs').readFileSync(%q, 'utf8');
function transpile() { return ts.transpileModule(text, { compilerOptions: { target: 'es2015' } }); }
transpile();
console.log('up');
for (const end = Date.now() + 6e5; Date.now() < end; ) transpile();`,
		testenv.Root(".tools/npm/programs/node_modules/typescript/lib/typescript.js"), testenv.Root(".tools/npm/programs/node_modules/acorn/dist/acorn.mjs"))
}

// with runs a program while use looks at it.
func with(runtime, program string, use func(pid string)) {
	script := filepath.Join(folder, "main.mjs")
	must.Get(0, os.WriteFile(script, []byte(program), 0o600))
	command := exec.Command(testenv.Root(".tools", runtime), script)
	if filepath.Base(runtime) == "deno" {
		command.Args = slices.Insert(command.Args, 1, "run", "-A")
	}
	output := must.Get(command.StdoutPipe())
	must.Get(0, command.Start())
	defer func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}()
	must.Get(bufio.NewReader(output).ReadString('\n'))
	use(strconv.Itoa(command.Process.Pid))
}

func record(runtime, program string) (p *profile.Profile) {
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

// atCall matches the text at which V8 places a call, a construction, or a step of an iterator.
var atCall = regexp.MustCompile(`^(new\b|[\w$]*(\?\.)?\(|[\w$]+ of )`)

func typeScript(p *profile.Profile) {
	var whole, callers, right int
	stacks, lines := scriptFrames(p), map[profile.SourceID][]string{}
	for _, frames := range stacks {
		if p.Functions[frames[len(frames)-1].Function].Name == profile.NameModule {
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

// dumps times them with an empty cache, and with the one that this has left.
func dumps(runtime, name, program string) {
	with(runtime, program, func(pid string) {
		dump := timing.Command(jsprof, "dump", "--pid", pid)
		cold := func() error {
			must.Get(0, os.RemoveAll(filepath.Join(folder, "cache", "jsprof")))
			return dump()
		}
		times := must.Get(timing.Medians(*runs, cold, dump))
		fmt.Printf("  dump of %s: %v with an empty cache, then %v\n", name, times[0].Round(time.Millisecond), times[1].Round(time.Millisecond))
	})
}

func main() {
	flag.Parse()
	jsprof, folder = must.Get(testenv.Build()), must.Get(os.MkdirTemp("", "jsprof-bench"))
	defer os.RemoveAll(folder)
	os.Setenv("XDG_CACHE_HOME", filepath.Join(folder, "cache"))
	os.Setenv("DENO_NO_UPDATE_CHECK", "1")
	for _, runtime := range []string{testenv.DenoPath, testenv.NewerDenoPath} {
		fmt.Println(runtime)
		inlined(record(runtime, workload("inlined.js")))
		deep(record(runtime, workload("deep.js")))
		pairs, wrong := testenv.ChurnPairs.Check(record(runtime, workload("churn.js")))
		fmt.Printf("  churn.js: %d wrong in %d pairs\n", len(wrong), pairs)
		typeScript(record(runtime, compiler()))
		dumps(runtime, "inlined.js", workload("inlined.js"))
		dumps(runtime, "TypeScript", compiler())
	}
	for _, runtime := range []string{testenv.OlderDenoPath, testenv.Node21Path, testenv.Node23Path, testenv.Node25Path} {
		fmt.Println(runtime, "(calibrated)")
		dumps(runtime, "inlined.js", workload("inlined.js"))
	}
}
