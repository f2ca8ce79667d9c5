// Package firefox reads and writes the processed profiles of the Firefox
// Profiler, which samply and other tools also write.
package firefox

import (
	"errors"
	"fmt"
	"io"

	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// newestVersion is the last whose changes are known here.
const newestVersion = 75

// JSONPaths lists the members that only this format has.
func JSONPaths() []string {
	return []string{
		"meta.preprocessedProfileVersion", "shared.stringArray", "shared.frameTable",
		"threads[].funcTable", "threads[].stringArray", "threads[].samples.stack", "threads[].frameTable.func",
	}
}

// Read reads a profile of any version. It goes by the columns that are there,
// so it also reads tools whose files are not quite of the version that they state.
func Read(r io.Reader) (*profile.Profile, error) {
	s := jsonscan.New(r)
	var f file
	for key := range s.Members() {
		switch string(key) {
		case "meta":
			f.meta = mozilla.ReadMeta(s)
		case "libs":
			f.shared.readMember(s, key)
		case "shared":
			for key := range s.Members() {
				f.shared.readMember(s, key)
			}
		case "threads":
			for range s.Elements() {
				f.threads = append(f.threads, readThread(s))
			}
		}
	}
	leftover, err := s.Finish()
	if err != nil {
		return nil, err
	}
	p, err := f.build(leftover)
	if version := f.meta.ProcessedVersion; version > newestVersion {
		newer := fmt.Sprintf("version %d is newer than %d, the last that jsprof knows", version, newestVersion)
		if err != nil {
			return nil, fmt.Errorf("%w; %s", err, newer)
		}
		p.Notes = append(p.Notes, "The file's format "+newer+".")
	}
	return p, err
}

type file struct {
	meta    mozilla.Meta
	shared  tables
	threads []*thread
}

type thread struct {
	mozilla.Thread
	// Each version has moved more tables from the threads to the profile.
	tables tables
}

func readThread(s *jsonscan.Scanner) *thread {
	t := new(thread)
	for key := range s.Members() {
		switch string(key) {
		case "samples":
			t.Samples = readSamples(s)
		case "markers":
			t.Markers = readMarkers(s)
		default:
			if !t.tables.readMember(s, key) {
				t.ReadMember(s, key)
			}
		}
	}
	return t
}

func readSamples(s *jsonscan.Scanner) (samples mozilla.Samples) {
	for key := range s.Members() {
		switch string(key) {
		case "stack":
			samples.Stack = s.Packed(0)
		case "time":
			samples.Time, samples.Deltas = s.Packed(jsonscan.Milliseconds), false
		case "timeDeltas":
			samples.Time, samples.Deltas = s.Packed(jsonscan.Milliseconds), true
		case "threadCPUDelta":
			samples.CPU = s.Packed(0)
		case countColumn:
			samples.Count = s.Packed(0)
		case "weight":
			samples.Weight = s.Packed(jsonscan.Milliseconds)
		case "weightType":
			samples.WeightType = s.Text()
		}
	}
	return samples
}

func readMarkers(s *jsonscan.Scanner) []mozilla.Marker {
	var names, starts, ends, phases, categories mozilla.Column
	var payloads []*mozilla.Payload
	for key := range s.Members() {
		switch string(key) {
		case "name":
			names = s.Column(0)
		case "startTime", "time":
			starts = s.Column(jsonscan.Milliseconds)
		case "endTime":
			ends = s.Column(jsonscan.Milliseconds)
		case "phase":
			phases = s.Column(0)
		case "category":
			categories = s.Column(0)
		case "data":
			for range s.Elements() {
				payloads = append(payloads, mozilla.ReadPayload(s))
			}
		}
	}
	return mozilla.Markers(names, starts, ends, phases, categories, payloads)
}

func (f *file) build(notes []string) (*profile.Profile, error) {
	if len(f.threads) == 0 {
		return nil, errors.New("the profile has no threads")
	}
	im := mozilla.NewImporter("firefox")
	im.Notes = notes
	sources, err := f.shared.addSources(im)
	if err != nil {
		return nil, err
	}
	sharedStacks, err := f.shared.addStacks(im, &f.meta, sources)
	if err != nil {
		return nil, err
	}
	for _, t := range f.threads {
		if t.tables.texts == nil {
			t.tables.texts = f.shared.texts
		}
		if t.tables.libs == nil {
			t.tables.libs = f.shared.libs
		}
		if f.meta.Own == nil && f.meta.Product == "Firefox" {
			t.Engine = profile.SpiderMonkey
		}
		stacks := sharedStacks
		if t.tables.stacks != nil {
			if stacks, err = t.tables.addStacks(im, &f.meta, sources); err != nil {
				return nil, fmt.Errorf("thread %q: %w", t.Name, err)
			}
		}
		if err := im.AddThread(&f.meta, &t.Thread, stacks, t.tables.texts, 0); err != nil {
			return nil, err
		}
	}
	return im.Finish(&f.meta)
}
