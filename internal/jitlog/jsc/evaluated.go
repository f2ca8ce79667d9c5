package jsc

import (
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// evaluated is a script that the program ran under the name of a file, as Vitest and Vite do.
// Bun maps only the scripts that it loads itself, and does not give the text of the others.
type evaluated struct {
	// generated has the frames that cannot be placed in the file.
	generated profile.SourceID
	// sourceMap is nil if the script has none.
	sourceMap *sourcemap.Map
	names     jstext.Names
}

func (s *Sampler) newEvaluated(in *script, source profile.Source, mapURL string) *evaluated {
	in.original = jstext.NewText(source.Text)
	e := &evaluated{generated: s.AddSource(profile.Source{URL: source.URL + profile.GeneratedMark}), names: in.original.NamesOf(in.functions)}
	if m, err := sourcemap.ParseInline(mapURL); err == nil && len(m.Files) == 1 && m.Files[0].Content() == source.Text {
		e.sourceMap = m
	}
	return e
}

// place puts a frame in the file by the map, or else by its function's name and with no line.
func (e *evaluated) place(in *script, function profile.Function, hash string, row *profile.Frame) profile.Function {
	if e.sourceMap != nil && row.Line > 0 {
		if m, ok := e.sourceMap.Find(jstext.Position{Line: row.Line - 1, Column: max(row.Column-1, 0)}); ok {
			mapped := *row
			mapped.Line, mapped.Column = m.Original.Line+1, m.Original.Column+1
			if original, ok := in.originalOf(function, hash, &mapped); ok {
				*row = mapped
				return original
			}
		}
	}
	start, ok := e.names.Only(function.Name)
	if !ok {
		function.Source = e.generated
		return function
	}
	function.Line, function.Column = in.lines.Position(start)
	row.Line, row.Column = 0, 0
	return function
}
