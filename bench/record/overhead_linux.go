package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/testenv"
)

// profiler is what precedes Node's arguments in a command line.
type profiler struct {
	name   string
	prefix []string
	// cold gives each run an empty cache, and lets the kernel switch its perf hooks off before it.
	cold bool
}

func profilers() []profiler {
	floor := filepath.Join(scratch, "floor")
	build := exec.Command("go", "build", "-o", floor, "./bench/record/floor")
	build.Dir, build.Env, build.Stderr = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must.Succeed(build.Run())
	all := []profiler{
		{name: "plain", prefix: []string{node}},
		{name: "--cpu-prof", prefix: []string{node, "--cpu-prof", "--cpu-prof-dir=" + filepath.Join(scratch, "run")}},
		{name: "@datadog/pprof", prefix: []string{node, "--require", testenv.Root("bench/record/datadog.cjs")}},
		{name: "floor", prefix: []string{floor, node}},
		{name: "jsprof", prefix: []string{*jsprof, "record", "-o", filepath.Join(scratch, "run", "out.jsprof"), "--", node}},
		{name: "ptrace", prefix: []string{*jsprof, "record", "-o", filepath.Join(scratch, "run", "out.jsprof"), "--sampler", "ptrace", "--", node}},
	}
	all = append(all, profiler{name: "cold", prefix: all[4].prefix, cold: true})
	for other := range strings.FieldsFuncSeq(*others, func(r rune) bool { return r == ',' }) {
		all = append(all, profiler{name: filepath.Base(other), prefix: append([]string{other}, all[4].prefix[1:]...)})
	}
	return all
}

func programs() []testenv.Program {
	tests := filepath.Join(scratch, "tests")
	must.Succeed(os.MkdirAll(tests, 0o755))
	for i := range 20 {
		must.Succeed(os.WriteFile(filepath.Join(tests, fmt.Sprintf("%d.test.js", i)),
			[]byte(`require('node:test')('sorts', () => { Array.from({ length: 5e4 }, Math.random).sort((a, b) => a - b); });`), 0o644))
	}
	causes := testenv.Root(".tools/npm/causes")
	module := func(path string) string { return filepath.Join(causes, "node_modules", path) }
	site := filepath.Join(scratch, "site")
	must.Succeed(os.MkdirAll(site, 0o755))
	for name, text := range map[string]string{
		"index.html":       `<script type="module" src="main.js"></script>`,
		"main.js":          fmt.Sprintf("import _ from %q; console.log(_.sum([1, 2]));", module("lodash/lodash.js")),
		"eslint.config.js": `module.exports = [{ rules: { "no-unused-vars": "warn", "no-shadow": "warn", eqeqeq: "warn", curly: "warn" } }];`,
		"linted.js":        string(must.Get(os.ReadFile(testenv.Root(".tools/npm/programs/node_modules/acorn/dist/acorn.js")))),
	} {
		must.Succeed(os.WriteFile(filepath.Join(site, name), []byte(text), 0o644))
	}
	return append(testenv.Programs(),
		testenv.Program{Name: "npm ls", Dir: causes, Args: []string{testenv.Root(".tools/conda/node24/lib/node_modules/npm/bin/npm-cli.js"), "ls", "--all", "--logs-max=0"}},
		testenv.Program{Name: "eslint", Dir: site, Args: []string{module("eslint/bin/eslint.js"), "--quiet", "--no-inline-config", "linted.js"}},
		testenv.Program{Name: "vite build", Dir: site, Args: []string{module("vite/bin/vite.js"), "build", "--logLevel=error"}},
		testenv.Program{Name: "rollup", Args: []string{
			testenv.Root(".tools/npm/peers/node_modules/rollup/dist/bin/rollup"), "--silent", testenv.Root(".tools/npm/programs/node_modules/terser/main.js"),
		}},
		testenv.Program{Name: "node --test", Args: []string{"--test", tests + "/*.test.js"}},
		testenv.Program{Name: "short script", Args: []string{"-e", "Array.from({ length: 5e4 }, Math.random).sort((a, b) => a - b)"}},
	)
}

// timed runs a program with an empty folder for its output, and returns its wall time and CPU time in seconds.
func timed(tool profiler, program testenv.Program) (wall, cpu float64) {
	folder := filepath.Join(scratch, "run")
	must.Succeed(os.Mkdir(folder, 0o755))
	defer os.RemoveAll(folder)
	command := exec.Command(tool.prefix[0], slices.Concat(tool.prefix[1:], program.Args)...)
	command.Dir = cmp.Or(program.Dir, folder)
	if tool.cold {
		command.Env = append(os.Environ(), "XDG_CACHE_HOME="+folder)
		// A processor that has slept is slow at first, so this waits by running the program plainly.
		for began := time.Now(); time.Since(began) < 1200*time.Millisecond; {
			warmUp := exec.Command(node, program.Args...)
			warmUp.Dir = command.Dir
			must.Succeed(warmUp.Run())
		}
	} else {
		// Any event keeps the kernel's hooks on for a second.
		s := must.Get(perf.New(perf.Options{Period: time.Second}))
		s.Close()
	}
	start := time.Now()
	if err := command.Run(); err != nil {
		must.Succeed(fmt.Errorf("%s: %w", command, err))
	}
	return time.Since(start).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
}

// narrowed returns those whose names -only matches, or all if it matches none.
func narrowed[T any](all []T, name func(T) string, always ...string) []T {
	wanted := regexp.MustCompile(*only)
	if !slices.ContainsFunc(all, func(item T) bool { return wanted.MatchString(name(item)) }) {
		return all
	}
	return slices.DeleteFunc(all, func(item T) bool { return !wanted.MatchString(name(item)) && !slices.Contains(always, name(item)) })
}

func chosenPrograms() []testenv.Program {
	return narrowed(programs(), func(p testenv.Program) string { return p.Name })
}

// overhead times whole commands. Each round runs every profiler once, in a new order,
// and each is compared with the plain run of its own round.
func overhead() {
	tools := narrowed(profilers(), func(p profiler) string { return p.name }, "plain", "--cpu-prof")
	fmt.Printf("Time added to the whole command at 1 kHz on Node.js %s: median of %d rounds ± its standard error\n", *major, *rounds)
	for _, program := range chosenPrograms() {
		// Short programs are noisier, and get more rounds.
		first, _ := timed(tools[0], program)
		walls, cpus := make([][]float64, len(tools)), make([][]float64, len(tools))
		for range *rounds * max(min(int(0.5/first), 4), 1) {
			for _, i := range rand.Perm(len(tools)) {
				wall, cpu := timed(tools[i], program)
				walls[i], cpus[i] = append(walls[i], wall), append(cpus[i], cpu)
			}
		}
		fmt.Printf("%s: %.0f ms, %.0f ms of CPU\n", program.Name, 1000*timing.Median(walls[0]), 1000*timing.Median(cpus[0]))
		peerWall, peerCPU := timing.Median(timing.Added(walls[1], walls[0])), timing.Median(timing.Added(cpus[1], cpus[0]))
		for i, tool := range tools[1:] {
			wall, cpu := timing.Added(walls[i+1], walls[0]), timing.Added(cpus[i+1], cpus[0])
			fmt.Printf("  %-15s %+6.1f%% ± %.1f, %.2f of --cpu-prof   CPU %+6.1f%% ± %.1f, %.2f\n",
				tool.name, timing.Median(wall), timing.Uncertainty(wall), timing.Median(wall)/peerWall, timing.Median(cpu), timing.Uncertainty(cpu), timing.Median(cpu)/peerCPU)
		}
	}
}
