package profile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func merge(t *testing.T, builders ...*analysistest.Builder) *profile.Profile {
	t.Helper()
	var profiles []*profile.Profile
	for _, b := range builders {
		profiles = append(profiles, b.Profile)
	}
	p, err := profile.Merge(profiles...)
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMergeAlignsTimesAndSharesRows(t *testing.T) {
	for name, start := range map[string]func(*profile.Meta, time.Duration){
		"by the clock":  func(m *profile.Meta, d time.Duration) { m.Start = time.Unix(1e9, 0).Add(d) },
		"by the uptime": func(m *profile.Meta, d time.Duration) { m.Uptime = time.Hour + d },
	} {
		late, early := analysistest.New().Run(1, "a;b").Mark(profile.Marker{}, "a;b"), analysistest.New().Run(1, "c").Run(1, "a;b")
		start(&late.Meta, time.Second)
		start(&early.Meta, 0)
		p := merge(t, late, early)
		got := fmt.Sprintln(p.Samples.Time, p.Samples.Thread, p.Samples.Stack, p.Markers[0].Time, p.Markers[0].Stack, p.Meta.Duration)
		if want := "[1ms 2ms 1.001s] [1 1 1] [1 3 3] 1.001s 3 1.001s\n"; got != want {
			t.Errorf("%s: got %swant %s", name, got, want)
		}
	}
}

func TestMergeKeepsApartWhatOnlyLooksAlike(t *testing.T) {
	twins := func() *analysistest.Builder {
		b := analysistest.New().Run(2, "f@a.js:1:1")
		b.DistinctSource(b.Sources[1])
		return b
	}
	if p := merge(t, twins(), twins()); fmt.Sprint(p.Samples.Thread) != "[1 1 2 2]" || len(p.Sources) != 3 {
		t.Errorf("threads %v, sources %v", p.Samples.Thread, p.Sources)
	}
}

func TestMergeReconcilesValueTypes(t *testing.T) {
	cpu, wall, count := profile.CPUTime, profile.WallTime, profile.SampleCount
	of := func(types ...profile.ValueType) *analysistest.Builder {
		return analysistest.New(types...).Add("f", 10, 20)
	}
	for want, p := range map[string]*profile.Profile{
		"[{cpu nanoseconds}] [[20 10]] 0":                        merge(t, of(wall, cpu), of(cpu)),
		"[{wall nanoseconds}] [[10 10]] 1":                       merge(t, of(cpu), of(wall)),
		"[{cpu nanoseconds} {samples count}] [[10 10] [1 20]] 0": merge(t, of(cpu), of(cpu, count)),
		"[{samples count}] [[1 10]] 1":                           merge(t, of(cpu), of(count)),
	} {
		if got := fmt.Sprint(p.Meta.ValueTypes, p.Samples.Values, len(p.Notes)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	_, err := profile.Merge(of(cpu).Profile, of(profile.ValueType{Name: "space", Unit: profile.Bytes}).Profile)
	if err == nil || !strings.Contains(err.Error(), "cpu (nanoseconds) with one of space (bytes)") {
		t.Errorf("error %v", err)
	}
}
