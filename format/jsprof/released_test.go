package jsprof_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/profile"
)

// The jsprof of commit ae884be streamed this file while attached to Node.js 24, and
// read these figures from it. Neither the file nor the figures may ever change.
func TestRealRecordingOfVersion1OpensWhole(t *testing.T) {
	file, err := os.Open("testdata/node24-version1.jsprof")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p, err := jsprof.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Validate(); err != nil {
		t.Fatal(err)
	}
	self, total := map[string]int{}, time.Duration(0)
	for i, stack := range p.Samples.Stack {
		self[p.FunctionOf(stack).Name]++
		total += time.Duration(p.Samples.Values[0][i])
	}
	deopts := 0
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerDeopt && m.Name == "wrong map" && p.FunctionOf(m.Stack).Name == "area" {
			deopts++
		}
	}
	script := p.Sources[len(p.Sources)-1]
	for name, gotAndWant := range map[string][2]any{
		"sampler":                   {p.Meta.Sampler, "perf"},
		"duration":                  {p.Meta.Duration, 2_000_429_582 * time.Nanosecond},
		"period":                    {p.Meta.Period, 5 * time.Millisecond},
		"notes":                     {strings.Join(p.Notes, "\n"), ""},
		"samples":                   {p.Samples.Len(), 389},
		"CPU time":                  {total, 1945 * time.Millisecond},
		"stacks, frames, functions": {[]int{len(p.Stacks), len(p.Frames), len(p.Functions)}, []int{170, 117, 62}},
		"own samples":               {[]int{self["RegExp: (a+)+b"], self["area"], self["total"]}, []int{212, 20, 14}},
		"markers, deoptimizations":  {[]int{len(p.Markers), deopts}, []int{4, 2}},
		"script":                    {script.URL, "/srv/app.js"},
		"length of its text":        {len(script.Text), 521},
		"build id":                  {p.Mappings[1].BuildID, "2b1102e3782ff8cee70bb616f0d1476cd5b43912"},
	} {
		if diff := cmp.Diff(gotAndWant[1], gotAndWant[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
