package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	_ "github.com/jsprof/jsprof/format/html"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/internal/interchange"
	_ "github.com/jsprof/jsprof/format/svg"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

// capacity is what a format that is both written and read must keep.
type capacity struct {
	name string
	// describe shows all that is kept of a frame; nil if not even the unit of weights is.
	describe                          formattest.Describer
	threads, times, markers, negative bool
}

var capacities = []capacity{
	{name: "jsprof", describe: formattest.Frame, threads: true, times: true, markers: true, negative: true},
	{name: "firefox", describe: formattest.Frame, threads: true, times: true, markers: true, negative: true},
	{name: "gecko", describe: formattest.Frame, threads: true, times: true, markers: true},
	{name: "chrome-trace", describe: formattest.Function, threads: true, markers: true},
	{name: "cpuprofile", describe: formattest.Function},
	{name: "speedscope", describe: formattest.Function, threads: true},
	{name: "pprof", describe: formattest.Name, threads: true, negative: true},
	{name: "otlp", describe: formattest.Name, threads: true, times: true, negative: true},
	{name: "collapsed"},
}

func TestEveryExportIsReadBackOrOnlyShown(t *testing.T) {
	for _, name := range format.Names() {
		if !slices.ContainsFunc(capacities, func(c capacity) bool { return c.name == name }) && !slices.Contains([]string{"stacks", "otlp-totals", "svg", "html"}, name) {
			t.Errorf("%s has no test of its round trip", name)
		}
	}
}

func export(t testing.TB, p *profile.Profile, name string) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := format.Write(&out, p, name, format.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func roundTrip(t *testing.T, p *profile.Profile, name string) *profile.Profile {
	t.Helper()
	var out bytes.Buffer
	if err := format.Write(&out, p, name, format.Options{WithSources: true}); err != nil {
		t.Fatal(err)
	}
	return formattest.Reader(format.Read).Must(t, out.String())
}

// randomProfile has weights and times in whole microseconds, which is all that V8's formats hold.
func randomProfile(seed uint64) *profile.Profile {
	r := rand.New(rand.NewPCG(seed, 0))
	types := [][]profile.ValueType{
		{profile.CPUTime}, {profile.WallTime}, {profile.WallTime, profile.SampleCount}, {profile.SampleCount}, {{Name: "space", Unit: profile.Bytes}},
	}[r.IntN(5)]
	timed := types[0].Unit == profile.Nanoseconds
	b := profile.NewBuilder(profile.Meta{Program: "node app.js", Start: time.Unix(1_700_000_000, 5000), Untimed: !timed, ValueTypes: types})
	if timed && r.IntN(2) == 0 {
		b.Meta.Period = time.Millisecond
	}
	stacks := randomStacks(r, b)
	for tid := range 1 + r.IntN(3) {
		sample := profile.Sample{Thread: b.Thread(profile.Thread{PID: 7 + tid/2, TID: 7 + tid, Name: fmt.Sprint("thread ", tid), Process: "node", Engine: profile.V8})}
		for range 1 + r.IntN(60) {
			weight := 1 + r.Int64N(20)
			if timed {
				weight = 1000 * (1 + r.Int64N(2000))
				sample.Time += time.Duration(weight) + time.Duration(r.IntN(8)/7)*time.Second
			}
			sample.Stack = stacks[r.IntN(len(stacks))]
			b.AddSample(sample, weight, 1+r.Int64N(3))
			if r.IntN(10) == 0 {
				kinds := []profile.MarkerKind{profile.MarkerEvent, profile.MarkerGC, profile.MarkerDeopt, profile.MarkerLost}
				b.AddMarker(profile.Marker{
					Time: sample.Time, Duration: time.Duration(r.IntN(2)) * time.Millisecond, Kind: kinds[r.IntN(len(kinds))],
					Name: "wrong map", Detail: "eager", Thread: sample.Thread, Stack: sample.Stack,
				})
			}
		}
	}
	return b.Profile
}

func randomStacks(r *rand.Rand, b *profile.Builder) []profile.StackID {
	names := []string{"f", "get x", `say "hi"\`, "Überprüfung 🎉", "a (b:1:2)", "at[0]", "0x10", "<script>", profile.NameAnonymous}
	urls := []string{"/app/a b.js", "/app/100%.js", "https://host:8080/b.js?x=(1)", "node:fs"}
	var frames []profile.FrameID
	for range 12 {
		f := profile.Function{Name: names[r.IntN(len(names))], Kind: []profile.Kind{profile.KindJS, profile.KindWasm, profile.KindBuiltin, profile.KindNative, profile.KindLabel}[r.IntN(5)]}
		frame := profile.Frame{Category: profile.Category(r.IntN(int(profile.CategoryKernel) + 1))}
		switch f.Kind {
		case profile.KindJS, profile.KindWasm:
			f.Source, f.Line, f.Column = b.Source(profile.Source{URL: urls[r.IntN(len(urls))]}), 1+r.Int32N(3), 1+r.Int32N(3)
			frame.Line, frame.Column, frame.Tier, frame.Realm = f.Line+r.Int32N(3), r.Int32N(9), profile.Tier(r.IntN(5)), r.Uint32N(2)
			frame.Flags = profile.Inlined * profile.FrameFlags(r.IntN(2))
		case profile.KindNative:
			f.Mapping = b.Mapping(profile.Mapping{Path: "/lib/libc.so.6"})
		}
		frame.Function = b.Function(f)
		frames = append(frames, b.Frame(frame))
	}
	frames = append(frames, b.Label(profile.NameGC, profile.CategoryGC), b.Label(profile.NameIdle, profile.CategoryIdle), b.Label(profile.NameUnknown, profile.CategoryOther))
	stacks := []profile.StackID{0}
	for range 30 {
		stacks = append(stacks, b.Stack(stacks[r.IntN(len(stacks))], frames[r.IntN(len(frames))]))
	}
	return stacks[1:]
}

func byThread(p *profile.Profile) map[string]int64 {
	weights := map[string]int64{}
	for i, id := range p.Samples.Thread {
		t := p.Threads[id]
		weights[fmt.Sprint(t.PID, t.TID, t.Name, t.Process)] += p.Samples.Values[0][i]
	}
	return weights
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func TestRoundTripKeepsWeights(t *testing.T) {
	for _, c := range capacities {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(0); seed < 100 && !t.Failed(); seed++ {
				p := randomProfile(seed)
				c.compare(t, roundTrip(t, p, c.name), p)
				if t.Failed() {
					t.Logf("seed %d, %v", seed, p.Meta.ValueTypes)
				}
			}
		})
	}
}

func (c capacity) compare(t *testing.T, got, want *profile.Profile) {
	if c.describe == nil {
		// The weights may be in another unit, but are in proportion.
		a, b := formattest.Weights(got, formattest.Name), formattest.Weights(want, formattest.Name)
		formattest.Equal(t, slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b)))
		for stack := range b {
			if off := float64(a[stack])/summarise(got).weight - float64(b[stack])/summarise(want).weight; max(off, -off) > 0.02 {
				t.Errorf("the share of %s is off by %g", stack, off)
			}
		}
		return
	}
	formattest.Equal(t, got.Meta.ValueTypes[0], want.Meta.ValueTypes[0])
	formattest.Equal(t, formattest.Weights(got, c.describe), formattest.Weights(want, c.describe))
	if want.Meta.ValueTypes[0].Unit != profile.Bytes {
		formattest.Equal(t, summarise(got).samples, summarise(want).samples)
	}
	formattest.Equal(t, got.Meta.Start, want.Meta.Start)
	if c.threads {
		formattest.Equal(t, byThread(got), byThread(want))
	}
	if c.times && !want.Meta.Untimed {
		formattest.Equal(t, sorted(formattest.Timeline(got)), sorted(formattest.Timeline(want)))
	}
	if c.markers {
		formattest.Equal(t, sorted(formattest.Markers(got, c.describe)), sorted(formattest.Markers(want, c.describe)))
	}
}

func TestEmptyProfile(t *testing.T) {
	for _, c := range capacities {
		if c.describe != nil {
			t.Run(c.name, func(t *testing.T) {
				formattest.Equal(t, roundTrip(t, analysistest.New().Profile, c.name).Samples.Len(), 0)
			})
		}
	}
}

func TestNegativeWeights(t *testing.T) {
	p := analysistest.New(profile.ValueType{Name: "space", Unit: profile.Bytes}).Add("grew", 5).Add("shrank", -3).Profile
	for _, c := range capacities {
		if c.negative {
			formattest.Equal(t, formattest.Weights(roundTrip(t, p, c.name), formattest.Name), map[string]int64{"grew": 5, "shrank": -3})
		} else if err := format.Write(io.Discard, p, c.name, format.Options{}); c.describe != nil && !errors.Is(err, interchange.ErrNegative) {
			t.Errorf("%s: error %v", c.name, err)
		}
	}
}

func TestDeepStacks(t *testing.T) {
	const depth = 100_000
	b := analysistest.New()
	frame, stack := b.Stacks[b.Parse("recurse@/a.js:1:9")].Frame, profile.StackID(0)
	for range depth {
		stack = b.Stack(stack, frame)
	}
	b.AddSample(profile.Sample{Time: time.Millisecond, Thread: b.Next.Thread, Stack: stack}, 1e6)
	files := map[string]string{
		"old cpuprofile": `{"head":` + strings.Repeat(`{"functionName":"f","children":[`, depth-1) + `{"functionName":"f","hitCount":1}` + strings.Repeat("]}", depth-1) + "}",
		"trace events":   "[" + strings.Repeat(`{"ph":"B","name":"f","ts":0},`, depth) + `{"ph":"I","ts":1}]`,
		"safari":         `{"recording":{"sampleStackTraces":[{"stackFrames":[` + strings.Repeat(`{"name":"f"},`, depth-1) + `{"name":"f"}]}]}}`,
	}
	for _, c := range capacities {
		files[c.name] = string(export(t, b.Profile, c.name))
	}
	for name, text := range files {
		t.Run(name, func(t *testing.T) {
			p := formattest.Reader(format.Read).Must(t, text)
			formattest.Equal(t, len(p.AppendFrames(nil, p.Samples.Stack[0])), depth)
		})
	}
}

func TestQualityTravelsWithAnExport(t *testing.T) {
	b := analysistest.New().Run(9, "a@/a.js:1:1").Mark(profile.Marker{Kind: profile.MarkerLost, Count: 7}, "")
	b.AddMarker(profile.Marker{Kind: profile.MarkerLost, Count: 4}) // of no thread
	b.Meta.Crash = "SIGABRT, out of memory"
	for _, name := range []string{"jsprof", "firefox", "gecko", "chrome-trace", "cpuprofile", "speedscope", "pprof"} {
		if p := roundTrip(t, b.Profile, name); p.Meta.Crash != b.Meta.Crash || p.Lost() != 11 {
			t.Errorf("%s: crash %q and %d lost samples", name, p.Meta.Crash, p.Lost())
		}
	}
	if want := "crashed (SIGABRT, out of memory), 11 of 20 samples lost"; !bytes.Contains(export(t, b.Profile, "svg"), []byte(want)) {
		t.Errorf("the flame graph does not say %q", want)
	}
}
