package v8cpu

import (
	"strings"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// Frames lists the distinct call frames of a file, or of the shares of it that one processor reads.
// Until [Frames.Resolve], the frame of a node is an index into this list.
type Frames struct {
	calls   []call
	index   map[call]profile.FrameID
	scripts map[string]string
	memo    jsonscan.Memo[profile.FrameID]
	scratch callFrame
	// adopted holds the index of each call in the list that this one is merged into.
	adopted []profile.FrameID
	nodes   jsonscan.Divider[*nodeReader]
}

// NewFrames returns an empty list.
func NewFrames() *Frames {
	return &Frames{
		calls: make([]call, 1), adopted: make([]profile.FrameID, 1), index: map[call]profile.FrameID{}, scripts: map[string]string{},
		nodes: jsonscan.Divider[*nodeReader]{New: newNodeReader, Read: (*nodeReader).read},
	}
}

// call has lines and columns that start at 1.
type call struct {
	name, kind string
	// script is an id of idLength bytes, and then a URL.
	script       string
	idLength     int
	line, column int64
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

// read returns the index of a callFrame object.
func (f *Frames) read(s *jsonscan.Scanner) profile.FrameID {
	return f.memo.Read(s, func() profile.FrameID {
		c := &f.scratch
		*c = callFrame{url: c.url[:0], scriptID: c.scriptID[:0], line: -1, column: -1}
		for key := range s.Members() {
			c.readMember(s, key)
		}
		c.line, c.column = c.line+1, c.column+1
		return f.add(c)
	})
}

// add takes lines and columns that start at 1.
func (f *Frames) add(c *callFrame) profile.FrameID {
	if id := string(c.scriptID); id == "0" || id == "-1" {
		c.scriptID = c.scriptID[:0]
	}
	idLength := len(c.scriptID)
	c.scriptID = append(c.scriptID, c.url...)
	script, ok := f.scripts[string(c.scriptID)]
	if !ok {
		script = string(c.scriptID)
		f.scripts[script] = script
	}
	return f.intern(call{name: c.name, kind: c.kind, script: script, idLength: idLength, line: c.line, column: c.column})
}

func (f *Frames) intern(c call) profile.FrameID {
	id, ok := f.index[c]
	if !ok {
		id = profile.FrameID(len(f.calls))
		f.index[c], f.calls = id, append(bulk.Grown(f.calls), c)
	}
	return id
}

// Adopt makes a part that was read with another list refer to this one.
func (f *Frames) Adopt(p *Part, from *Frames) {
	for _, c := range from.calls[len(from.adopted):] {
		from.adopted = append(from.adopted, f.intern(c))
	}
	p.renumber(from.adopted)
}

// Resolve adds the frames to b, and makes the parts refer to them. The root becomes 0.
func (f *Frames) Resolve(b *profile.Builder, parts ...*Part) {
	ids, scripts := make([]profile.FrameID, len(f.calls)), interchange.NewScripts(b)
	for i := 1; i < len(ids); i++ {
		c := &f.calls[i]
		url := strings.ToValidUTF8(c.script[c.idLength:], "\uFFFD")
		ids[i] = c.frame(b, scripts.Source(c.script[:c.idLength], profile.Source{URL: url}))
	}
	for _, p := range parts {
		p.renumber(ids)
	}
}

func (p *Part) renumber(ids []profile.FrameID) {
	for i := range p.nodes {
		p.nodes[i].frame = ids[p.nodes[i].frame]
	}
	for i := range p.disabled {
		p.disabled[i].frame = ids[p.disabled[i].frame]
	}
}

func (c *call) frame(b *profile.Builder, source profile.SourceID) profile.FrameID {
	fn := profile.Function{Name: c.name, Source: source, Line: interchange.Position(c.line), Column: interchange.Position(c.column)}
	if fn.Source == 0 && c.kind == "" {
		if c.name == interchange.RootName {
			return 0
		}
		if label, ok := interchange.Label(b, c.name); ok {
			return label
		}
	}
	if fn.Kind = impliedKind(&fn, b.Sources[fn.Source].URL); c.kind != "" {
		fn.Kind = interchange.Named[profile.Kind](c.kind)
	}
	if fn.Name == "" {
		fn.Name = namelessName(&fn)
	}
	return b.Frame(profile.Frame{Function: b.Function(fn), Category: fn.Kind.Category()})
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
