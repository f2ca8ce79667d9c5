package jsc

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// script finds where functions start, which the sampler does not say.
type script struct {
	id        profile.SourceID
	lines     jstext.Lines
	functions jstext.Functions
	// original is set for a file of a bundle, where functions may have been renamed.
	original  *jstext.Text
	evaluated *evaluated
	// seen holds where a function was last found, by its name and by its name and hash.
	seen map[string]jstext.Function
}

// scriptKey has a URL because Bun gives the frames of a bundle that it built the URLs of their original files.
type scriptKey struct {
	id  uint32
	url string
}

type functionKey struct {
	script     uint32
	name, hash string
}

func (s *Sampler) script(id uint32, url string) *script {
	found := s.scripts[scriptKey{id: id, url: url}]
	if found == nil {
		found = &script{seen: map[string]jstext.Function{}}
		if url != "" {
			source := s.Load(url)
			found.id = s.AddSource(source)
			if source.Text != "" {
				found.lines, found.functions = jstext.IndexLines(source.Text), jstext.FindFunctions(source.Text)
			}
			if url != s.urls[id] {
				found.original = jstext.NewText(source.Text)
			} else if mapURL, ok := s.evaluated[id]; ok && (source.Text != "" || mapURL != "") {
				found.evaluated = s.newEvaluated(found, source, mapURL)
			}
		}
		for _, f := range found.functions {
			if _, taken := found.seen[f.Name]; !taken && f.Name != "" {
				found.seen[f.Name] = f
			}
		}
		s.scripts[scriptKey{id: id, url: url}] = found
	}
	return found
}

// locate returns the function of a JavaScript frame, and puts its position in row.
func (s *Sampler) locate(raw *rawFrame, url string, row *profile.Frame) profile.Function {
	in := s.script(raw.Source, url)
	function := profile.Function{Name: cmp.Or(raw.Name, profile.NameAnonymous), Kind: profile.KindJS, Source: in.id}
	if raw.Line <= math.MaxInt32 && raw.Column <= math.MaxInt32 {
		row.Line, row.Column = int32(raw.Line), int32(raw.Column)
	}
	// The index may be followed by a checkpoint, as in bc#68cp#1.
	_, index, _ := strings.Cut(raw.Location, "bc#")
	index, _, _ = strings.Cut(index, "cp")
	if bytecode, err := strconv.ParseUint(index, 10, 32); err == nil {
		row.Bytecode, row.Flags = uint32(bytecode), profile.HasBytecode
	}
	switch raw.Name {
	case profile.NameProgram, profile.NameModule, profile.NameEval:
		if url == "" {
			function.Name = profile.NameEval
		}
		if function.Line, function.Column = 1, 1; in.evaluated != nil {
			function.Source = in.evaluated.generated
		}
	default:
		hash, _, _ := strings.Cut(raw.Location, ":")
		key := functionKey{script: raw.Source, name: raw.Name, hash: hash}
		if in.evaluated != nil {
			function = in.evaluated.place(in, function, hash, row)
		} else if original, ok := in.originalOf(function, hash, row); ok {
			function, s.originals[key] = original, original
		} else if original, ok := s.originals[key]; ok || in.original != nil {
			// Bun gives some frames no position, and maps the end of a function to what follows it.
			function.Source = s.script(raw.Source, s.urls[raw.Source]).id
			function, row.Line, row.Column = cmp.Or(original, function), 0, 0
		} else if found, ok := in.find(raw.Name, hash, row); ok {
			function.Line, function.Column = in.lines.Position(found.Start)
		}
	}
	return function
}

// originalOf gives a function of a bundle the start and name that it has in this file.
func (in *script) originalOf(function profile.Function, hash string, at *profile.Frame) (profile.Function, bool) {
	if in.original == nil {
		return function, false
	}
	found, ok := in.find("", function.Name+hash, at)
	if !ok || at.Line > in.original.PositionOf(found.End).Line+1 {
		return function, false
	}
	start := in.original.PositionOf(found.Start)
	function.Line, function.Column = start.Line+1, start.Column+1
	if head, ok := in.original.HeadAt(start); ok && head.Name != "" {
		// JavaScriptCore's names have no owner.
		function.Name = strings.Clone(head.Accessor + head.Name)
	}
	return function, true
}

// find returns the function that runs at a frame's position.
func (in *script) find(name, hash string, at *profile.Frame) (jstext.Function, bool) {
	// Accessors are called "get x", and a method of a class may be "A.b".
	word := name[strings.LastIndexAny(name, " .")+1:]
	offset, placed := in.lines.Offset(at.Line, at.Column)
	known, seen := in.seen[name+" "+hash]
	if seen && (!placed || known.Start <= offset && offset <= known.End) {
		return known, true
	}
	found, ok := in.functions.Around(offset)
	if !placed {
		// A function that is being compiled has only a name.
		found, ok = in.seen[word]
		return found, ok
	}
	// A function's first instruction may be placed on its name, ahead of its parameters.
	if next, exists := in.functions.After(offset); exists && (!ok || word != "" && found.Name != word) {
		if line, _ := in.lines.Position(next.Start); line == at.Line && (!ok && word != "" || next.Name == word || word == "" && at.Bytecode <= 1) {
			found, ok = next, true
		}
	}
	if seen && (!ok || word != "" && found.Name != word) {
		return known, true
	}
	if ok {
		in.seen[name+" "+hash] = found
	}
	return found, ok
}
