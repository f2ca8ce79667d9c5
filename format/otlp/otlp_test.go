package otlp_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/pprofile/pprofileotlp"
	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/otlp"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(otlp.Read)

const traceID, spanID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

var attrs = []profile.Attr{{Key: "title", Value: "a"}, {Key: "title", Value: "b"}, {Key: otlp.AttrTraceID, Value: traceID}, {Key: otlp.AttrSpanID, Value: spanID}}

func recorded() *profile.Profile {
	b := analysistest.New()
	b.Meta.Start, b.Meta.Period = time.Unix(1e9, 0), time.Millisecond
	b.Next.Attrs = b.AttrSet(attrs...)
	b.Run(2, "main@/app.js:1:1 line=9 optimized;inner@/lib.js:4:2 line=5 optimized inlined;memcpy kind=native")
	b.Next.Thread, b.Next.Attrs = b.Thread(profile.Thread{PID: 2, TID: 2, Name: "bad \xff", Process: "deno"}), 0
	return b.Run(1, "other@/other.js:1:1").Profile
}

func decode(t testing.TB, data []byte) pprofileotlp.ExportRequest {
	request := pprofileotlp.NewExportRequest()
	if err := request.UnmarshalProto(data); err != nil {
		t.Fatal(err)
	}
	return request
}

func describeStack(d pprofile.ProfilesDictionary, index int32) string {
	var locations []string
	for _, id := range d.StackTable().At(int(index)).LocationIndices().All() {
		var lines []string
		for _, line := range d.LocationTable().At(int(id)).Lines().All() {
			lines = append(lines, fmt.Sprint(d.StringTable().At(int(d.FunctionTable().At(int(line.FunctionIndex())).NameStrindex())), ":", line.Line()))
		}
		locations = append(locations, strings.Join(lines, " in "))
	}
	return strings.Join(locations, ", ")
}

func TestTheCollectorReadsTheExport(t *testing.T) {
	data := otlp.Marshal(recorded(), otlp.Options{Resource: func(pid int) []profile.Attr {
		return []profile.Attr{{Key: "service.name", Value: fmt.Sprint("service ", pid)}}
	}})
	profiles := decode(t, data).Profiles()
	d, resources := profiles.Dictionary(), profiles.ResourceProfiles()
	formattest.Equal(t, resources.Len(), 2)
	formattest.Equal(t, resources.At(1).Resource().Attributes().AsRaw(), map[string]any{"process.pid": int64(2), "process.executable.name": "deno", "service.name": "service 2"})

	p := resources.At(0).ScopeProfiles().At(0).Profiles().At(0)
	formattest.Equal(t, d.StringTable().At(int(p.SampleType().TypeStrindex())), "cpu")
	formattest.Equal(t, []int64{p.Period(), int64(p.Time()), int64(p.Samples().Len())}, []int64{1e6, 1e18, 1})
	s := p.Samples().At(0)
	formattest.Equal(t, describeStack(d, s.StackIndex()), "memcpy:0, inner:5 in main:9")
	formattest.Equal(t, s.Values().AsRaw(), []int64{1e6, 1e6})
	formattest.Equal(t, s.TimestampsUnixNano().AsRaw(), []uint64{1e18 + 1e6, 1e18 + 2e6})
	link := d.LinkTable().At(int(s.LinkIndex()))
	formattest.Equal(t, []string{link.TraceID().String(), link.SpanID().String()}, []string{traceID, spanID})
	formattest.Equal(t, d.AttributeTable().At(int(s.AttributeIndices().At(2))).Value().AsRaw(), any([]any{"a", "b"}))
	if p.ProfileID().IsEmpty() || d.StringTable().At(0) != "" || describeStack(d, 0) != "" || !d.LinkTable().At(0).TraceID().IsEmpty() {
		t.Error("the id is missing, or a table does not start with its zero row")
	}
}

func TestWhatTheCollectorWritesIsReadBack(t *testing.T) {
	want := recorded()
	data, err := decode(t, otlp.Marshal(want, otlp.Options{})).MarshalProto()
	if err != nil || !otlp.Detect(data) {
		t.Fatal("not recognised", err)
	}
	got := read.Must(t, string(data))
	formattest.Equal(t, formattest.Timeline(got), formattest.Timeline(want))
	formattest.Equal(t, formattest.Stack(got, got.Samples.Stack[0], formattest.Frame),
		"main js /app.js:1:0 javascript at 9:0 optimized;inner js /lib.js:4:0 javascript at 5:0 optimized inlined;memcpy native other")
	formattest.Equal(t, got.AttrSets[got.Samples.Attrs[0]], attrs)
	formattest.Equal(t, got.Threads[got.Samples.Thread[2]], profile.Thread{PID: 2, TID: 2, Name: "bad \uFFFD", Process: "deno"})
}

func TestAggregatingKeepsWeightsAndCounts(t *testing.T) {
	got := read.Must(t, string(otlp.Marshal(recorded(), otlp.Options{Aggregate: true})))
	formattest.Equal(t, got.Meta.Untimed, true)
	formattest.Equal(t, got.Samples.Values, [][]int64{{2e6, 1e6}, {2, 1}})
}

// foreign is a request as the eBPF profiler makes it: times without values, and frames that are told apart by an attribute.
func foreign(t testing.TB, change func(pprofile.Sample)) string {
	profiles := pprofile.NewProfiles()
	d := profiles.Dictionary()
	d.StringTable().Append("", "samples", "count", "profile.frame.type", "handle")
	d.AttributeTable().AppendEmpty()
	frameType := d.AttributeTable().AppendEmpty()
	frameType.SetKeyStrindex(3)
	frameType.Value().SetStr("v8js")
	d.FunctionTable().AppendEmpty()
	d.FunctionTable().AppendEmpty().SetNameStrindex(4)
	d.LocationTable().AppendEmpty()
	location := d.LocationTable().AppendEmpty()
	location.Lines().AppendEmpty().SetFunctionIndex(1)
	location.AttributeIndices().Append(1)
	d.StackTable().AppendEmpty()
	d.StackTable().AppendEmpty().LocationIndices().Append(1)

	p := profiles.ResourceProfiles().AppendEmpty().ScopeProfiles().AppendEmpty().Profiles().AppendEmpty()
	p.SampleType().SetTypeStrindex(1)
	p.SampleType().SetUnitStrindex(2)
	p.SetTime(pcommon.Timestamp(1e18))
	s := p.Samples().AppendEmpty()
	s.SetStackIndex(1)
	s.TimestampsUnixNano().Append(1e18+5e6, 1e18+2e6)
	change(s)
	data, err := pprofileotlp.NewExportRequestFromProfiles(profiles).MarshalProto()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReadsOtherWriters(t *testing.T) {
	p := read.Must(t, foreign(t, func(pprofile.Sample) {}))
	formattest.Equal(t, formattest.Timeline(p), []string{"2ms 1 handle", "5ms 1 handle"})
	formattest.Equal(t, p.FunctionOf(p.Samples.Stack[0]).Kind, profile.KindJS)
}

// Stacks are read and written by what their bytes share with others, so their indexes must have mixed lengths.
func TestStacksSurviveTheCollector(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
		stacks, want := []profile.StackID{0}, map[string]int64{}
		add := func(parent profile.StackID, function int) {
			stack := b.Stack(parent, b.Label(fmt.Sprint("f", function), profile.CategoryOther))
			stacks = append(stacks, stack)
			b.AddSample(profile.Sample{Time: time.Duration(len(stacks)), Stack: stack}, int64(function+1))
			want[formattest.Stack(b.Profile, stack, formattest.Name)] += int64(function + 1)
		}
		for function := range 300 {
			add(0, function)
		}
		// The two bytes of location 129 or 257 end as the one of location 1 or 2 does.
		functions := rapid.SampledFrom([]int{0, 1, 127, 128, 129, 255, 256, 257})
		for range rapid.IntRange(1, 60).Draw(t, "stacks") {
			parent := stacks[len(stacks)-1]
			for up := rapid.IntRange(0, 3).Draw(t, "returns"); up > 0; up-- {
				parent = b.Stacks[parent].Parent
			}
			for range rapid.IntRange(1, 4).Draw(t, "calls") {
				parent = b.Stack(parent, b.Label(fmt.Sprint("f", functions.Draw(t, "caller")), profile.CategoryOther))
			}
			add(parent, functions.Draw(t, "function"))
		}
		request := pprofileotlp.NewExportRequest()
		if err := request.UnmarshalProto(otlp.Marshal(b.Profile, otlp.Options{})); err != nil {
			t.Fatal(err)
		}
		data, _ := request.MarshalProto()
		got, err := otlp.Read(bytes.NewReader(data))
		if err != nil || !maps.Equal(formattest.Weights(got, formattest.Name), want) {
			t.Fatalf("the stacks changed; error %v", err)
		}
	})
}

func TestRefusals(t *testing.T) {
	whole := string(otlp.Marshal(recorded(), otlp.Options{}))
	read.Refuses(t, map[string]string{
		"cut short":                   whole[:len(whole)-3],
		"several requests":            whole + whole,
		"stack 7 is out of range":     foreign(t, func(s pprofile.Sample) { s.SetStackIndex(7) }),
		"attribute 9 is out of range": foreign(t, func(s pprofile.Sample) { s.AttributeIndices().Append(9) }),
		"1 values for 2 timestamps":   foreign(t, func(s pprofile.Sample) { s.Values().Append(1) }),
	})
}

func FuzzRead(f *testing.F) {
	f.Add(otlp.Marshal(recorded(), otlp.Options{}))
	f.Add(otlp.Marshal(recorded(), otlp.Options{Aggregate: true}))
	f.Fuzz(func(t *testing.T, data []byte) {
		otlp.Detect(data)
		if p, err := otlp.Read(bytes.NewReader(data)); err == nil {
			decode(t, otlp.Marshal(p, otlp.Options{}))
		}
	})
}

// Pyroscope files a profile under process_cpu only if its types are these, makes a label of
// each attribute, and refuses a sample that has several values.
func TestTotalsAreWhatPyroscopeExpects(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b := analysistest.New()
		var want time.Duration
		for i, weight := range rapid.SliceOfN(rapid.Int64Range(1, 20e6), 1, 200).Draw(rt, "weights") {
			b.Add(fmt.Sprint("main;f", i%17), weight)
			want += time.Duration(weight)
		}
		profiles := decode(t, otlp.Marshal(b.Profile, otlp.Options{ForBackEnd: true})).Profiles()
		text := func(index int32) string { return profiles.Dictionary().StringTable().At(int(index)) }
		resource := profiles.ResourceProfiles().At(0)
		if _, has := resource.Resource().Attributes().Get("process.pid"); has {
			rt.Error("each process would be a series")
		}
		for _, attribute := range profiles.Dictionary().AttributeTable().All() {
			if text(attribute.KeyStrindex()) == "thread.id" {
				rt.Error("each thread would be a series")
			}
		}
		var got time.Duration
		for _, p := range resource.ScopeProfiles().At(0).Profiles().All() {
			types := []string{text(p.SampleType().TypeStrindex()), text(p.SampleType().UnitStrindex()), text(p.PeriodType().TypeStrindex()), text(p.PeriodType().UnitStrindex())}
			for _, s := range p.Samples().All() {
				if strings.Join(types, ":") != "samples:count:cpu:nanoseconds" || s.Values().Len() != 1 {
					rt.Fatalf("a sample of %q has %d values", types, s.Values().Len())
				}
				got += time.Duration(s.Values().At(0) * p.Period())
			}
		}
		if (got - want).Abs() > time.Millisecond/2 {
			rt.Errorf("%v became %v", want, got)
		}
	})
}
