// Command record measures what recording costs, beside other profilers.
//
//	go run ./bench/record [flags] [overhead] [latency] [server] [rate] [soak] [replay]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/internal/testenv"
)

var (
	major  = flag.String("node", "24", "the major `version` of Node.js")
	rounds = flag.Int("rounds", 15, "how often each command is run")
	only   = flag.String("only", "", "measure just the programs and profilers that this `pattern` matches")
	jsprof = flag.String("jsprof", "", "measure this `binary` and build none")
	others = flag.String("beside", "", "also time these other builds of jsprof, by their `paths` with commas between")

	node, scratch string
)

func main() {
	flag.Parse()
	parts := map[string]func(){"overhead": overhead, "latency": latency, "server": serverCost, "rate": highRate, "soak": soak, "replay": replay}
	wanted := flag.Args()
	if len(wanted) == 0 {
		wanted = []string{"overhead", "latency", "server", "rate"}
	}
	scratch = must.Get(os.MkdirTemp("", "jsprof-bench"))
	defer os.RemoveAll(scratch)
	node = testenv.Root(".tools/npm/nodes/node_modules", "node"+*major, "bin/node")
	// It would add some 50 ms of reading certificates to every start of Node.js 20.
	os.Unsetenv("NODE_EXTRA_CA_CERTS")
	if *jsprof == "" {
		*jsprof = must.Get(testenv.Build())
	}
	for _, name := range wanted {
		if parts[name] == nil {
			log.Panicf("there is no part %q", name)
		}
		parts[name]()
		fmt.Println()
	}
}
