// Jsc measures how truly and how fast Bun is read from outside, for both releases that are pinned.
//
//	go run ./bench/jsc [-only REGEXP] [-bun PATH] [-rounds 5]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"

	"github.com/jsprof/jsprof/internal/testenv"
)

// bench is what all measurements of one Bun share.
type bench struct {
	bun, jsprof, dir string
	rounds           int
}

// programs adds two on which the rule for estimates was not fitted. Nor was it on Terser.
func programs() []testenv.Program {
	driver := func(name string) testenv.Program {
		modules := testenv.Root(".tools/npm/services/node_modules")
		return testenv.Program{Name: name, Args: []string{testenv.Root("bench/jsc/testdata", name+".js"), modules}}
	}
	return append(testenv.Programs(), driver("react"), driver("postcss"))
}

func (b *bench) positions() error {
	for _, program := range programs() {
		var t tally
		for range b.rounds {
			if err := t.positions(b.bun, program); err != nil {
				return err
			}
		}
		callers, err := b.callers(program)
		if err != nil {
			return err
		}
		fmt.Printf("%-11s whole stacks %v, callers' lines %v, estimated inlining %v, estimated lines %v\n", program.Name, t.whole, callers, t.inlined, t.lines)
	}
	return nil
}

func (b *bench) run(only *regexp.Regexp) error {
	version, err := exec.Command(b.bun, "--version").Output()
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	fmt.Printf("Bun %s", version)
	for _, part := range []struct {
		name string
		run  func() error
	}{{name: "positions", run: b.positions}, {name: "attached", run: b.attached}, {name: "latency", run: b.latency}, {name: "launch", run: b.launch}} {
		if !only.MatchString(part.name) {
			continue
		}
		if err := part.run(); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

func main() {
	bun := flag.String("bun", "", "measure only this build")
	only := flag.String("only", "", "run only these of positions, attached, latency and launch")
	rounds := flag.Int("rounds", 5, "runs of each command that is timed")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	jsprof, err := testenv.Build()
	if err != nil {
		log.Fatal(err)
	}
	builds := []string{testenv.Root(".tools", testenv.BunPath), testenv.Root(".tools", testenv.EarlierBunPath)}
	if *bun != "" {
		builds = []string{*bun}
	}
	for _, build := range builds {
		if err := (&bench{bun: build, jsprof: jsprof, rounds: max(*rounds, 1)}).run(pattern); err != nil {
			log.Fatal(err)
		}
	}
}
