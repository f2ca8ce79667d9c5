// Command diff measures how often jsprof diff is wrong on real runs:
//
//   - gate: how often --fail-above fails for a program that is unchanged or only refactored
//   - function: how often two files show that one function does 20% more work
//   - runs: how often --runs finds 5% more work in the total, and fails for none
//
// Usage:
//
//	go run ./bench/diff [-measure gate,function,runs] [-pairs 60] [-trials 20] [-runs 20] [-limit 2]
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/testenv"
)

type bench struct {
	jsprof, node, dir, limit string
	pairs, trials, runs      int
}

func main() {
	b := bench{node: testenv.Root(".tools", "conda", "node24", "bin", "node")}
	flag.IntVar(&b.pairs, "pairs", 60, "pairs of runs for the gate, over all programs")
	flag.IntVar(&b.trials, "trials", 20, "trials of each slowdown")
	flag.IntVar(&b.runs, "runs", 20, "the value of --runs")
	flag.StringVar(&b.limit, "limit", "2", "the value of --fail-above")
	measures := flag.String("measure", "gate,function,runs", "what to measure")
	flag.Parse()
	if err := b.run(strings.Split(*measures, ",")); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(measures []string) (err error) {
	if b.dir, err = os.MkdirTemp("", "jsprof-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	b.jsprof = filepath.Join(b.dir, "jsprof")
	if out, err := exec.Command("go", "build", "-o", b.jsprof, testenv.Root("cmd", "jsprof")).CombinedOutput(); err != nil {
		return fmt.Errorf("building jsprof: %w\n%s", err, out)
	}
	if err := b.writeVariants(); err != nil {
		return err
	}
	for _, name := range measures {
		measure := map[string]func() error{"gate": b.gate, "function": b.function, "runs": b.inTurn}[name]
		if measure == nil {
			return fmt.Errorf("there is no measure %q", name)
		}
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

// writeVariants writes stages.js as it is, refactored in two ways, and with more work.
func (b *bench) writeVariants() error {
	original, err := os.ReadFile(testenv.Workload("stages.js"))
	if err != nil {
		return err
	}
	for name, edit := range map[string][2]string{
		"same":    {`^`, "\n"},
		"renamed": {`\b(hash|scan|smooth)\b`, "${1}Anew"},
		// Extracting the body of hash does make it slower, since V8 then leaves Math.imul a call.
		"extracted": {`function (scan|smooth|link)\(steps\) \{`, "function $1(steps) {\n  return ${1}Body(steps);\n}\nfunction ${1}Body(steps) {"},
		"longer":    {`round < 2000`, "round < 2100"},
	} {
		text := regexp.MustCompile(edit[0]).ReplaceAll(original, []byte(edit[1]))
		if slices.Equal(text, original) {
			return fmt.Errorf("stages.js no longer has %s", edit[0])
		}
		if err := errors.Join(os.Mkdir(filepath.Join(b.dir, name), 0o700), os.WriteFile(b.variant(name), text, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) variant(name string) string { return filepath.Join(b.dir, name, "stages.js") }

func (b *bench) gate() error {
	type pair struct {
		name          string
		before, after []string
	}
	var kinds []pair
	for _, name := range []string{"same", "renamed", "extracted"} {
		kinds = append(kinds, pair{name: "stages, " + name, before: []string{b.variant("same")}, after: []string{b.variant(name)}})
	}
	for _, program := range testenv.Programs() {
		kinds = append(kinds, pair{name: program.Name, before: program.Args, after: program.Args})
	}
	var failures, undecided int
	for n := range b.pairs {
		kind := kinds[n%len(kinds)]
		result, err := b.compare(kind.before, kind.after)
		if err != nil {
			return err
		}
		if result.failure != "" {
			failures++
			fmt.Printf("%s: %s", kind.name, result.failure)
		} else if result.Undecided != 0 {
			undecided++
		}
	}
	fmt.Printf("gate: failed for %d of %d pairs of unchanged or refactored programs; %d more were undecided\n", failures, b.pairs, undecided)
	return nil
}

func (b *bench) function() error {
	const slowed = "hash"
	var found int
	for range b.trials {
		result, err := b.compare([]string{b.variant("same")}, []string{b.variant("same"), slowed})
		if err != nil {
			return err
		}
		if slices.Contains(result.Rows, row{Name: slowed, Significant: true}) {
			found++
		}
	}
	fmt.Printf("function: found 20%% more work in %s in %d of %d pairs\n", slowed, found, b.trials)
	return nil
}

func (b *bench) inTurn() error {
	for _, after := range []string{"longer", "extracted"} {
		var failures, pairs int
		for range b.trials {
			result, err := b.diff("--runs", strconv.Itoa(b.runs), fmt.Sprintf("%q %q", b.node, b.variant("same")), fmt.Sprintf("%q %q", b.node, b.variant(after)))
			if err != nil {
				return err
			}
			if pairs += result.Runs.Pairs; result.failure != "" {
				failures++
			}
		}
		fmt.Printf("runs: failed for the %s program in %d of %d trials, after %.1f pairs on average\n", after, failures, b.trials, float64(pairs)/float64(b.trials))
	}
	return nil
}

type row struct {
	Name        string
	Significant bool
}

type result struct {
	Undecided float64
	Runs      struct{ Pairs int }
	Rows      []row
	// failure is the gate's message, if it failed.
	failure string
}

func (b *bench) compare(before, after []string) (*result, error) {
	paths := []string{filepath.Join(b.dir, "before.jsprof"), filepath.Join(b.dir, "after.jsprof")}
	for side, args := range [][]string{before, after} {
		command := exec.Command(b.jsprof, append([]string{"record", "-o", paths[side], "--", b.node}, args...)...)
		command.Dir = b.dir
		if out, err := command.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("recording %s: %w\n%s", args[0], err, out)
		}
	}
	return b.diff(paths...)
}

func (b *bench) diff(args ...string) (*result, error) {
	const gateFailed = 3
	r := &result{}
	out, err := exec.Command(b.jsprof, append([]string{"diff", "--json", "--fail-above", b.limit}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == gateFailed {
		r.failure = string(exit.Stderr)
	} else if ok {
		return nil, fmt.Errorf("jsprof diff: %w\n%s", err, exit.Stderr)
	} else if err != nil {
		return nil, err
	}
	return r, json.Unmarshal(out, r)
}
