package jsprof

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/profile"
)

var update = flag.Bool("update", false, "write the golden file of the current version, if it does not exist")

// example sets every field of every table.
func example() *profile.Profile {
	b := profile.NewBuilder(profile.Meta{
		Program: "node app.js", Sampler: "perf", Start: time.Unix(1_700_000_000, 123), Period: time.Millisecond,
		Untimed: true, ValueTypes: []profile.ValueType{profile.CPUTime, profile.Calls},
	})
	source := b.Source(profile.Source{
		URL: "/app/é.js", Text: strings.Repeat("function heavy() {}\n", 20), LineOffset: 1, ColumnOffset: 2,
		MapURL: "é.js.map", Package: "app", Ignored: true,
	})
	heavy := b.Function(profile.Function{Name: "heavy", Source: source, Line: 7, Column: 15, Kind: profile.KindJS})
	native := b.Function(profile.Function{Name: "memcpy", Mapping: b.Mapping(profile.Mapping{Path: "/lib/libc.so.6", BuildID: "abcd"}), Kind: profile.KindNative, Internal: true})
	outer := b.Stack(0, b.Frame(profile.Frame{
		Function: heavy, Line: 8, Column: 3, Bytecode: 12, Realm: 2, Tier: profile.TierOptimized,
		Category: profile.CategoryJS, Flags: profile.Inlined | profile.HasBytecode,
	}))
	inner := b.Stack(outer, b.Frame(profile.Frame{Function: native, Address: 0x7f0012345678}))
	thread := b.Thread(profile.Thread{PID: 10, TID: 11, Name: "main", Process: "node", Engine: profile.V8})
	for i := range 40 {
		b.AddSample(profile.Sample{Time: time.Duration(i) * time.Millisecond, Thread: thread, Stack: inner - profile.StackID(i%2), Attrs: b.AttrSet(profile.Waiting)}, 1e6, int64(i-1))
	}
	b.AddMarker(profile.Marker{Time: 5, Duration: 6, Name: "not a Smi", Detail: "eager", Count: 2, Thread: thread, Stack: outer, Kind: profile.MarkerDeopt, Category: profile.CategoryDeopt})
	b.Note("A note.")
	return b.Profile
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func encode(t failer, p *profile.Profile) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Write(&file, p); err != nil {
		t.Fatalf("%v", err)
	}
	return file.Bytes()
}

func decode(t failer, file []byte) *profile.Profile {
	t.Helper()
	p, err := Read(bytes.NewReader(file))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

func wantEqual(t failer, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func TestEveryVersionStaysReadable(t *testing.T) {
	second := example()
	second.Meta.Crash, second.Sources[1].Origin = "SIGSEGV", profile.OriginChanged
	second.Sources = append(second.Sources, profile.Source{URL: "b.js", Text: script(1, 2000)}, profile.Source{URL: "b.js", Text: "edited " + script(1, 2000)})
	examples := [version]*profile.Profile{example(), second}
	for i, want := range examples {
		golden := fmt.Sprintf("testdata/version%d.jsprof", i+1)
		if _, err := os.Stat(golden); *update && err != nil && i+1 == version {
			if err := os.WriteFile(golden, encode(t, want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		file, err := os.ReadFile(golden)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, byte(i+1), file[len(magic)])
		wantEqual(t, want, decode(t, file))
		// Files of different versions can be joined.
		wantEqual(t, 2*want.Samples.Len(), decode(t, slices.Concat(encode(t, second), file)).Samples.Len())
	}
}

func TestAnyProfileSurvivesWritingAndReading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := profile.NewBuilder(profile.Meta{Program: rapid.String().Draw(t, "program"), ValueTypes: []profile.ValueType{profile.CPUTime}})
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			function := rapid.Make[profile.Function]().Draw(t, "function")
			function.Source = b.Source(profile.Source{
				URL: rapid.String().Draw(t, "url"), Text: rapid.String().Draw(t, "text"), MapURL: rapid.String().Draw(t, "map"), Package: rapid.String().Draw(t, "package"),
				LineOffset: rapid.Int32().Draw(t, "line"), ColumnOffset: rapid.Int32().Draw(t, "column"),
				Ignored: rapid.Bool().Draw(t, "ignored"), Origin: rapid.Make[profile.Origin]().Draw(t, "origin"),
			})
			function.Mapping = b.Mapping(rapid.Make[profile.Mapping]().Draw(t, "mapping"))
			frame := rapid.Make[profile.Frame]().Draw(t, "frame")
			frame.Function, frame.Tier, frame.Category = b.Function(function), frame.Tier%profile.TierOptimized, frame.Category%profile.CategoryKernel
			marker := rapid.Make[profile.Marker]().Draw(t, "marker")
			marker.Stack = b.Stack(profile.StackID(rapid.IntRange(0, len(b.Stacks)-1).Draw(t, "parent")), b.Frame(frame))
			marker.Thread = b.Thread(rapid.Make[profile.Thread]().Draw(t, "thread"))
			b.AddMarker(marker)
			attrs := b.AttrSet(rapid.Make[[]profile.Attr]().Draw(t, "attrs")...)
			b.AddSample(profile.Sample{Time: marker.Duration, Thread: marker.Thread, Stack: marker.Stack, Attrs: attrs}, marker.Count)
		}
		wantEqual(t, b.Profile, decode(t, encode(t, b.Profile)))
	})
}

// stream saves rounds of ten samples in a script of their own, and returns the file's size after each.
func stream(t *testing.T, rounds int) (file []byte, sizes []int) {
	var out bytes.Buffer
	w := NewWriter(&out)
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
	for round := range rounds {
		source := b.Source(profile.Source{URL: "a.js", Text: fmt.Sprint("// round ", round)})
		for i := range 10 {
			frame := b.Frame(profile.Frame{Function: b.Function(profile.Function{Name: fmt.Sprint("f", i), Source: source})})
			b.AddSample(profile.Sample{Time: time.Duration(10*round + i), Stack: b.Stack(0, frame)}, 1)
		}
		if _, err := w.Save(b.Profile); err != nil {
			t.Fatal(err)
		}
		b.ClearEvents()
		sizes = append(sizes, out.Len())
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), sizes
}

func TestEveryPrefixHoldsWhatWasSavedAndSaysItIsCut(t *testing.T) {
	file, sizes := stream(t, 4)
	for size := len(magic); size <= len(file); size++ {
		saved, _ := slices.BinarySearch(sizes, size+1)
		for name, tail := range map[string][]byte{"nothing": nil, "zeros": make([]byte, 5000), "another file": file} {
			if name == "zeros" && (size == len(magic) || size == len(file)) {
				continue
			}
			p := decode(t, slices.Concat(file[:size], tail))
			got := p.Samples.Len()
			if name == "another file" {
				got -= 40
			}
			if got < 10*saved || got > 10*saved+10 || slices.Contains(p.Notes, NoteCut) != (size < len(file)) {
				t.Fatalf("%d of %d bytes and then %s: %d samples after %d saves, notes %q", size, len(file), name, got, saved, p.Notes)
			}
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	file, _ := stream(t, 2)
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		if p, err := Read(bytes.NewReader(damaged)); err == nil && !slices.Contains(p.Notes, NoteCut) {
			t.Fatalf("bit %d went unnoticed", bit)
		}
	}
}

func TestUnknownChunksAreSkippedAndUnknownVersionsRefused(t *testing.T) {
	file := encode(t, example())
	start := len(magic) + 1
	future := new(packer).appendChunk(nil, 'Z', bytes.Repeat([]byte("later"), 100))
	wantEqual(t, example(), decode(t, slices.Concat(file[:start], future, file[start:])))

	file[len(magic)] = version + 1
	if _, err := Read(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), "update jsprof") {
		t.Errorf("got %v, want an error about the version", err)
	}
}

func TestSegmentsKeepTablesSmallAndShareTexts(t *testing.T) {
	text := string(encode(t, simulated(10))) // incompressible
	var out bytes.Buffer
	w := NewWriter(&out)
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
	const rounds, perRound = 30, 5000
	restarts := 0
	for round := range rounds {
		source := b.Source(profile.Source{URL: "big.js", Text: text})
		for i := round * perRound; i < (round+1)*perRound; i++ {
			frame := b.Frame(profile.Frame{Function: b.Function(profile.Function{Name: fmt.Sprint("f", i), Source: source})})
			b.AddSample(profile.Sample{Time: time.Duration(i), Stack: b.Stack(0, frame)}, 1)
		}
		restart, err := w.Save(b.Profile)
		if err != nil || b.Sources[source].Text != "" {
			t.Fatalf("Save: %v, or it kept the text", err)
		}
		if b.ClearEvents(); restart {
			b, restarts = profile.NewBuilder(b.Meta), restarts+1
		}
	}
	if restarts < 2 || w.last != 1 {
		t.Errorf("%d restarts and %d copies of the text, want at least 2 and 1", restarts, w.last)
	}
	p := decode(t, out.Bytes())
	if len(p.Sources) != 2 || p.Sources[1].Text != text || p.Samples.Len() != rounds*perRound {
		t.Fatalf("%d sources and %d samples", len(p.Sources)-1, p.Samples.Len())
	}
	for i, stack := range p.Samples.Stack {
		if name := p.FunctionOf(stack).Name; name != fmt.Sprint("f", i) {
			t.Fatalf("sample %d is in %s", i, name)
		}
	}
}

func TestLargeAndRepetitiveProfilesStayWithinTheLimits(t *testing.T) {
	b := profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
	b.Source(profile.Source{URL: "spaces.js", Text: strings.Repeat(" ", 3*chunkBytes+1), MapURL: strings.Repeat("A", 2*chunkBytes)})
	b.Source(profile.Source{URL: "small.js", Text: "1"})
	for range 100_000 {
		b.AddSample(profile.Sample{}, 0)
	}
	got := decode(t, encode(t, b.Profile))
	if !slices.Equal(got.Sources, b.Sources) || got.Samples.Len() != b.Samples.Len() {
		t.Error("the profile changed")
	}
}

func rawChunk(kind, codec byte, stored []byte, raw int) []byte {
	chunk := new(packer).appendChunk(nil, kind, nil)
	h, _ := parseHeader(chunk)
	h.codec, h.stored, h.raw, h.sum = codec, uint32(len(stored)), uint32(raw), crc32.ChecksumIEEE(stored)
	h.put(chunk)
	return append(chunk, stored...)
}

func withChunk(chunk []byte) []byte {
	var types encoder
	types.valueTypes([]profile.ValueType{profile.CPUTime})
	return slices.Concat([]byte(magic), []byte{version}, new(packer).appendChunk(nil, chunkSegment, types.buf), chunk)
}

func TestBadContentIsRefused(t *testing.T) {
	bomb := new(packer).encoder().EncodeAll(make([]byte, 8<<20), nil)
	rows := func(payload ...byte) []byte { return rawChunk(chunkRows, codecNone, payload, len(payload)) }
	for want, chunk := range map[string][]byte{
		"past the limit":   rawChunk(chunkRows, codecZstd, bomb, 8<<20),
		"size":             rawChunk(chunkRows, codecZstd, bomb, 100),
		"out of range":     rows(sectionStacks, 0xff, 0xff, 0xff, 0xff, 0x0f),
		"does not precede": rows(sectionStacks, 1, 0, 0),
		"does not exist":   rows(sectionSamples, 1, 0, 0, 9, 0, 0),
	} {
		if _, err := Read(bytes.NewReader(withChunk(chunk))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

type failOnce struct{ writes int }

func (f *failOnce) Write(p []byte) (int, error) {
	if f.writes++; f.writes == 1 {
		return 1, os.ErrInvalid
	}
	return len(p), nil
}

func TestNothingFollowsAFailedWrite(t *testing.T) {
	var disk failOnce
	w := NewWriter(&disk)
	if _, err := w.Save(example()); !errors.Is(err, os.ErrInvalid) || !errors.Is(w.Close(), os.ErrInvalid) || disk.writes != 1 {
		t.Errorf("error %v and %d writes, want the disk's error and 1", err, disk.writes)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, example()), byte(0))
	f.Add([]byte{sectionStacks, 1, 0, 1, sectionSamples, 1, 0, 0, 1, 0, 2}, byte(chunkRows))
	f.Add([]byte{1, 0, 1, 'x'}, byte(chunkText))
	f.Add([]byte{2, 1, 1, 1, 'x', 0, 3}, byte(chunkDelta))
	f.Fuzz(func(t *testing.T, data []byte, kind byte) {
		// With a valid checksum around it, the data reaches the decoder.
		for _, file := range [][]byte{data, withChunk(slices.Concat(firstText(), rawChunk(kind, codecNone, data, len(data)), sourceOfSecondText()))} {
			if p, err := Read(bytes.NewReader(file)); err == nil {
				if err := p.Validate(); err != nil {
					t.Fatal(err)
				}
				wantEqual(t, p, decode(t, encode(t, p)))
			}
		}
	})
}
