package gojaprof

import (
	"cmp"
	"sort"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// maxScripts bounds a resolver's cache, which keeps code alive, under a host that compiles all the time.
const maxScripts = 4096

// resolver gives names and positions to compiled code.
type resolver struct {
	layout    *layout
	scripts   map[*file.File]*script
	functions map[*goja.Program]*function
}

func newResolver(l *layout) *resolver {
	return &resolver{l, map[*file.File]*script{}, map[*goja.Program]*function{}}
}

func (r *resolver) resolve(frame host.Frame) host.Location {
	switch code := frame.Code.(type) {
	case *goja.Program:
		f := r.function(code)
		at := profile.Frame{Tier: profile.TierInterpreter, Category: profile.CategoryJS, Line: f.Line, Column: f.Column}
		// A function that is suspending has its pc negated.
		if pc := max(frame.Position, -frame.Position); pc < f.length {
			at.Bytecode, at.Flags = uint32(pc), profile.HasBytecode
			if offset, ok := f.offsetAt(pc); ok {
				at.Line, at.Column = f.script.position(offset)
			}
		}
		return host.Location{Function: &f.Function, Frame: at}
	case nativeCall:
		f := r.layout.nativeFunction(code.code, r.calledName(code.caller, frame.Position))
		return host.Location{Function: f, Frame: profile.Frame{Category: f.Kind.Category()}}
	default:
		return host.Location{Function: &host.Function{Name: "(promise jobs)", Kind: profile.KindBuiltin}, Frame: profile.Frame{Category: profile.CategoryJS}}
	}
}

// function is one compiled body.
type function struct {
	host.Function
	compiled
	script   *script
	suspends bool
	// probe is the pc of the probe that counts its calls, or -1.
	probe int
}

func (r *resolver) function(program *goja.Program) *function {
	if f := r.functions[program]; f != nil {
		return f
	}
	f := &function{compiled: r.layout.compiled(program), probe: -1}
	f.script = r.script(f.file)
	f.Function = host.Function{Name: f.name, Source: &f.script.Source, Kind: profile.KindJS, Line: 1, Column: 1}
	switch {
	case r.layout.isFunction(program) && len(f.positions) > 0:
		start := f.positions[0].offset
		text, ok := f.script.declared()[start]
		if !ok {
			text = declared{parameters: start, suspends: true}
		}
		f.Name, f.suspends = cmp.Or(text.name, f.name, profile.NameAnonymous), text.suspends
		f.Line, f.Column = f.script.position(text.parameters)
	case f.name != "" && len(f.positions) > 0:
		f.Line, f.Column = f.script.position(f.positions[0].offset)
	case f.name == "" && f.script.eval:
		f.Name = profile.NameEval
	case f.name == "":
		f.Name = profile.NameProgram
	}
	for _, p := range f.positions {
		if p.offset == probeOffset(f.script.Text) {
			f.probe = p.pc
			break
		}
	}
	r.functions[program] = f
	return f
}

// offsetAt returns where in the text an instruction comes from, unless that is the function's start or a probe.
func (f *function) offsetAt(pc int) (int, bool) {
	i := sort.Search(len(f.positions), func(i int) bool { return f.positions[i].pc > pc }) - 1
	if i < 0 || f.positions[i].offset < 0 || f.positions[i].offset >= len(f.script.Text) || f.positions[0].pc == 0 && f.positions[i].offset == f.positions[0].offset {
		return 0, false
	}
	return f.positions[i].offset, true
}

// script is one compiled text.
type script struct {
	profile.Source
	eval      bool
	lines     jstext.Lines
	wide      []wideRune
	functions map[int]declared
}

// wideRune says that the bytes before end outnumber their UTF-16 units by excess.
type wideRune struct{ end, excess int }

func (r *resolver) script(f *file.File) *script {
	if s := r.scripts[f]; s != nil {
		return s
	}
	if len(r.scripts) >= maxScripts {
		clear(r.scripts)
		clear(r.functions)
	}
	name, text := r.layout.source(f)
	s := &script{eval: name == "<eval>", lines: jstext.IndexLines(text)}
	if s.eval || name == "" {
		name = jstext.Directive(text, "sourceURL")
	}
	s.Source = profile.Source{URL: name, Text: text, MapURL: jstext.Directive(text, "sourceMappingURL")}
	excess := 0
	for i, char := range text {
		if char >= utf8.RuneSelf {
			_, size := utf8.DecodeRuneInString(text[i:])
			excess += size - utf16.RuneLen(char)
			s.wide = append(s.wide, wideRune{i + size, excess})
		}
	}
	r.scripts[f] = s
	return s
}

func (s *script) position(offset int) (line, column int32) {
	if i := sort.Search(len(s.wide), func(i int) bool { return s.wide[i].end > offset }); i > 0 {
		offset -= s.wide[i-1].excess
	}
	return s.lines.Position(int32(offset))
}

// declared parses the text again, since goja keeps no name for a constructor or an
// assigned function. Eval code that parses only in its context has none.
func (s *script) declared() map[int]declared {
	if s.functions == nil {
		s.functions = map[int]declared{}
		if program, err := goja.Parse(s.URL, s.Text, parser.WithDisableSourceMaps); err == nil {
			s.functions = declarations(program)
		}
	}
	return s.functions
}
