package pprof_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	upstream "github.com/google/pprof/profile"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/otlp"
	"github.com/jsprof/jsprof/format/pprof"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(pprof.Read)

func recorded() *profile.Profile {
	b := analysistest.New()
	b.Meta.Start, b.Meta.Period, b.Meta.Program = time.Unix(1e9, 0), time.Millisecond, "node app.js"
	b.Next.Attrs = b.AttrSet(profile.Attr{Key: "route", Value: "/cart"})
	b.Run(2, "main@/app.js:1:1 line=9;inner@/lib.js:4:2 line=5 inlined;sort kind=builtin")
	b.Run(1, "main@/app.js:1:1 line=9 optimized;inner@/lib.js:4:2 line=5 inlined;sort kind=builtin")
	return b.Run(1, "main@/app.js:1:1 line=9;(garbage collector)").Profile
}

func TestUpstreamReadsTheExport(t *testing.T) {
	var out bytes.Buffer
	if err := pprof.Write(&out, recorded()); err != nil {
		t.Fatal(err)
	}
	p, err := upstream.Parse(&out)
	if err != nil {
		t.Fatal(err)
	}
	formattest.Equal(t, []string{p.SampleType[0].Type, p.SampleType[1].Type, p.SampleType[1].Unit, p.DefaultSampleType}, []string{"samples", "cpu", "nanoseconds", "cpu"})
	formattest.Equal(t, []int64{p.Period, p.TimeNanos}, []int64{1e6, 1e18})
	formattest.Equal(t, p.Mapping[0].File, "node app.js")
	formattest.Equal(t, len(p.Sample), 2)
	s := p.Sample[0]
	formattest.Equal(t, s.Value, []int64{3, 3e6})
	formattest.Equal(t, s.Label["route"], []string{"/cart"})
	formattest.Equal(t, s.NumLabel["tid"], []int64{1})
	var locations []string
	for _, location := range s.Location {
		var lines []string
		for _, line := range location.Line {
			lines = append(lines, fmt.Sprintf("%s %s:%d", line.Function.Name, line.Function.Filename, line.Line))
		}
		locations = append(locations, strings.Join(lines, " in "))
	}
	formattest.Equal(t, locations, []string{"sort :0", "inner /lib.js:5 in main /app.js:9"})
}

func TestKindsSurviveTheRoundTrip(t *testing.T) {
	var out strings.Builder
	if err := pprof.WriteUncompressed(&out, recorded()); err != nil {
		t.Fatal(err)
	}
	formattest.Equal(t, formattest.Weights(read.Must(t, out.String()), formattest.Frame), map[string]int64{
		"main js /app.js:1:0 javascript at 9:0;inner js /lib.js:4:0 javascript at 5:0 inlined;sort builtin javascript": 3e6,
		"main js /app.js:1:0 javascript at 9:0;(garbage collector) label gc":                                           1e6,
	})
}

// foreign is a profile as another tool might write it: ids out of order, its own units, an address with no symbol.
func foreign(t testing.TB, change func(*upstream.Profile)) string {
	library := &upstream.Mapping{ID: 9, Start: 0x7000, Limit: 0x9000, Offset: 0x1000, File: "/lib/libz.so"}
	functions := []*upstream.Function{{ID: 70, Name: "handle", Filename: "/srv/app.ts", StartLine: 3}, {ID: 5, Name: "stringify"}}
	locations := []*upstream.Location{
		{ID: 1 << 40, Mapping: library, Address: 0x7010},
		{ID: 2, Line: []upstream.Line{{Function: functions[1]}}},
		{ID: 1, Line: []upstream.Line{{Function: functions[0], Line: 4}}},
	}
	p := &upstream.Profile{
		SampleType: []*upstream.ValueType{{Type: "wall", Unit: "microseconds"}, {Type: "sample", Unit: "count"}}, DefaultSampleType: "wall",
		Sample:  []*upstream.Sample{{Location: locations, Value: []int64{250, 2}, Label: map[string][]string{"thread": {"main"}, "span": {"a"}}}},
		Mapping: []*upstream.Mapping{library}, Location: locations, Function: functions, Comments: []string{"a remark"},
	}
	change(p)
	var out strings.Builder
	if err := p.WriteUncompressed(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReadsOtherWriters(t *testing.T) {
	data := foreign(t, func(*upstream.Profile) {})
	if !pprof.Detect([]byte(data)) || otlp.Detect([]byte(data)) || pprof.Detect([]byte("\n\x01a;b 1\nha;b 2\n")) {
		t.Error("the file is not told from others")
	}
	p := read.Must(t, data)
	formattest.Equal(t, p.Meta.ValueTypes, []profile.ValueType{profile.WallTime, profile.SampleCount})
	formattest.Equal(t, formattest.Weights(p, formattest.Function), map[string]int64{"handle js /srv/app.ts:3:0;stringify builtin;0x1010 native /lib/libz.so:0:0": 250_000})
	formattest.Equal(t, p.Threads[p.Samples.Thread[0]].Name, "main")
	formattest.Equal(t, p.AttrSets[p.Samples.Attrs[0]], []profile.Attr{{Key: "span", Value: "a"}})
	formattest.Equal(t, p.Notes, []string{"a remark"})
}

func TestNamelessFunctionsWithNoStartStayApart(t *testing.T) {
	p := read.Must(t, foreign(t, func(p *upstream.Profile) {
		*p.Function[0] = upstream.Function{ID: 70, Name: "(anonymous)", Filename: "/a.js"}
		p.Location[1].Line[0] = upstream.Line{Function: p.Function[0], Line: 9}
		p.Sample[0].Location = p.Location[1:]
	}))
	formattest.Equal(t, formattest.Weights(p, formattest.Function), map[string]int64{"(anonymous) js /a.js:4:0;(anonymous) js /a.js:9:0": 250_000})
}

func TestRefusals(t *testing.T) {
	whole := foreign(t, func(*upstream.Profile) {})
	read.Refuses(t, map[string]string{
		"cut short": whole[:len(whole)-20],
		"location 2 is used but not": foreign(t, func(p *upstream.Profile) {
			p.Location = p.Location[:1:1]
			p.Sample[0].Location = []*upstream.Location{{ID: 2}}
		}),
		"function 5 is used but not":  foreign(t, func(p *upstream.Profile) { p.Function = p.Function[:1] }),
		"1 values for 2 sample types": foreign(t, func(p *upstream.Profile) { p.Sample[0].Value = []int64{1} }),
		"string 99 is out of range":   whole + "\x0a\x02\x08\x63",
		"tables have more than":       whole + strings.Repeat("\x22\x00", 11e6),
		"far more than any real profile": foreign(t, func(p *upstream.Profile) {
			l := p.Location[1]
			l.Line = slices.Repeat(l.Line, 1000)
			deep := &upstream.Sample{Location: slices.Repeat([]*upstream.Location{l}, 10), Value: []int64{1, 1}}
			p.Sample = slices.Repeat(append(p.Sample, deep), 3000)
		}),
	})
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(foreign(f, func(*upstream.Profile) {})))
	f.Fuzz(func(t *testing.T, data []byte) {
		pprof.Detect(data)
		p, err := pprof.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		var out bytes.Buffer
		if err := pprof.WriteUncompressed(&out, p); err != nil {
			t.Fatal(err)
		}
		if _, err := upstream.ParseData(out.Bytes()); err != nil {
			t.Error(err)
		}
	})
}
