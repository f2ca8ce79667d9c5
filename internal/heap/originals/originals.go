// Package originals gives a heap's functions, classes and variables the names and places that they had before they were compiled or bundled.
package originals

import (
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Apply uses up a graph's scripts. Their maps are in files. What has no original stays as it is.
func Apply(g *graph.Graph, files sourcemap.Files) {
	for _, script := range g.Scripts {
		m := newMapping(script)
		m.apply(g, files)
	}
	g.Scripts = nil
}

// mapping asks for originals by way of a profile, so that they are those of a recording.
type mapping struct {
	*profile.Builder
	*graph.Script
	source profile.SourceID
	lines  jstext.Lines
	texts  map[profile.SourceID]*jstext.Text
}

func newMapping(script *graph.Script) *mapping {
	m := &mapping{Builder: profile.NewBuilder(profile.Meta{}), Script: script, lines: jstext.IndexLines(script.Text), texts: map[profile.SourceID]*jstext.Text{}}
	m.source = m.Source(profile.Source{URL: script.File, Text: script.Text, LineOffset: script.LineOffset})
	return m
}

func (m *mapping) position(offset int32) (line, column int32) {
	line, column = m.lines.Position(offset)
	return line + m.LineOffset, column
}

func (m *mapping) askForFunction(name string, start int32) profile.FrameID {
	line, column := m.position(start)
	return m.Frame(profile.Frame{Function: m.Function(profile.Function{Name: name, Source: m.source, Line: line, Column: column, Kind: profile.KindJS})})
}

func (m *mapping) askForPlace(offset int32) profile.FrameID {
	frame := profile.Frame{Function: m.Function(profile.Function{Name: profile.NameProgram, Source: m.source, Line: 1, Column: 1, Kind: profile.KindJS})}
	frame.Line, frame.Column = m.position(offset)
	return m.Frame(frame)
}

// original returns the function that a frame is now in, and its file if that is an original.
func (m *mapping) original(frame profile.FrameID) (f *profile.Function, file string) {
	if f = &m.Functions[m.Frames[frame].Function]; f.Source == m.source {
		return f, ""
	}
	return f, graph.ScriptName(m.Sources[f.Source].URL)
}

func (m *mapping) apply(g *graph.Graph, files sourcemap.Files) {
	functions := make([]profile.FrameID, len(m.Made))
	for n, made := range m.Made {
		functions[n] = m.askForFunction(made.Name, made.Start)
	}
	declared := declarations(m.Text, m.Scopes, g.Labels)
	variables := make([][2]profile.FrameID, len(declared))
	for n, d := range declared {
		variables[n] = [2]profile.FrameID{m.askForPlace(d.offset), m.askForPlace(max(d.offset-1, 0))}
	}
	var live sourcemap.Live
	live.Add(m.source, files)
	live.Update(m.Profile)
	g.Notes = append(g.Notes, m.Notes...)

	seen := map[string]bool{}
	for n, made := range m.Made {
		f, file := m.original(functions[n])
		if file == "" {
			continue
		}
		seen[file] = true
		class := &g.Classes[made.Class]
		if prefix, named := strings.CutSuffix(class.Name, made.Name); named && (made.IsPlaced || f.Name != profile.NameAnonymous) {
			class.Name = prefix + f.Name
		}
		if made.IsPlaced {
			class.File, class.Line = file, f.Line
		}
	}
	for n, d := range declared {
		if _, file := m.original(variables[n][0]); file != "" {
			label := &g.Labels[d.label]
			label.File, seen[file] = file, true
			at := m.Frames[variables[n][0]]
			// Unless the map has a mapping just there, it leads to the start of the statement.
			if word := m.wordAt(at, at.Column); word != "" && !startsDeclaration(word) && at != m.Frames[variables[n][1]] {
				label.Name = strings.Clone(word)
			}
			// A loader or a bundler may have made a function of a file's top level.
			if class := &g.Classes[d.class]; d.class != 0 && class.Kind == graph.Scope && m.isTopLevel(at) {
				*class = graph.Class{Kind: graph.Module, File: file, Worker: class.Worker}
			}
		}
	}
	if len(seen) == 1 {
		for file := range seen {
			g.RenameModules(m.File, file)
		}
	}
}

// wordAt returns the word at a column of a frame's line in an original, if that text is known.
func (m *mapping) wordAt(frame profile.Frame, column int32) string {
	source := m.Functions[frame.Function].Source
	if _, known := m.texts[source]; !known {
		m.texts[source] = jstext.NewText(m.Sources[source].Text)
	}
	return m.texts[source].WordAt(jstext.Position{Line: frame.Line - 1, Column: column - 1})
}

// isTopLevel reports whether a variable is the first of a declaration that starts its line.
func (m *mapping) isTopLevel(variable profile.Frame) bool {
	column := int32(1)
	for word := m.wordAt(variable, column); column < variable.Column && startsDeclaration(word); word = m.wordAt(variable, column) {
		column += int32(len(word)) + 1
	}
	return column > 1 && column == variable.Column
}

func startsDeclaration(word string) bool {
	return declares(word) || word == "export" || word == "import"
}
