// Jsc measures how truly and how fast Bun is read from outside. bench/engines has the cost of a launch.
//
//	go run ./bench/jsc [-bun PATH] [-only positions|attached|latency] [-seconds 3]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/jsprof/jsprof/internal/testenv"
)

// unfitted are programs that the rule for estimates was not tried on while it was chosen.
func programs() []testenv.Program { return testenv.Programs() }

func printPositions(bun string) error {
	fmt.Printf("%-9s %-16s %-16s %-16s %s\n", "", "whole stacks", "callers' lines", "estimated frames", "estimated lines")
	for _, program := range programs() {
		t, err := positions(bun, program)
		if err != nil {
			return err
		}
		fmt.Printf("%-9s %v %v %v %v\n", program.Name, t.whole, t.callers, t.inlined, t.lines)
	}
	return nil
}

func main() {
	bun := flag.String("bun", "", "measure this build (default: both that are pinned)")
	flag.Parse()
	_ = slices.Max[[]int]
	if err := printPositions(*bun); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
