//go:build !arm64

package capture_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/outside/capture"
	"github.com/jsprof/jsprof/internal/outside/describe"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var (
	update    = flag.Bool("update", false, "rewrite the golden stacks")
	recapture = flag.Bool("capture", false, "replace the captures in testdata")
)

func capturePath(major string) string { return filepath.Join("testdata", "node"+major+".capture") }

func load(t testing.TB, major string) *capture.Capture {
	t.Helper()
	data, err := os.ReadFile(capturePath(major))
	if err != nil {
		t.Fatal(err)
	}
	c, err := capture.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func eachCapture(t *testing.T, test func(t *testing.T, major string, c *capture.Capture)) {
	for _, major := range testenv.NodeMajors {
		t.Run("node"+major, func(t *testing.T) { test(t, major, load(t, major)) })
	}
}

var allocated = profile.ValueType{Name: "alloc", Unit: profile.Bytes}

// replay runs both stages.
func replay(r *capture.Replay) *profile.Profile {
	walker := walk.New(walk.Options{System: r, Engines: pipeline.Engines()})
	r.Run(walker)
	rec := sink.New(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime, allocated}}, nil)
	describer := describe.New(rec)
	describer.Add(walker.Batch)
	describer.Finish()
	return rec.Builder().Profile
}

// frame is all that a reader is told of one.
type frame struct {
	profile.Frame
	function profile.Function
	file     string
}

func (f frame) String() string {
	text := f.function.Name
	if f.function.Kind == profile.KindJS {
		text += fmt.Sprintf(" %s:%d:%d", path.Base(f.file), f.Line, f.Column)
	}
	for _, detail := range []struct {
		applies bool
		text    string
	}{
		{f.Tier != profile.TierNone, f.Tier.String()}, {f.Flags&profile.Inlined != 0, "inlined"},
		{f.Flags&profile.OSR != 0, "osr"}, {f.Realm != 0, fmt.Sprint("realm ", f.Realm)},
	} {
		if detail.applies {
			text += " " + detail.text
		}
	}
	return text
}

// framesOf returns a stack, innermost first.
func framesOf(p *profile.Profile, stack profile.StackID) (frames []frame) {
	for _, id := range p.AppendFrames(nil, stack) {
		function := p.Functions[p.Frames[id].Function]
		frames = append(frames, frame{Frame: p.Frames[id], function: function, file: p.File(&function)})
	}
	return frames
}

// tree prints the samples' stacks as a call tree with counts, and then the markers that have no length.
func tree(p *profile.Profile) string {
	var paths [][]string
	for _, stack := range p.Samples.Stack {
		var names []string
		for _, f := range slices.Backward(framesOf(p, stack)) {
			names = append(names, f.String())
		}
		paths = append(paths, names)
	}
	slices.SortFunc(paths, slices.Compare)
	var out strings.Builder
	var print func(paths [][]string, depth, indent int)
	print = func(paths [][]string, depth, indent int) {
		all := len(paths)
		for len(paths) > 0 {
			n := 1
			for n < len(paths) && slices.Equal(paths[n][:min(depth+1, len(paths[n]))], paths[0][:min(depth+1, len(paths[0]))]) {
				n++
			}
			if depth < len(paths[0]) {
				// Only a fork is indented.
				inner := indent + min(all-n, 1)
				fmt.Fprintf(&out, "%3d %s%s\n", n, strings.Repeat("  ", inner), paths[0][depth])
				print(paths[:n], depth+1, inner)
			}
			paths = paths[n:]
		}
	}
	print(paths, 0, 0)
	for _, m := range p.Markers {
		if m.Duration == 0 {
			fmt.Fprintf(&out, "%v %s: %s %v\n", m.Kind, m.Detail, m.Name, framesOf(p, m.Stack))
		}
	}
	return out.String()
}

func TestGoldenStacks(t *testing.T) {
	eachCapture(t, func(t *testing.T, major string, c *capture.Capture) {
		p := replay(capture.NewReplay(c))
		checkTruth(t, major, p)
		golden := strings.TrimSuffix(capturePath(major), ".capture") + ".stacks"
		if *update {
			testenv.WriteFile(t, golden, tree(p))
		}
		want, err := os.ReadFile(golden)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), tree(p)); diff != "" {
			t.Errorf("the stacks differ; if that is meant, run go test -update:\n%s", diff)
		}
	})
}

// checkTruth holds a replay against what captured.js says of itself, so that no golden file can make a fault the rule.
func checkTruth(t *testing.T, major string, p *profile.Profile) {
	t.Helper()
	seen, flawed := map[string]bool{}, 0
	for _, stack := range p.Samples.Stack {
		all := framesOf(p, stack)
		if all[len(all)-1].function.Name != "_start" || slices.ContainsFunc(all, func(f frame) bool { return f.function.Kind == profile.KindUnknown }) {
			flawed++
			continue
		}
		frames := slices.DeleteFunc(all, func(f frame) bool { return f.function.Kind > profile.KindRegExp })
		for i, f := range frames {
			name := f.function.Name
			if caller, _, ok := strings.Cut(name, "_"); ok && frames[i+1].function.Name != caller {
				t.Errorf("%s is called by %s", name, frames[i+1])
			}
			seen[name], seen[fmt.Sprint(name, " ", f.Tier)] = true, true
			seen[fmt.Sprintf("%s %s:%d", name, path.Base(f.file), f.Line)] = true
			seen[name+" inlined"] = seen[name+" inlined"] || f.Flags&profile.Inlined != 0
			seen[name+" in a realm"] = seen[name+" in a realm"] || f.Realm != 0
		}
	}
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerDeopt {
			seen[fmt.Sprint(m.Name, " at line ", framesOf(p, m.Stack)[0].Line)] = true
		}
	}
	wanted := []string{
		"interpreted_leaf captured.js:7", "baseline_leaf baseline", "baseline_leaf captured.js:10", "optimized_inlined inlined", "optimized_inlined optimized",
		"optimized_inlined captured.js:13", "RegExp: (a+)+b", "parsing_reviver", "assembly_spin", "naming_displayed",
		"foreign_realm in a realm", "foreign_realm sandbox.js:1", "wrong map at line 14", "interpreted interpreter",
	}
	if major >= "24" {
		wanted = append(wanted, "midtier midtier")
	}
	for _, fact := range wanted {
		if !seen[fact] {
			t.Errorf("nothing shows %q", fact)
		}
	}
	if 20*flawed > p.Samples.Len() {
		t.Errorf("%d of %d stacks are not whole", flawed, p.Samples.Len())
	}
}

func TestAttributesAndValuesReachTheRecording(t *testing.T) {
	c, route := load(t, "24"), profile.Attr{Key: "route", Value: "GET /orders/:id"}
	for i := range c.Steps {
		if e := &c.Steps[i].Event; e.Kind == sampler.Sample {
			e.Attrs, e.Values = []profile.Attr{route}, []site.Value{{Type: allocated, Amount: 4096}}
		}
	}
	p := replay(capture.NewReplay(c))
	for i, attrs := range p.Samples.Attrs {
		if !slices.Contains(p.AttrSets[attrs], route) || p.Column(allocated)[i] != 4096 || p.Column(profile.CPUTime)[i] == 0 {
			t.Fatalf("sample %d has %v, %d bytes and %d ns", i, p.AttrSets[attrs], p.Column(allocated)[i], p.Column(profile.CPUTime)[i])
		}
	}
	if p.Samples.Len() == 0 {
		t.Error("there are no samples")
	}
}
