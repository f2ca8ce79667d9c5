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
	// wall and cpu are each run's times, as multiples of the plain run next to it.
	wall, cpu []float64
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
		if _, _, err := measure([]string{"go", "build", "-C", testenv.Root(), "-o", jsprof, "./cmd/jsprof"}, []string{"CGO_ENABLED=0"}); err != nil {
			return err
		}
	}
	preload, output := filepath.Join(dir, "coverage.cjs"), filepath.Join(dir, "tsc.jsprof")
	if err := os.WriteFile(preload, []byte(startCoverage), 0o600); err != nil {
		return err
	}
	variants := []*variant{
		{name: "jsprof trace", target: "1.5", prefix: []string{jsprof, "trace", "-o", output, "--", node}},
		{name: "V8 coverage, functions", prefix: []string{node, "--require", preload}},
		{name: "V8 coverage, blocks", prefix: []string{node}, env: []string{"NODE_V8_COVERAGE=" + dir}},
		{name: "jsprof trace --time", target: "3", prefix: []string{jsprof, "trace", "--time", "-o", output, "--", node}},
	}
	// The compiler checks its own declarations and the DOM's. This entry point uses no compile cache.
	lib := testenv.Root(".tools", "npm", "programs", "node_modules", "typescript", "lib")
	tsc := []string{filepath.Join(lib, "_tsc.js"), "--noEmit", "--lib", "es2022,dom", "--typeRoots", dir, filepath.Join(lib, "typescript.d.ts")}

	var plainWall, plainCPU []float64
	for range runs {
		baseWall, baseCPU, err := measure(append([]string{node}, tsc...), nil)
		if err != nil {
			return err
		}
		plainWall, plainCPU = append(plainWall, baseWall), append(plainCPU, baseCPU)
		for _, v := range variants {
			wall, cpu, err := measure(slices.Concat(v.prefix, tsc), v.env)
			if err != nil {
				return err
			}
			v.wall, v.cpu = append(v.wall, wall/baseWall), append(v.cpu, cpu/baseCPU)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "median of %d\twall\tCPU, jsprof's included\ttarget\n", runs)
	fmt.Fprintf(table, "plain\t%.2f s\t%.2f s\t\n", median(plainWall), median(plainCPU))
	for _, v := range variants {
		fmt.Fprintf(table, "%s\t%.2fx\t%.2fx\t%s\n", v.name, median(v.wall), median(v.cpu), v.target)
	}
	return table.Flush()
}

// measure returns a command's times in seconds, its children's included.
func measure(args, env []string) (wall, cpu float64, err error) {
	command := exec.Command(args[0], args[1:]...)
	command.Env = append(os.Environ(), env...)
	start := time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		return 0, 0, fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return time.Since(start).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
