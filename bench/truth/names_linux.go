package main

import (
	"fmt"
	"slices"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// oneCore has jsprof and its target share a core, so that each stops the other at any instruction.
var oneCore = []string{"taskset", "--cpu-list", "0"}

func halfOnOneCore(run int) []string {
	if run/len(testenv.NodeMajors)%2 == 1 {
		return oneCore
	}
	return nil
}

func names() {
	runs, faulty, unknown := scaled(500), 0, 0.0
	for run := range runs {
		p, _ := record(halfOnOneCore(run), "--", node(run), "-e", fmt.Sprintf("require(%q)", testenv.Root(".tools/npm/programs/node_modules/typescript")))
		if faults := testenv.UnsoundNames(p); len(faults) > 0 {
			faulty++
			report(faults)
		}
		unknown += share(p, profile.NameUnknown)
	}
	fmt.Printf("Loading TypeScript: %d of %d recordings have a garbled name or a script without lines; %.2f%% unresolved\n", faulty, runs, unknown/float64(runs))
}

// pairs records a workload until it has named enough pairs.
func pairs(name string, rule testenv.Pairing, enough int, args ...string) {
	var named, wrong, runs int
	var unknown float64
	for ; named < enough; runs++ {
		rate := []string{"10000", "10000", "1000"}[runs%3]
		p, _ := record(halfOnOneCore(runs), slices.Concat([]string{"--rate", rate, "--", node(runs)}, args, []string{testenv.Workload(name)})...)
		count, faults := rule.Check(p)
		faults = append(faults, testenv.UnsoundNames(p)...)
		report(faults)
		named, wrong, unknown = named+count, wrong+len(faults), unknown+share(p, profile.NameUnknown, profile.NameWasm)
	}
	fmt.Printf("%s: %d wrong in %d pairs from %d runs; %.1f%% of the time has an unnamed frame\n", name, wrong, named, runs, unknown/float64(runs))
}

func churn() { pairs("churn.js", testenv.ChurnPairs, scaled(1_000_000)) }

func wasmChurn() { pairs("wasm-churn.js", testenv.WasmChurnPairs, scaled(100_000), "--expose-gc") }

func deoptAtExit() {
	runs, right := scaled(100), 0
	for run := range runs {
		p, _ := record(halfOnOneCore(run), "--", node(run), testenv.Workload("deopt-at-exit.js"))
		if testenv.HasDeoptAtExit(p) {
			right++
		}
	}
	fmt.Printf("deopt-at-exit.js: the reason and the line are right in %d of %d runs\n", right, runs)
}

func deep() {
	for _, args := range [][]string{{"deep.js"}, {"resurface.js"}, {"images.js", testenv.Root(".tools/npm/addons/node_modules/sharp")}} {
		var shares []float64
		for run := range scaled(8) {
			p, _ := record(nil, append([]string{"--", node(run), testenv.Workload(args[0])}, args[1:]...)...)
			shares = append(shares, share(p, profile.NameTruncated))
		}
		fmt.Printf("%s: %.1f%% to %.1f%% truncated\n", args[0], slices.Min(shares), slices.Max(shares))
	}
}
