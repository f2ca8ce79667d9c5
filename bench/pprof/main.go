// Command pprof times the formats that are not JSON beside their peers: pprof,
// OTLP, collapsed stacks and perf script.
//
//	go run ./bench/pprof [-samples 500000] [-runs 3] [-only NAME]
//
// The libraries only decode or encode a message, where jsprof also converts from
// or to its model. For the text formats the peer is Node.js cutting the file into
// frames, with which every importer in JavaScript starts.
package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	upstream "github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jsprof/jsprof/bench/internal/synthetic"
	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	samples = flag.Int("samples", 500_000, "samples in the profile, which is also timed at a tenth of that")
	runs    = flag.Int("runs", 3, "times to run each, of which the median counts")
	only    = flag.String("only", "", "run the rows of this format")
	jsprof  = flag.String("jsprof", "", "the binary to time; built if not given")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// input is one profile in each format.
type input struct {
	*profile.Profile
	dir string
}

func (in input) path(name string) string { return filepath.Join(in.dir, name) }

func newInput(dir string, samples int) (input, error) {
	in := input{synthetic.Profile(samples), filepath.Join(dir, fmt.Sprint(samples))}
	err := os.Mkdir(in.dir, 0o700)
	for _, name := range []string{"pprof", "otlp", "collapsed"} {
		err = cmp.Or(err, format.WriteFile(in.path(name), in.Profile, name, format.Options{}))
	}
	// perf script spends some 2 KB on a sample.
	return in, cmp.Or(err, os.WriteFile(in.path("perf"), perfScript(synthetic.Profile(samples/10)), 0o600))
}

func perfScript(p *profile.Profile) (out []byte) {
	for i, stack := range p.Samples.Stack {
		out = fmt.Appendf(out, "node 4321 %.6f:    1000000 cpu-clock:ppp: \n", p.Samples.Time[i].Seconds())
		for _, frame := range p.AppendFrames(nil, stack) {
			f := &p.Functions[p.Frames[frame].Function]
			out = fmt.Appendf(out, "\t%16x JS:*%s %s:%d:%d+0x1c (/tmp/perf-4321.map)\n", 0x7f0000000000+64*uint64(frame), f.Name, p.File(f), f.Line, f.Column)
		}
		out = append(out, '\n')
	}
	return out
}

type job = func() error

func report(name string) func(input) job {
	return func(in input) job { return timing.Command(*jsprof, "report", in.path(name)) }
}

func read(name string) func(input) job {
	return func(in input) job {
		return func() error { _, err := format.ReadFile(in.path(name)); return err }
	}
}

func write(name string) func(input) job {
	return func(in input) job {
		return func() error { return format.Write(io.Discard, in.Profile, name, format.Options{}) }
	}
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
	tool, toolErr := exec.Command("go", "tool", "-n", "pprof").Output()
	large, largeErr := newInput(dir, *samples)
	small, smallErr := newInput(dir, *samples/10)
	pprofData, pprofErr := os.ReadFile(large.path("pprof"))
	otlpData, otlpErr := os.ReadFile(large.path("otlp"))
	if err := cmp.Or(err, toolErr, largeErr, smallErr, pprofErr, otlpErr); err != nil {
		return err
	}
	// Each library's writer takes what its reader gave.
	var parsed *upstream.Profile
	var request pprofile.Profiles
	split := func(name, script string) job {
		return timing.Command(testenv.Root(".tools/conda/node24/bin/node"), "-e",
			`for (const line of require("fs").readFileSync(process.argv[1], "utf8").split("\n")) `+script, large.path(name))
	}

	fmt.Printf("%-20s %9s | %-24s %9s %6s | %7s\n", "", "jsprof", "peer", "", "ratio", "10×size")
	for _, row := range []struct {
		name     string
		ours     func(input) job
		peerName string
		peer     job
	}{
		{"pprof: report", report("pprof"), "go tool pprof -top", timing.Command(strings.TrimSpace(string(tool)), "-symbolize=none", "-top", large.path("pprof"))},
		{"pprof: read", read("pprof"), "profile.Parse", func() (err error) { parsed, err = upstream.Parse(bytes.NewReader(pprofData)); return err }},
		{"pprof: write", write("pprof"), "profile.Write", func() error { return parsed.Write(io.Discard) }},
		{"otlp: read", read("otlp"), "pprofile UnmarshalProfiles", func() (err error) {
			request, err = new(pprofile.ProtoUnmarshaler).UnmarshalProfiles(otlpData)
			return err
		}},
		{"otlp: write", write("otlp"), "pprofile MarshalProfiles", func() error { _, err := new(pprofile.ProtoMarshaler).MarshalProfiles(request); return err }},
		{"collapsed: report", report("collapsed"), "node, split", split("collapsed", `line.split(";")`)},
		{"perf script: report", report("perf"), "node, match", split("perf", `/^\s*(\w+)\s+(.+) \((\S*)\)/.exec(line)`)},
	} {
		if kind, _, _ := strings.Cut(row.name, ":"); !strings.Contains(kind, *only) {
			continue
		}
		t, err := timing.Medians(*runs, row.ours(large), row.peer, row.ours(small))
		if err != nil {
			return err
		}
		fmt.Printf("%-20s %6d ms | %-26s %4d ms %6.2f | %7.1f\n", row.name, t[0].Milliseconds(), row.peerName, t[1].Milliseconds(), t[0].Seconds()/t[1].Seconds(), t[0].Seconds()/t[2].Seconds())
	}
	return nil
}
