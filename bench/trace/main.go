// Command trace measures what exact tracing costs the TypeScript compiler, beside V8's
// precise coverage, which counts calls but knows no callers.
//
//	go run ./bench/trace [-runs 5] [-node 24] [-jsprof BINARY]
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
	cpu          time.Duration // of all runs
}

func main() {
	runs := flag.Int("runs", 5, "how often to run each variant")
	major := flag.String("node", "24", "the major version of Node.js")
	jsprof := flag.String("jsprof", "", "a jsprof binary (default: build one)")
	flag.Parse()
	dir, err := os.MkdirTemp("", "bench-trace-")
	if err != nil {
		log.Fatal(err)
	}
	err = run(dir, *jsprof, testenv.Root(".tools", "conda", "node"+*major, "bin", "node"), max(1, *runs))
	os.RemoveAll(dir)
	if err != nil {
		log.Fatal(err)
	}
}

func run(dir, jsprof, node string, runs int) error {
	if jsprof == "" {
		jsprof = filepath.Join(dir, "jsprof")
		if err := timing.Command("go", "build", "-C", testenv.Root(), "-o", jsprof, "./cmd/jsprof")(); err != nil {
			return err
		}
	}
	preload, output := filepath.Join(dir, "coverage.cjs"), filepath.Join(dir, "tsc.jsprof")
	if err := os.WriteFile(preload, []byte(startCoverage), 0o600); err != nil {
		return err
	}
	variants := []*variant{
		{name: "plain", prefix: []string{node}},
		{name: "jsprof trace", target: "1.5", prefix: []string{jsprof, "trace", "-o", output, "--", node}},
		{name: "V8 coverage, functions", prefix: []string{node, "--require", preload}},
		{name: "V8 coverage, blocks", prefix: []string{node}, env: []string{"NODE_V8_COVERAGE=" + dir}},
		{name: "jsprof trace --time", target: "3", prefix: []string{jsprof, "trace", "--time", "-o", output, "--", node}},
	}
	// The compiler checks its own declarations and the DOM's. This entry point uses no compile cache.
	lib := testenv.Root(".tools", "npm", "programs", "node_modules", "typescript", "lib")
	tsc := []string{filepath.Join(lib, "_tsc.js"), "--noEmit", "--lib", "es2022,dom", "--typeRoots", dir, filepath.Join(lib, "typescript.d.ts")}

	var jobs []func() error
	for _, v := range variants {
		jobs = append(jobs, func() error { return v.run(tsc) })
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

func (v *variant) run(args []string) error {
	command := exec.Command(v.prefix[0], slices.Concat(v.prefix[1:], args)...)
	command.Env = append(os.Environ(), v.env...)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	v.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return nil
}
