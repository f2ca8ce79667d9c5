// Command testbackends receives profiles on a loopback address, and prints each sample as a line of JSON.
//
//	testbackends collector ADDRESS   an OpenTelemetry Collector
//	testbackends pyroscope ADDRESS   a server generated from Pyroscope's API definitions
package main

import (
	"encoding/json"
	"log"
	"os"
)

type sample struct {
	Labels     map[string]string
	Type, Unit string
	Start      int64
	// Stack holds function names, innermost first.
	Stack []string
	Value int64
	// Own holds the labels of the sample itself. A link is among them as "link": its trace id, a slash and its span id.
	Own map[string]string
}

func (s sample) print() error { return json.NewEncoder(os.Stdout).Encode(s) }

func main() {
	servers := map[string]func(address string) error{"collector": runCollector, "pyroscope": runPyroscope}
	if len(os.Args) != 3 || servers[os.Args[1]] == nil {
		log.Fatal("usage: testbackends collector|pyroscope ADDRESS")
	}
	if err := servers[os.Args[1]](os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
