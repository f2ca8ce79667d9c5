package v8cpu

import (
	"strings"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// Frames reads the call frames of one file into a builder.
type Frames struct {
	b       *profile.Builder
	scripts *interchange.Scripts
	memo    jsonscan.Memo[profile.FrameID]
	// sources spares most frames the making of strings.
	sources map[string]profile.SourceID
	scratch callFrame
}

// NewFrames returns a reader of call frames that adds to b.
func NewFrames(b *profile.Builder) *Frames {
	return &Frames{b: b, scripts: interchange.NewScripts(b), sources: map[string]profile.SourceID{}}
}

// callFrame has lines and columns as the file numbers them.
type callFrame struct {
	name, kind    string
	url, scriptID []byte
	line, column  int64
}

func (c *callFrame) readMember(s *jsonscan.Scanner, key []byte) {
	switch string(key) {
	case "functionName":
		c.name = s.Text()
	case "url":
		c.url = append(c.url[:0], s.Bytes()...)
	case "scriptId":
		c.scriptID = append(c.scriptID[:0], s.Bytes()...)
	case "lineNumber":
		if !s.Null() {
			c.line = s.Int()
		}
	case "columnNumber":
		if !s.Null() {
			c.column = s.Int()
		}
	case "codeType":
		if string(s.Bytes()) == "wasm" {
			c.kind = profile.KindWasm.String()
		}
	case "kind":
		c.kind = s.Text()
	}
}

// read returns the frame of a callFrame object, and 0 for the root.
func (f *Frames) read(s *jsonscan.Scanner) profile.FrameID {
	return f.memo.Read(s, func() profile.FrameID {
		c := &f.scratch
		*c = callFrame{url: c.url[:0], scriptID: c.scriptID[:0], line: -1, column: -1}
		for key := range s.Members() {
			c.readMember(s, key)
		}
		c.line, c.column = c.line+1, c.column+1
		return f.frame(c)
	})
}

func (f *Frames) source(c *callFrame) profile.SourceID {
	if id := string(c.scriptID); id == "0" || id == "-1" {
		c.scriptID = c.scriptID[:0]
	}
	idLength := len(c.scriptID)
	c.scriptID = append(append(c.scriptID, 0), c.url...)
	source, ok := f.sources[string(c.scriptID)]
	if !ok {
		source = f.scripts.Source(string(c.scriptID[:idLength]), profile.Source{URL: strings.ToValidUTF8(string(c.url), "\uFFFD")})
		f.sources[string(c.scriptID)] = source
	}
	return source
}

// frame takes lines and columns that start at 1.
func (f *Frames) frame(c *callFrame) profile.FrameID {
	fn := profile.Function{Name: c.name, Source: f.source(c), Line: interchange.Position(c.line), Column: interchange.Position(c.column)}
	if fn.Source == 0 && c.kind == "" {
		if c.name == interchange.RootName {
			return 0
		}
		if label, ok := interchange.Label(f.b, c.name); ok {
			return label
		}
	}
	if fn.Kind = impliedKind(&fn, f.b.Sources[fn.Source].URL); c.kind != "" {
		fn.Kind = interchange.Named[profile.Kind](c.kind)
	}
	if fn.Name == "" {
		fn.Name = namelessName(&fn)
	}
	return f.b.Frame(profile.Frame{Function: f.b.Function(fn), Category: fn.Kind.Category()})
}

// namelessName is what to call a function to which V8 gives no name.
func namelessName(f *profile.Function) string {
	if f.Line == 1 && f.Column == 1 {
		return profile.NameProgram
	}
	return profile.NameAnonymous
}

// impliedKind is the kind of a function of which only V8's description is known.
func impliedKind(f *profile.Function, url string) profile.Kind {
	switch {
	case strings.HasPrefix(url, "wasm:"):
		return profile.KindWasm
	case f.Source != 0 || f.Line != 0 || f.Name == "":
		return profile.KindJS
	case strings.HasPrefix(f.Name, "RegExp: "):
		return profile.KindRegExp
	}
	return profile.KindHost
}
