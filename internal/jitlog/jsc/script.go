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
	// seen holds where a function was last found, by its name and by its name and hash.
	seen map[string]jstext.Function
}

func (s *Sampler) script(id uint32, url string) *script {
	found := s.scripts[id]
	if found == nil {
		found = &script{seen: map[string]jstext.Function{}}
		if url != "" {
			source := s.Load(url)
			if found.id = s.AddSource(source); source.Text != "" {
				found.lines, found.functions = jstext.IndexLines(source.Text), jstext.FindFunctions(source.Text)
			}
		}
		for _, f := range found.functions {
			if _, taken := found.seen[f.Name]; !taken && f.Name != "" {
				found.seen[f.Name] = f
			}
		}
		s.scripts[id] = found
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
		function.Line, function.Column = 1, 1
	default:
		hash, _, _ := strings.Cut(raw.Location, ":")
		if found, ok := in.find(raw.Name, hash, row); ok {
			function.Line, function.Column = in.lines.Position(found.Start)
		}
	}
	return function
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
		if line, _ := in.lines.Position(next.Start); line == at.Line && (next.Name == word || word == "" && at.Bytecode <= 1) {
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
