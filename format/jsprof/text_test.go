package jsprof

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/profile"
)

// script returns a text of about size bytes that compresses as code does.
func script(seed uint64, size int) string {
	random := rand.NewPCG(seed, 0)
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "function f%x(a) {\n  return a + %d;\n}\n", random.Uint64()>>32, random.Uint64()%1000)
	}
	return text.String()
}

// record saves each text as a source of its own, as a recorder does.
func record(t failer, n int, source func(i int) profile.Source) []byte {
	var file bytes.Buffer
	w, p := NewWriter(&file), emptyProfile([]profile.ValueType{profile.CPUTime})
	for i := range n {
		p.Sources = append(p.Sources, source(i))
		if _, err := w.Save(p); err != nil {
			t.Fatalf("%v", err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatalf("%v", err)
	}
	return file.Bytes()
}

func TestAnyRunOfEditsIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := []string{script(1, 3000), strings.Repeat("ab", 1500)}
		for range rapid.IntRange(1, 12).Draw(t, "versions") {
			text := rapid.SampledFrom(texts).Draw(t, "base")
			place := func() int { return rapid.IntRange(0, len(text)).Draw(t, "place") }
			for range rapid.IntRange(1, 4).Draw(t, "edits") {
				at, moved := place(), text[place():]
				removed := min(rapid.IntRange(0, 200).Draw(t, "removed"), len(text)-at)
				text = text[:at] + rapid.String().Draw(t, "added") + moved[:min(len(moved), rapid.IntRange(0, 300).Draw(t, "moved"))] + text[at+removed:]
			}
			texts = append(texts, text)
		}
		file := record(t, len(texts), func(i int) profile.Source { return profile.Source{URL: "a.js", Text: texts[i]} })
		// Without a budget, every version is unpacked through all before it.
		r := &reader{scanner: scanner{from: bytes.NewReader(file)}, keepPacked: true, unpacked: unpackedAnyway}
		if err := r.file(); err != nil {
			t.Fatal(err)
		}
		for _, p := range []*profile.Profile{r.segments[0], decode(t, file), decode(t, encode(t, r.segments[0]))} {
			for i, want := range texts {
				wantEqual(t, want, p.Sources[i+1].Content())
			}
		}
	})
}

func TestVersionsOfAScriptCostTheirDifference(t *testing.T) {
	const size, versions = 256 << 10, 300
	var bundles []string
	for i := range 24 {
		bundles = append(bundles, script(uint64(i), size+i*size/32))
	}
	whole := len(record(t, 1, func(int) profile.Source { return profile.Source{Text: bundles[0]} }))
	drifting := []string{bundles[0]}
	for i := range versions {
		at := i * 7919 % size
		drifting = append(drifting, drifting[i][:at]+fmt.Sprint("edit", i)+drifting[i][at:])
	}
	for name, c := range map[string]struct {
		wholes, edits int
		source        func(i int) profile.Source
	}{
		"one URL": {1, 1, func(i int) profile.Source { return profile.Source{URL: "a.js", Text: fmt.Sprint(i, bundles[0])} }},
		"a URL for each": {1, 2, func(i int) profile.Source {
			return profile.Source{URL: fmt.Sprint(i), Text: fmt.Sprint(i, bundles[0], i)}
		}},
		"edits that stay": {1, 1, func(i int) profile.Source { return profile.Source{Text: drifting[i]} }},
		"many places": {1, 7, func(i int) profile.Source {
			return profile.Source{URL: "a.js", Text: strings.ReplaceAll(bundles[0], "+ 77;", fmt.Sprint("- ", i*i))}
		}},
		"more bundles than are kept at first": {3 * len(bundles), 1, func(i int) profile.Source {
			return profile.Source{URL: fmt.Sprint(i % len(bundles)), Text: fmt.Sprint(i, bundles[i%len(bundles)])}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			file := record(t, versions, c.source)
			if limit := c.wholes*whole + versions*(100+30*c.edits); len(file) > limit {
				t.Errorf("%d bytes, want at most %d", len(file), limit)
			}
			p, err := ReadPacked(bytes.NewReader(file))
			if err != nil {
				t.Fatal(err)
			}
			held := 0
			for i := range versions {
				if held += len(p.Sources[i+1].Text); p.Sources[i+1].Content() != c.source(i).Text {
					t.Fatalf("version %d changed", i)
				}
			}
			if held > unpackedAnyway+c.wholes*size {
				t.Errorf("%d bytes were unpacked", held)
			}
		})
	}
}

func TestALongRunOfVersionsStaysWithinTheLimits(t *testing.T) {
	text := script(1, 2000)
	source := func(i int) profile.Source { return profile.Source{URL: "a.js", Text: text + strings.Repeat(";", i)} }
	for i, s := range decode(t, record(t, 3000, source)).Sources[1:] {
		wantEqual(t, source(i).Text, s.Text)
	}
}

func firstText() []byte { return rawChunk(chunkText, codecNone, []byte("\x01\x00\x04text"), 7) }

func sourceOfSecondText() []byte {
	return rawChunk(chunkRows, codecNone, []byte{sectionSources, 1, 0, 2, 0, 0, 0, 0, 0, 0}, 10)
}

func TestBadDifferencesAreRefused(t *testing.T) {
	for want, delta := range map[string][]byte{
		"is not":          {2, 9, 0},
		"there already":   {1, 1, 0},
		"beyond its base": {2, 1, 1, 0, 2, 4},
		"past the limit":  {2, 1, 3, 0, 0, 4, 0, 7, 4, 0, 7, 4},
	} {
		file := withChunk(slices.Concat(firstText(), rawChunk(chunkDelta, codecNone, delta, len(delta)), sourceOfSecondText()))
		if _, err := Read(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
