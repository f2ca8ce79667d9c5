// Package gecko reads and writes the raw profiles of Firefox's Gecko profiler,
// from version 3 on.
package gecko

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// JSONPaths lists the members that only this format has.
func JSONPaths() []string {
	return []string{
		"threads[].samples.schema", "threads[].samples.data", "threads[].markers.schema", "threads[].frameTable.schema", "threads[].frameTable.data",
		"sources.schema", "processes[].threads", "profile.threads", "profile.libs", "profile.meta",
	}
}

// Read reads a profile with all of its sub-processes.
//
// Each sample weighs one interval of wall time, and has its CPU time as a
// further value if Firefox measured that. Each window is a realm, and the
// markers Bailout and Invalidate become deoptimizations.
func Read(r io.Reader) (*profile.Profile, error) {
	s := jsonscan.New(r)
	root := readProcess(s, 0)
	leftover, err := s.Finish()
	if err != nil {
		return nil, err
	}
	im := mozilla.NewImporter("gecko")
	im.Notes = leftover
	if err := root.add(im, root.meta.Start); err != nil {
		return nil, err
	}
	if len(im.Threads) == 1 {
		return nil, errors.New("the profile has no threads")
	}
	return im.Finish(&root.meta)
}

type process struct {
	meta     mozilla.Meta
	libs     []mozilla.Lib
	sources  *table
	threads  []*thread
	pauses   []mozilla.Marker
	children []*process
}

type thread struct {
	mozilla.Thread
	frames, stacks *table
	texts          []string
}

// maxNesting is how deeply processes may hold one another.
const maxNesting = 64

func readProcess(s *jsonscan.Scanner, depth int) *process {
	p := new(process)
	if depth > maxNesting {
		s.Fail("processes nest more than %d deep", maxNesting)
	}
	if s.Peek() == '"' { // version 3 quotes its sub-processes
		quoted := jsonscan.New(strings.NewReader(s.Text()))
		if p = readProcess(quoted, depth+1); quoted.End() != nil {
			s.Fail("in a sub-process: %w", quoted.Err())
		}
		return p
	}
	for key := range s.Members() {
		switch string(key) {
		case "profile":
			// The old DevTools wrapped the profile, and moved its samples in time but not its markers.
			p = readProcess(s, depth+1)
			for _, t := range p.threads {
				t.Markers, p.pauses = nil, nil
			}
		case "meta":
			p.meta = mozilla.ReadMeta(s)
		case "libs":
			p.libs = mozilla.ReadLibs(s)
		case "sources":
			p.sources = readTable(s)
		case "pausedRanges":
			p.pauses = mozilla.ReadPauses(s)
		case "processes":
			for range s.Elements() {
				p.children = append(p.children, readProcess(s, depth+1))
			}
		case "threads":
			for range s.Elements() {
				if s.Peek() == '"' {
					p.children = append(p.children, readProcess(s, depth+1))
				} else {
					p.threads = append(p.threads, readThread(s))
				}
			}
		}
	}
	return p
}

func readThread(s *jsonscan.Scanner) *thread {
	t := new(thread)
	t.Engine = profile.SpiderMonkey
	for key := range s.Members() {
		switch string(key) {
		case "samples":
			t.Samples = samplesOf(readTable(s))
		case "markers":
			t.Markers = markersOf(readTable(s))
		case "frameTable":
			t.frames = readTable(s)
		case "stackTable":
			t.stacks = readTable(s)
		case "stringTable":
			t.texts = s.Texts()
		default:
			t.ReadMember(s, key)
		}
	}
	return t
}

func samplesOf(t *table) mozilla.Samples {
	if t.column(weightColumn).numbers.Len() > 0 {
		t = t.rowsWith(weightColumn) // the others repeat a heavy sample, for viewers that know no weights
	}
	s := mozilla.Samples{
		Stack: t.column("stack").numbers, Time: t.column("time").numbers, CPU: t.column("threadCPUDelta").numbers,
		Count: t.column(countColumn).numbers, Weight: t.column(weightColumn).numbers, Nanoseconds: t.column(weightColumn).numbers.Len() > 0,
	}
	for s.Stack.Len() < t.len() {
		s.Stack.Append(mozilla.None)
	}
	return s
}

func markersOf(t *table) []mozilla.Marker {
	return mozilla.Markers(t.ints("name"), t.ints("startTime", "time"), t.ints("endTime"), t.ints("phase"), t.ints("category"), t.column("data").payloads)
}

// add adds the threads of a process and of its children. The times of each
// count from its own start, and those of the result from start.
func (p *process) add(im *mozilla.Importer, start int64) error {
	im.Scripts.NextScope()
	slices.SortFunc(p.libs, func(a, b mozilla.Lib) int { return cmp.Compare(a.Start, b.Start) })
	frames := newFrameReader(im, p)
	for i, t := range p.threads {
		if i == 0 {
			t.Pauses = p.pauses
		}
		stacks, err := t.addStacks(frames)
		if err != nil {
			return fmt.Errorf("thread %q: %w", t.Name, err)
		}
		if err := im.AddThread(&p.meta, &t.Thread, stacks, t.texts, p.meta.Start-start); err != nil {
			return err
		}
		p.threads[i] = nil
	}
	for _, child := range p.children {
		child.meta.Inherit(&p.meta)
		if err := child.add(im, start); err != nil {
			return err
		}
	}
	return nil
}

func (t *thread) addStacks(r *frameReader) ([]profile.StackID, error) {
	frames, err := r.read(t)
	if err != nil {
		return nil, err
	}
	return r.im.AddStacks(t.stacks.len(), t.stacks.ints("prefix"), t.stacks.ints("frame"), frames)
}
