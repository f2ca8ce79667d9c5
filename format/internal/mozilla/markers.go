package mozilla

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Phases of a marker.
const (
	phaseInstant = iota
	phaseInterval
	phaseStart
	phaseEnd
)

// Marker is a row of a table of markers. Any number may be [None].
type Marker struct {
	Name, Start, End, Phase, Category int64
	Payload                           *Payload
}

// Markers turns columns into rows.
func Markers(names, starts, ends, phases, categories Column, payloads []*Payload) []Marker {
	markers := make([]Marker, len(names))
	for i := range int64(len(markers)) {
		payload := Optional(payloads, i) // the column ends at its last payload
		markers[i] = Marker{names[i], starts.At(i), ends.At(i), phases.At(i), categories.At(i), payload}
	}
	return markers
}

// Payload is what matters in a marker's data.
type Payload struct {
	text string
	// textIndex is set in place of text where the marker's schema says "unique-string".
	textIndex, stack int64
	// Profiles from before markers had phases keep them here.
	start, end, phase int64
	// The rest is set in jsprof's exports.
	kind  profile.MarkerKind
	count int64
}

// ReadPayload reads a marker's data, which is free-form: a value of an unexpected type is no error.
func ReadPayload(s *jsonscan.Scanner) *Payload {
	if s.Peek() != '{' {
		s.Skip()
		return nil
	}
	p := &Payload{textIndex: None, stack: None, start: None, end: None, phase: None}
	for key := range s.Members() {
		switch first := s.Peek(); string(key) {
		case "name", "eventType", "URI", "filename", "prefName", "messageType":
			if first == '"' && p.text == "" {
				p.text = s.Text()
			} else if isNumber(first) && string(key) == "name" {
				p.textIndex = s.Int()
			}
		case "startTime":
			p.start = readTime(s)
		case "endTime":
			p.end = readTime(s)
		case "interval":
			if first == '"' {
				p.phase = map[string]int64{"start": phaseStart, "end": phaseEnd}[s.Text()]
			}
		case "stack", "cause":
			p.stack = readCause(s)
		case "jsprofKind":
			p.kind = interchange.Named[profile.MarkerKind](s.Text())
		case "jsprofCount":
			p.count = s.Int()
		}
	}
	return p
}

// readCause finds the index in {"stack":1} and, in a raw profile, in {"samples":{"data":[[1]]}}.
func readCause(s *jsonscan.Scanner) int64 {
	stack := int64(None)
	switch first := s.Peek(); {
	case first == '{':
		for key := range s.Members() {
			if k := string(key); k == "stack" || k == "samples" || k == "data" {
				stack = readCause(s)
			}
		}
	case first == '[':
		for i := range s.Elements() {
			if i == 0 {
				stack = readCause(s)
			}
		}
	case isNumber(first):
		stack = s.Int()
	}
	return stack
}

// span returns when a marker starts and ends, and its phase.
func (m *Marker) span(p *Payload) (start, end, phase int64) {
	start, end, phase = m.Start, m.End, m.Phase
	switch {
	case phase != None:
	case p.start != None && p.end != None:
		start, end, phase = p.start, p.end, phaseInterval
	case p.phase != None:
		end, phase = start, p.phase
	}
	if phase == phaseEnd {
		start = end
	}
	if phase != phaseInterval {
		end = start
	}
	return start, max(start, end), phase
}

func (im *Importer) addMarkers(meta *Meta, t *Thread, thread profile.ThreadID, stacks []profile.StackID, texts []string, offset int64) error {
	for _, pause := range t.Pauses {
		im.AddMarker(profile.Marker{Time: time.Duration(pause.Start + offset), Duration: time.Duration(pause.End - pause.Start), Kind: profile.MarkerPause, Thread: thread})
	}
	none := &Payload{textIndex: None, stack: None, start: None, end: None, phase: None}
	open := map[int64][]int{}
	for i := range t.Markers {
		row := &t.Markers[i]
		payload := cmp.Or(row.Payload, none)
		start, end, phase := row.span(payload)
		if start == None {
			continue
		}
		if starts := open[row.Name]; phase == phaseEnd && len(starts) > 0 {
			m := &im.Markers[starts[len(starts)-1]]
			m.Duration, open[row.Name] = max(0, time.Duration(end+offset)-m.Time), starts[:len(starts)-1]
			continue
		}
		if phase == phaseStart {
			open[row.Name] = append(open[row.Name], len(im.Markers))
		}
		name, err := Lookup(texts, row.Name, "a marker's name")
		if err != nil {
			return err
		}
		// A payload's numbers need not be indexes, so those out of range are let go.
		text := Optional(texts, payload.textIndex)
		stack := Optional(stacks, payload.stack)
		m := profile.Marker{
			Time: time.Duration(start + offset), Duration: time.Duration(end - start), Name: name, Detail: cmp.Or(payload.text, text),
			Count: payload.count, Thread: thread, Stack: stack, Kind: payload.kind, Category: meta.meaning(row.Category, 0).category,
		}
		if meta.Own == nil {
			im.interpret(&m)
		}
		im.AddMarker(m)
	}
	return nil
}

var bailoutPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w+) (?:at|after) \S+ on line (\d+) of (.*)$`)
})

// interpret recognises collections and deoptimizations. Old versions of
// Firefox put into the name what new ones put into the text.
func (im *Importer) interpret(m *profile.Marker) {
	switch {
	case m.Name == "GCMinor", m.Name == "GCSlice":
		// GCMajor spans the slices and the program's work between them, so it is no pause.
		m.Kind, m.Category = profile.MarkerGC, profile.CategoryGC
	case m.Name == "Bailout", strings.HasPrefix(m.Name, "Bailout_"):
		if match := bailoutPattern().FindStringSubmatch(cmp.Or(m.Detail, strings.TrimPrefix(m.Name, "Bailout_"))); match != nil {
			_, line, _ := interchange.CutPosition(":" + match[2])
			m.Kind, m.Name, m.Detail, m.Stack = profile.MarkerDeopt, match[1], "eager", im.deoptStack(match[3], line)
		}
	case m.Name == "Invalidate" && m.Detail != "", strings.HasPrefix(m.Name, "Invalidate "):
		location := cmp.Or(m.Detail, strings.TrimPrefix(m.Name, "Invalidate "))
		m.Kind, m.Name, m.Detail, m.Stack = profile.MarkerDeopt, "Invalidate", "lazy", im.deoptStack(location, 0)
	}
}

func (im *Importer) noteStart(id profile.FunctionID) {
	f := &im.Functions[id]
	exact := start{im.Sources[f.Source].URL, f.Line, f.Column}
	if f.Line == 0 {
		exact.line, exact.column = 1, 1
	}
	im.starts[exact] = id
	anyColumn := start{exact.url, exact.line, 0}
	if other, ok := im.starts[anyColumn]; !ok {
		im.starts[anyColumn] = id
	} else if other != id && im.Functions[other].Column != f.Column {
		im.starts[anyColumn] = 0
	}
}

// deoptStack returns a stack in the function that starts at a location. One
// that was never sampled, or that shares its line with another, has no name.
func (im *Importer) deoptStack(location string, line int32) profile.StackID {
	url, startLine, startColumn := interchange.CutPosition(location)
	url = ScriptURL(url)
	function := im.starts[start{jstext.LocalPath(url), startLine, startColumn}]
	if function == 0 {
		source := im.Scripts.Source("", profile.Source{URL: url})
		function = im.Function(profile.Function{Name: profile.NameAnonymous, Source: source, Line: startLine, Column: startColumn, Kind: profile.KindJS})
	}
	frame := profile.Frame{Function: function, Line: cmp.Or(line, startLine), Tier: profile.TierOptimized, Category: profile.CategoryJS}
	if line == 0 {
		frame.Column = startColumn
	}
	return im.DistinctStack(0, im.Frame(frame))
}

// ScriptURL returns the last of a chain of scripts that loaded one another, "a -> b".
func ScriptURL(chain string) string {
	if arrow := strings.LastIndex(chain, " -> "); arrow >= 0 {
		return chain[arrow+len(" -> "):]
	}
	return chain
}
