package calltrace

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/inside/calltrace/randprog"
	"github.com/jsprof/jsprof/profile"
)

var programCount = flag.Int("programs", 60, "how many random programs each version of Node runs")

// Runs the programs one after another, in turn as CommonJS, ES modules and vm scripts.
const runPrograms = `
const fs = require('fs'), vm = require('vm');
(async () => {
  for (const file of process.argv.slice(2)) {
    if (file.endsWith('.js')) vm.runInNewContext(fs.readFileSync(file, 'utf8'), { console }, file);
    else await import('./' + file);
    await new Promise(setImmediate);
    console.log('=====');
  }
})();`

func TestRandomProgramsBehaveTheSameAndCountExactly(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		files := []string{"run.cjs", runPrograms}
		var names []string
		for seed := range *programCount {
			name := fmt.Sprintf("p%d.%s", seed, []string{"cjs", "mjs", "js"}[seed%3])
			files = append(files, name, randprog.Generate(uint64(seed), randprog.Options{Strict: seed%3 == 1}))
			names = append(names, name)
		}
		p := inline(t, node, files...)
		p.args = append(p.args, names...)
		for _, flags := range [][]string{nil, {"--time"}} {
			got := p.traceSame(t, flags...)
			outputs := strings.Split(got.Stdout, "=====\n")
			if len(outputs) != len(names)+1 || len(got.Notes) > len(flags) {
				t.Fatalf("%d programs ran, with notes %q\n%s", len(outputs)-1, got.Notes, got.Stderr)
			}
			edges := edgesByFile(got.Profile)
			for i, name := range names {
				want, err := randprog.Edges(outputs[i])
				if diff := cmp.Diff(want, edges[name]); err != nil || diff != "" {
					t.Fatalf("%s %q: %v (-own count +traced)\n%s\n%s", name, flags, err, diff, files[3+2*i])
				}
			}
		}
	})
}

func edgesByFile(p *profile.Profile) map[string]map[string]int64 {
	edges := map[string]map[string]int64{}
	for i, calls := range p.Column(profile.Calls) {
		stack := p.Samples.Stack[i]
		callee := p.FunctionOf(stack)
		if name := randprog.Name(callee.Name); calls > 0 && name != "" && name != randprog.Root {
			file := p.File(callee)
			file = file[strings.LastIndexByte(file, '/')+1:]
			if edges[file] == nil {
				edges[file] = map[string]int64{}
			}
			edges[file][randprog.Name(p.FunctionOf(p.Stacks[stack].Parent).Name)+">"+name] += calls
		}
	}
	return edges
}
