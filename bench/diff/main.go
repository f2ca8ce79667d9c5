// Command diff measures how often jsprof diff raises a false alarm between two
// unchanged runs, and how often it finds a function that does 20% more work.
//
//	go run ./bench/diff [-pairs 20] [-programs stages,inlined,tsc] [-keep DIR]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// slowed is the function of stages.js that is made slower.
const slowed = "hash"

type bench struct {
	jsprof, dir string
	pairs       int
}

func main() {
	var b bench
	flag.IntVar(&b.pairs, "pairs", 20, "pairs of runs of each program")
	flag.StringVar(&b.dir, "keep", "", "keep the recordings in this `folder`, and use those that are there")
	programs := flag.String("programs", "stages,inlined,tsc", "workloads to run, or tsc")
	flag.Parse()
	if err := b.run(strings.Split(*programs, ",")); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(programs []string) error {
	scratch, err := os.MkdirTemp("", "jsprof-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if b.dir == "" {
		b.dir = scratch
	}
	b.jsprof = filepath.Join(scratch, "jsprof")
	if out, err := exec.Command("go", "build", "-o", b.jsprof, testenv.Root("cmd", "jsprof")).CombinedOutput(); err != nil {
		return fmt.Errorf("building jsprof: %w\n%s", err, out)
	}
	for _, program := range programs {
		if err := b.measure(program); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measure(program string) error {
	var alarms, found int
	var ratios []float64
	for pair := range b.pairs {
		before, err := b.record(program, 2*pair, "")
		if err != nil {
			return err
		}
		d, changed, err := b.compare(before, program, 2*pair+1, "")
		if err != nil {
			return err
		}
		ratios = append(ratios, float64(d.After.Weight)/float64(d.Before.Weight))
		if len(changed) > 0 {
			alarms++
			fmt.Printf("%s: false alarm in pair %d: %q\n", program, pair, changed)
		}
		if program == "stages" {
			if _, changed, err = b.compare(before, program, pair, slowed); err != nil {
				return err
			}
			if slices.Contains(changed, slowed) {
				found++
			}
		}
	}
	fmt.Printf("%s: %d false alarms in %d pairs, whose totals differ by factors of %.2f to %.2f\n", program, alarms, b.pairs, slices.Min(ratios), slices.Max(ratios))
	if program == "stages" {
		fmt.Printf("%s: found 20%% more work in %s in %d of %d pairs\n", program, slowed, found, b.pairs)
	}
	return nil
}

func (b *bench) compare(before *profile.Profile, program string, run int, slower string) (d *analysis.Diff, changed []string, err error) {
	after, err := b.record(program, run, slower)
	if err != nil {
		return nil, nil, err
	}
	if d, err = analysis.Compare(before, after); err != nil {
		return nil, nil, err
	}
	for _, row := range d.Rows {
		if row.Significant {
			changed = append(changed, row.Name)
		}
	}
	return d, changed, nil
}

func (b *bench) record(program string, run int, slower string) (*profile.Profile, error) {
	args := []string{testenv.Workload(program + ".js"), slower}
	if program == "tsc" {
		// Checking the compiler's own declarations needs no project.
		lib := testenv.Root(".tools", "npm", "programs", "node_modules", "typescript", "lib")
		args = []string{filepath.Join(lib, "tsc.js"), "--noEmit", "--target", "es2020", "--moduleResolution", "node", filepath.Join(lib, "typescript.d.ts")}
	}
	path := filepath.Join(b.dir, fmt.Sprintf("%s-%s%d.jsprof", program, slower, run))
	if _, err := os.Stat(path); err != nil {
		command := exec.Command(b.jsprof, append([]string{"record", "-o", path, "--", testenv.Root(".tools", "conda", "node24", "bin", "node")}, args...)...)
		command.Dir = b.dir
		if out, err := command.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("recording %s: %w\n%s", program, err, out)
		}
	}
	p, err := format.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return analysis.Fold(p), nil
}
