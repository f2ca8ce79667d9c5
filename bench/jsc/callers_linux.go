package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// tracedPlace is a frame of Error.stack that is on the machine's stack, unlike one that awaits.
var tracedPlace = regexp.MustCompile(`(?m)^ +at (async )?(?:.*\()?(/[^():]+:\d+):\d+\)?$`)

// callers compares the file and line of each caller in a recording with Error.stack at the same moment.
func (b *bench) callers(program testenv.Program) (right share, err error) {
	preload, traces, out := testenv.Root("bench/jsc/testdata/truth.js"), filepath.Join(b.dir, program.Name+".traces"), filepath.Join(b.dir, "out.jsprof")
	command := exec.Command(b.jsprof, slices.Concat([]string{"record", "-o", out, "--", b.bun, "--preload", preload}, program.Args)...)
	command.Env = append(os.Environ(), "TRACES="+traces)
	_ = command.Run() // the compiler finds fault with its input
	text, err := os.ReadFile(traces)
	if err != nil {
		return right, err
	}
	p, err := format.ReadFile(out)
	if err != nil {
		return right, err
	}
	lines := strings.Split(string(text), "\n")
	for _, stack := range p.Samples.Stack {
		number, got := placesBelowTruth(p, stack, preload)
		var trace string
		if number < 0 || number >= len(lines) || json.Unmarshal([]byte(lines[number]), &trace) != nil {
			continue
		}
		lines[number] = ""
		var want []string
		for _, match := range tracedPlace.FindAllStringSubmatch(trace, -1) {
			if match[1] == "" && !strings.HasPrefix(match[2], preload) {
				want = append(want, match[2])
			}
		}
		// A recording also has the inlined functions that end in a call, which the engine leaves out.
		for _, place := range want {
			// The trace goes on with those that await the outermost frame, and does not always mark them.
			if len(got) == 0 {
				break
			}
			at := slices.Index(got, place)
			right.add(at >= 0)
			got = got[at+1:]
		}
	}
	return right, nil
}

// placesBelowTruth returns the number of a sample's trace, or -1, and the places of the program's frames, innermost first.
func placesBelowTruth(p *profile.Profile, stack profile.StackID, preload string) (number int, places []string) {
	number = -1
	for _, id := range p.AppendFrames(nil, stack) {
		frame := p.Frames[id]
		f := p.Functions[frame.Function]
		if digits, ok := strings.CutPrefix(f.Name, "truth_"); ok {
			number, _ = strconv.Atoi(digits)
		} else if url := p.Sources[f.Source].URL; number >= 0 && strings.HasPrefix(url, "/") && !strings.HasPrefix(url, preload) {
			places = append(places, url+":"+strconv.Itoa(int(frame.Line)))
		}
	}
	return number, places
}
