package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

// profiler turns Node's arguments into a command line.
type profiler struct {
	name    string
	command func(args []string) []string
}

func profilers() []profiler {
	with := func(prefix ...string) func([]string) []string {
		return func(args []string) []string { return slices.Concat(prefix, args) }
	}
	return []profiler{
		{"plain", with(node)},
		{"--cpu-prof", with(node, "--cpu-prof")},
		{"@datadog/pprof", with(node, "--require", testenv.Root("bench/record/datadog.cjs"))},
		// Without its extras perf only copies what jsprof has the kernel copy.
		{"perf record", with("perf", "record", "--quiet", "--no-buildid", "--no-bpf-event", "-e", "task-clock", "-c", "1000000",
			"--call-graph", "dwarf,65528", "-o", "/dev/null", "--", node)},
		{"jsprof", with(*jsprof, "record", "--", node)},
		{"jsprof ptrace", with(*jsprof, "record", "--sampler", "ptrace", "--", node)},
	}
}

func programs() []testenv.Program {
	tests := filepath.Join(scratch, "tests")
	check(os.MkdirAll(tests, 0o755))
	for i := range 20 {
		check(os.WriteFile(filepath.Join(tests, fmt.Sprintf("%d.test.js", i)),
			[]byte(`require('node:test')('sorts', () => { Array.from({ length: 5e4 }, Math.random).sort((a, b) => a - b); });`), 0o644))
	}
	causes := testenv.Root(".tools/npm/causes")
	module := func(path string) string { return filepath.Join(causes, "node_modules", path) }
	site := filepath.Join(scratch, "site")
	check(os.MkdirAll(site, 0o755))
	for name, text := range map[string]string{
		"index.html":       `<script type="module" src="main.js"></script>`,
		"main.js":          fmt.Sprintf("import _ from %q; console.log(_.sum([1, 2]));", module("lodash/lodash.js")),
		"eslint.config.js": `module.exports = [{ rules: { "no-unused-vars": "warn", "no-shadow": "warn", eqeqeq: "warn", curly: "warn" } }];`,
		"linted.js":        string(must(os.ReadFile(testenv.Root(".tools/npm/programs/node_modules/acorn/dist/acorn.js")))),
	} {
		check(os.WriteFile(filepath.Join(site, name), []byte(text), 0o644))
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

// timed runs a command in an empty folder, and returns its wall time and CPU time in seconds.
func timed(args []string) (wall, cpu float64) {
	command := exec.Command(args[0], args[1:]...)
	command.Dir = must(os.MkdirTemp(scratch, "run"))
	defer os.RemoveAll(command.Dir)
	start := time.Now()
	if err := command.Run(); err != nil {
		check(fmt.Errorf("%s: %w", command, err))
	}
	return time.Since(start).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
}

// overhead times whole commands. Each round runs every profiler once, in a new order,
// and each is compared with the plain run of its own round.
func overhead() {
	wanted := regexp.MustCompile(*only)
	narrow := func(name string, names []string) bool {
		return slices.ContainsFunc(names, wanted.MatchString) && !wanted.MatchString(name)
	}
	var programNames, profilerNames []string
	for _, p := range programs() {
		programNames = append(programNames, p.Name)
	}
	for _, p := range profilers() {
		profilerNames = append(profilerNames, p.name)
	}
	tools := slices.DeleteFunc(profilers(), func(p profiler) bool { return p.name != "plain" && narrow(p.name, profilerNames) })
	fmt.Printf("Time added to the whole command at 1 kHz on Node.js %s: median of %d rounds ± its standard error\n", *major, *rounds)
	for _, program := range programs() {
		if narrow(program.Name, programNames) {
			continue
		}
		timed(tools[0].command(program.Args))
		walls, cpus := make([][]float64, len(tools)), make([][]float64, len(tools))
		for range *rounds {
			for _, i := range rand.Perm(len(tools)) {
				wall, cpu := timed(tools[i].command(program.Args))
				walls[i], cpus[i] = append(walls[i], wall), append(cpus[i], cpu)
			}
		}
		fmt.Printf("%s: %.0f ms, %.0f ms of CPU\n", program.Name, 1000*median(walls[0]), 1000*median(cpus[0]))
		var peer float64
		for i, tool := range tools[1:] {
			wall, cpu := added(walls[i+1], walls[0]), added(cpus[i+1], cpus[0])
			if tool.name == "--cpu-prof" {
				peer = median(wall)
			}
			fmt.Printf("  %-15s %+6.1f%% ± %.1f   CPU %+6.1f%%", tool.name, median(wall), uncertainty(wall), median(cpu))
			if peer > 0 {
				fmt.Printf("   %.2f of --cpu-prof", median(wall)/peer)
			}
			fmt.Println()
		}
	}
}

// added returns how many percent each value is above its base.
func added(values, bases []float64) (percents []float64) {
	for i, value := range values {
		percents = append(percents, 100*(value/bases[i]-1))
	}
	return percents
}
