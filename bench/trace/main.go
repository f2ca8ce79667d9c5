// Command trace measures what exact tracing costs the TypeScript compiler or npm, beside V8's
// precise coverage, which counts calls but knows no callers.
//
//	go run ./bench/trace [-runs 5] [-node 24] [-npm] [-jsprof BINARY]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/testenv"
)

// startCoverage has V8 count the calls of each function, and fetches the counts at the end.
const startCoverage = `const session = new (require('node:inspector').Session)();
session.connect();
session.post('Profiler.enable');
session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: false });
process.on('exit', () => { session.post('Profiler.takePreciseCoverage'); session.disconnect(); });`

type variant struct {
	name, target string
	prefix, env  []string
	cold         bool          // starts with an empty cache
	cpu          time.Duration // of all runs
}

func main() {
	runs := flag.Int("runs", 5, "how often to run each variant")
	major := flag.String("node", "24", "the major version of Node.js")
	jsprof := flag.String("jsprof", "", "a jsprof binary (default: build one)")
	npm := flag.Bool("npm", false, "trace npm ls, which loads much and runs little, in place of the compiler")
	flag.Parse()
	dir, err := os.MkdirTemp("", "bench-trace-")
	if err != nil {
		log.Fatal(err)
	}
	// The compiler checks its own declarations and the DOM's. This entry point uses no compile cache.
	lib := testenv.Root(".tools", "npm", "programs", "node_modules", "typescript", "lib")
	program := []string{filepath.Join(lib, "_tsc.js"), "--noEmit", "--lib", "es2022,dom", "--typeRoots", filepath.Join(dir, "none"), filepath.Join(lib, "typescript.d.ts")}
	prefix := testenv.Root(".tools", "conda", "node"+*major)
	if *npm {
		own := filepath.Join(prefix, "lib", "node_modules", "npm")
		program = []string{filepath.Join(own, "bin", "npm-cli.js"), "ls", "--all", "--omit=dev", "--no-update-notifier", "--prefix", own}
	}
	err = run(dir, *jsprof, filepath.Join(prefix, "bin", "node"), program, max(1, *runs))
	os.RemoveAll(dir)
	if err != nil {
		log.Fatal(err)
	}
}

func run(dir, jsprof, node string, program []string, runs int) error {
	if jsprof == "" {
		jsprof = filepath.Join(dir, "jsprof")
		if err := timing.Command("go", "build", "-C", testenv.Root(), "-o", jsprof, "./cmd/jsprof")(); err != nil {
			return err
		}
	}
	preload, output := filepath.Join(dir, "coverage.cjs"), filepath.Join(dir, "trace.jsprof")
	if err := os.WriteFile(preload, []byte(startCoverage), 0o600); err != nil {
		return err
	}
	variants := []*variant{
		{name: "plain", prefix: []string{node}},
		{name: "jsprof trace", target: "1.5", prefix: []string{jsprof, "trace", "-o", output, "--", node}},
		{name: "jsprof trace, first time", target: "1.5", prefix: []string{jsprof, "trace", "-o", output, "--", node}, cold: true},
		{name: "V8 coverage, functions", prefix: []string{node, "--require", preload}},
		{name: "V8 coverage, blocks", prefix: []string{node}, env: []string{"NODE_V8_COVERAGE=" + dir}},
		{name: "jsprof trace --time", target: "3", prefix: []string{jsprof, "trace", "--time", "-o", output, "--", node}},
	}
	var jobs []func() error
	for _, v := range variants {
		// One run that does not count fills the caches.
		if err := v.run(dir, program); err != nil {
			return err
		}
		v.cpu = 0
		jobs = append(jobs, func() error { return v.run(dir, program) })
	}
	walls, err := timing.Medians(runs, jobs...)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d runs\tmedian wall\tratio\ttarget\tmean CPU, jsprof's included\tratio\n", runs)
	for i, v := range variants {
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f\t%s\t%.2f s\t%.2f\n", v.name, walls[i].Seconds(), walls[i].Seconds()/walls[0].Seconds(),
			v.target, v.cpu.Seconds()/float64(runs), v.cpu.Seconds()/variants[0].cpu.Seconds())
	}
	return table.Flush()
}

func (v *variant) run(dir string, args []string) (err error) {
	cache := dir
	if v.cold {
		if cache, err = os.MkdirTemp(dir, "cache"); err != nil {
			return err
		}
	}
	command := exec.Command(v.prefix[0], slices.Concat(v.prefix[1:], args)...)
	command.Env = slices.Concat(os.Environ(), v.env, []string{"XDG_CACHE_HOME=" + cache})
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	v.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return nil
}
