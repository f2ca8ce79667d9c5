// Command truth looks for wrong names and lost samples, in runs that are too long for a test.
//
//	go run ./bench/truth [flags] [names] [churn] [wasm] [deopt] [deep] [load]
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	majors  = flag.String("node", strings.Join(testenv.NodeMajors, ","), "the major `versions` of Node.js")
	scale   = flag.Float64("scale", 1, "make this many `times` the usual number of runs")
	sampler = flag.String("sampler", "auto", "record with the sampler of this `name`")
	jsprof  = flag.String("jsprof", "", "measure this `binary` and build none")
	only    = flag.String("only", "", "measure just the loads whose names hold this `text`")

	scratch string
)

func main() {
	flag.Parse()
	parts := map[string]func(){"names": names, "churn": churn, "wasm": wasmChurn, "deopt": deoptAtExit, "deep": deep, "load": load}
	wanted := flag.Args()
	if len(wanted) == 0 {
		wanted = []string{"names", "churn", "wasm", "deopt", "deep", "load"}
	}
	scratch = must.Get(os.MkdirTemp("", "jsprof-truth"))
	defer os.RemoveAll(scratch)
	must.Succeed(os.Chmod(scratch, 0o777))
	os.Unsetenv("NODE_EXTRA_CA_CERTS")
	if *jsprof == "" {
		*jsprof = must.Get(testenv.Build())
	}
	for _, name := range wanted {
		if parts[name] == nil {
			log.Panicf("there is no part %q", name)
		}
		parts[name]()
	}
}

func scaled(n int) int { return max(int(float64(n)**scale), 1) }

// node returns one of the chosen versions, each in turn.
func node(turn int) string {
	all := strings.Split(*majors, ",")
	return testenv.Root(".tools/npm/nodes/node_modules", "node"+all[turn%len(all)], "bin/node")
}

// record runs jsprof record, behind a prefix, and returns the profile and the program's output.
func record(prefix []string, args ...string) (*profile.Profile, string) {
	path := filepath.Join(scratch, "out.jsprof")
	defer os.Remove(path)
	line := slices.Concat(prefix, []string{*jsprof, "record", "-o", path, "--sampler", *sampler}, args)
	command := exec.Command(line[0], line[1:]...)
	var stdout, stderr bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = scratch, &stdout, &stderr
	if err := command.Run(); err != nil {
		log.Panicf("%s: %v\n%s", command, err, &stderr)
	}
	return must.Get(format.ReadFile(path)), stdout.String()
}

// share returns the percentage of the weight whose stacks have a function of one of these names.
func share(p *profile.Profile, names ...string) float64 {
	has := make([]bool, len(p.Stacks))
	for id := 1; id < len(has); id++ {
		has[id] = has[p.Stacks[id].Parent] || slices.Contains(names, p.FunctionOf(profile.StackID(id)).Name)
	}
	var part, whole int64
	for i, stack := range p.Samples.Stack {
		whole += p.Samples.Values[0][i]
		if has[stack] {
			part += p.Samples.Values[0][i]
		}
	}
	return 100 * float64(part) / float64(max(whole, 1))
}

func report(faults []string) {
	for _, fault := range faults[:min(len(faults), 3)] {
		fmt.Println("  " + fault)
	}
}
