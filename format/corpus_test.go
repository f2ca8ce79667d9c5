package format_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// expectation has nil where different readings of a file give different answers.
type expectation struct {
	Samples *int64
	TopSelf *string `json:"top_self"`
	Share   *float64
}

func corpus(t *testing.T) map[string]expectation {
	var expected struct{ Files map[string]expectation }
	data, err := os.ReadFile(testenv.Corpus(t, "expected.json"))
	if err == nil {
		err = json.Unmarshal(data, &expected)
	}
	if err != nil || len(expected.Files) == 0 {
		t.Fatalf("no expectations: %v", err)
	}
	return expected.Files
}

type summary struct {
	samples int64
	weight  float64
	self    map[string]float64
}

func summarise(p *profile.Profile) summary {
	s, counts := summary{self: map[string]float64{}}, p.Column(profile.SampleCount)
	for i, stack := range p.Samples.Stack {
		s.self[p.FunctionOf(stack).Name] += float64(p.Samples.Values[0][i])
		s.weight += float64(p.Samples.Values[0][i])
		if s.samples++; counts != nil {
			s.samples += counts[i] - 1
		}
	}
	return s
}

func report(t *testing.T, path string) summary {
	var out struct {
		Samples int64
		Weight  float64
		Rows    []struct {
			Name string
			Self float64
		}
	}
	if err := json.Unmarshal([]byte(testenv.JSProf(t, "report", "--json", "--frames", "all", path).Stdout), &out); err != nil {
		t.Fatal(err)
	}
	s := summary{out.Samples, out.Weight, map[string]float64{}}
	for _, row := range out.Rows {
		s.self[row.Name] += row.Self
	}
	return s
}

func (want expectation) check(t *testing.T, route string, got summary) {
	if got.weight == 0 || want.Samples != nil && got.samples != *want.Samples {
		t.Errorf("%s: %d samples of weight %g", route, got.samples, got.weight)
	}
	if want.TopSelf == nil {
		return
	}
	top := got.self[*want.TopSelf]
	if share := top / got.weight; math.Abs(share-*want.Share) > 0.05 {
		t.Errorf("%s: %s has %.4f, want %.4f", route, *want.TopSelf, share, *want.Share)
	}
	for name, self := range got.self {
		if self > top && !slices.Contains([]string{"(idle)", "(program)", "(root)", "(garbage collector)"}, name) {
			t.Errorf("%s: %q has more self weight than %s", route, name, *want.TopSelf)
		}
	}
}

func TestCorpus(t *testing.T) {
	for name, want := range corpus(t) {
		t.Run(name, func(t *testing.T) {
			path := testenv.Corpus(t, name)
			p, err := format.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want.check(t, "library", summarise(p))
			want.check(t, "report", report(t, path))
		})
	}
}

func TestCorpusSurvivesEveryExport(t *testing.T) {
	for name := range corpus(t) {
		p, err := format.ReadFile(testenv.Corpus(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range capacities {
			t.Run(name+"/"+c.name, func(t *testing.T) {
				if !c.negative && slices.ContainsFunc(p.Samples.Values[0], func(w int64) bool { return w < 0 }) {
					return // see TestNegativeWeights
				}
				before, after := summarise(p), summarise(roundTrip(t, p, c.name))
				for name, self := range before.self {
					if got, want := after.self[name]/after.weight, self/before.weight; c.describe != nil && math.Abs(got-want) > 0.001 {
						t.Errorf("%s has %.4f, want %.4f", name, got, want)
					}
				}
				if c.describe != nil && math.Abs(after.weight/before.weight-1) > 0.001 {
					t.Errorf("weight %g, want %g", after.weight, before.weight)
				}
			})
		}
	}
}
