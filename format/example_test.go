package format_test

import (
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format"
)

const trace = `[
	{"ph": "X", "name": "build", "ts": 0,    "dur": 9000},
	{"ph": "X", "name": "parse", "ts": 1000, "dur": 6000}
]`

// Add up the self time of each function, whatever the format.
func ExampleRead() {
	p, err := format.Read(strings.NewReader(trace))
	if err != nil {
		log.Fatal(err)
	}
	self := map[string]time.Duration{}
	for i, stack := range p.Samples.Stack {
		self[p.FunctionOf(stack).Name] += time.Duration(p.Samples.Values[0][i])
	}
	fmt.Println(p.Meta.ValueTypes[0].Name, self)
	// Output: wall map[build:3ms parse:6ms]
}

// Convert a profile to the format that a file name asks for.
func ExampleWrite() {
	p, err := format.Read(strings.NewReader(trace))
	if err != nil {
		log.Fatal(err)
	}
	name, _ := format.ForPath("build.folded")
	if err := format.Write(os.Stdout, p, name, format.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// build 3000
	// build;parse 6000
}
