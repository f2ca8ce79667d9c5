// Command sourcemap measures what a source map of about 50 MB costs.
//
//	go run ./bench/sourcemap [-runs 3]
//
// The program is four copies of the TypeScript compiler, which esbuild minifies
// into one file. It is recorded and reported with its map and without. The peer
// is @jridgewell/trace-mapping, which loads the map and looks up one position.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/testenv"
)

var (
	runs   = flag.Int("runs", 3, "times to run each, of which the median counts")
	jsprof = flag.String("jsprof", "", "the binary to time; built if not given")
	keep   = flag.String("keep", "", "a folder in which to keep the bundle for the next run")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

var node, modules = testenv.Root(".tools/conda/node24/bin/node"), testenv.Root(".tools/npm/sourcemap/node_modules")

// build writes mapped.js and plain.js to the current folder, and a .cpuprofile of each.
func build() error {
	compiler, err := os.ReadFile(testenv.Root(".tools/npm/programs/node_modules/typescript/lib/typescript.js"))
	entry := `const text = "export class A<T> { f(x: T) { return [x].map(y => y) } }".repeat(200);`
	for i := range 4 {
		err = cmp.Or(err, os.WriteFile(fmt.Sprintf("compiler%d.js", i), compiler, 0o600))
		entry += fmt.Sprintf("\nrequire(\"./compiler%d.js\").transpile(text);", i)
	}
	err = cmp.Or(err, os.WriteFile("entry.js", []byte(entry), 0o600))
	for name, option := range map[string]string{"mapped": "--sourcemap", "plain": "--sourcemap=external"} {
		err = cmp.Or(err,
			timing.Command(modules+"/@esbuild/linux-x64/bin/esbuild", "entry.js", "--bundle", "--minify", "--platform=node", option, "--outfile="+name+".js")(),
			timing.Command(node, "--cpu-prof", "--cpu-prof-name="+name+".cpuprofile", name+".js")())
	}
	return err
}

func run() error {
	dir, err := os.MkdirTemp("", "jsprof-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *jsprof == "" {
		*jsprof = filepath.Join(dir, "jsprof")
		err = timing.Command("go", "build", "-o", *jsprof, testenv.Root("cmd", "jsprof"))()
	}
	if err := cmp.Or(err, os.Chdir(cmp.Or(*keep, dir))); err != nil {
		return err
	}
	if _, err := os.Stat("mapped.js.map"); err != nil {
		if err := build(); err != nil {
			return err
		}
	}
	info, err := os.Stat("mapped.js.map")
	if err != nil || *runs == 0 {
		return err
	}
	const peer = `const { TraceMap, originalPositionFor } = require(process.argv[1]);
		originalPositionFor(new TraceMap(require("fs").readFileSync("mapped.js.map", "utf8")), { line: 2, column: 9 })`
	t, err := timing.Medians(*runs,
		timing.Command(*jsprof, "record", "-o", "mapped.jsprof", "--", node, "mapped.js"),
		timing.Command(*jsprof, "record", "-o", "plain.jsprof", "--", node, "plain.js"),
		timing.Command(*jsprof, "report", "mapped.cpuprofile"),
		timing.Command(*jsprof, "report", "plain.cpuprofile"),
		timing.Command(node, "-e", peer, modules+"/@jridgewell/trace-mapping"))
	if err != nil {
		return err
	}
	fmt.Printf("a map of %d MB\n", info.Size()/1e6)
	fmt.Printf("record: %d ms with it, %d ms without\n", t[0].Milliseconds(), t[1].Milliseconds())
	fmt.Printf("report: %d ms with it, %d ms without\n", t[2].Milliseconds(), t[3].Milliseconds())
	fmt.Printf("trace-mapping: %d ms; the whole report takes %.2f of that\n", t[4].Milliseconds(), t[2].Seconds()/t[4].Seconds())
	return nil
}
