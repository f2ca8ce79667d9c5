package sourcemap

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/profile"
)

// mapped is a script whose map was loaded.
type mapped struct {
	*script
	loader
}

// rewriter points the frames of one profile at original functions, which it appends to the tables.
type rewriter struct {
	*profile.Profile
	packages packages
	seed     maphash.Seed

	sources   map[sourceKey]profile.SourceID
	functions map[profile.Function]profile.FunctionID
	failures  int
}

type sourceKey struct {
	url     string
	text    uint64
	ignored bool
}

// generated is what a rewriter knows of one mapped source of its profile.
type generated struct {
	*mapped
	originals map[*script]profile.SourceID
	// functions has 0 for one that starts in code with no original.
	functions map[profile.FunctionID]profile.FunctionID
}

func newRewriter(p *profile.Profile, packages packages) *rewriter {
	return &rewriter{
		Profile: p, packages: packages, seed: maphash.MakeSeed(),
		sources: map[sourceKey]profile.SourceID{}, functions: map[profile.Function]profile.FunctionID{},
	}
}

func newGenerated(m *mapped) *generated {
	return &generated{m, map[*script]profile.SourceID{}, map[profile.FunctionID]profile.FunctionID{}}
}

// explain tells the reader why a script was not mapped.
func (r *rewriter) explain(source *profile.Source, f *failure) {
	if f.isRoutine(source) {
		return
	}
	const maxNotes = 3
	note := f.note(source.URL)
	if slices.Contains(r.Notes, note) {
		return
	}
	if r.failures++; r.failures > maxNotes {
		note = moreFailures
	}
	if !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

const moreFailures = "More scripts than those named have source maps that could not be used."

// inText turns a line and column of the model into a position in the source's text.
func inText(source *profile.Source, line, column int32) Position {
	at := Position{Line: line - 1 - source.LineOffset, Column: max(column, 0) - 1}
	if at.Line == 0 && column > 0 {
		at.Column = max(at.Column-source.ColumnOffset, 0)
	}
	return at
}

// isTopLevel reports whether f is the code of a script as a whole. V8's own profiles leave it nameless, and Hermes calls it global.
func isTopLevel(f *profile.Function, start Position) bool {
	switch f.Name {
	case profile.NameProgram, profile.NameModule, profile.NameEval:
		return true
	}
	return (f.Name == profile.NameAnonymous || f.Name == "global") && start.Line <= 0 && start.Column <= 0
}

func (r *rewriter) rewrite(frame *profile.Frame, g *generated) {
	f := r.Functions[frame.Function]
	source := r.Sources[f.Source]
	id, known := g.functions[frame.Function]
	if !known {
		if start := inText(&source, f.Line, f.Column); f.Line > 0 && !isTopLevel(&f, start) {
			if original, ok := g.traceFunction(function{place{g.script, start}, f.Name}); ok {
				row := f
				row.Name, row.Source = original.name, r.source(g, &source, original.script)
				row.Line, row.Column = original.Line+1, original.Column+1
				id = r.function(row)
			}
		}
		g.functions[frame.Function] = id
	}
	var running place
	isMapped := false
	if frame.Line > 0 {
		running, isMapped = g.trace(place{g.script, inText(&source, frame.Line, frame.Column)})
	}
	if id == 0 {
		if !isMapped {
			if g.self == nil || !isTopLevel(&f, inText(&source, f.Line, f.Column)) {
				return
			}
			running.script = g.original(g.script, Mapping{File: g.self}, 0)
		}
		// A bundle's top level and its wrappers run the top levels of many files.
		f.Source, f.Line, f.Column = r.source(g, &source, running.script), 1, 1
		if f.Name != profile.NameModule && f.Name != profile.NameEval {
			f.Name = profile.NameProgram
		}
		id = r.function(f)
	}
	frame.Function, frame.Line, frame.Column = id, 0, 0
	// A line of another file, which a minifier inlined, would be read as one of this file.
	if isMapped && r.source(g, &source, running.script) == r.Functions[id].Source {
		frame.Line, frame.Column = running.Line+1, running.Column+1
	}
}

func (r *rewriter) function(f profile.Function) profile.FunctionID {
	id, ok := r.functions[f]
	if !ok {
		// The name may be a piece of a text, which it must not keep alive.
		f.Name = strings.Clone(f.Name)
		id = profile.FunctionID(len(r.Functions))
		r.functions[f], r.Functions = id, append(r.Functions, f)
	}
	return id
}

func (r *rewriter) source(g *generated, from *profile.Source, original *script) profile.SourceID {
	if id, ok := g.originals[original]; ok {
		return id
	}
	row := profile.Source{URL: original.url, Ignored: original.ignored}
	if original.text != nil && !original.private {
		row.Text = original.text.String()
	}
	key := sourceKey{row.URL, maphash.String(r.seed, row.Text), row.Ignored}
	id, ok := r.sources[key]
	if !ok {
		row.Package, row.Origin = r.packageOf(g, original), share.OriginOfMapped(&row, from, g.files)
		id = profile.SourceID(len(r.Sources))
		r.sources[key], r.Sources = id, append(r.Sources, row)
	}
	g.originals[original] = id
	return id
}

func (r *rewriter) packageOf(g *generated, original *script) string {
	_, local := localPath(original.url)
	switch {
	case isInstalled(original.url), original.ignored && !isInstalled(g.url):
		return ""
	case local && !isInstalled(g.url):
		return r.packages.of(original.url, g.files)
	default:
		return r.packages.of(g.url, g.files)
	}
}
