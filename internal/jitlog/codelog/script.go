package codelog

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// script is one source text. Most are never sampled, so decoding waits until one is.
type script struct {
	url     string
	escaped []byte
	text    string
	lines   jstext.Lines
	// anchor is a function's start, known both as an offset and as a position. It
	// places a script that starts in the middle of a page.
	anchor struct{ offset, line, column int32 }

	lineOffset, columnOffset int32

	// The fields of [versions]. A script with the text of an earlier one is a copy, and takes its text from that.
	original       *script
	copies         []*script
	hash           uint64
	size           int
	used, released bool

	id    profile.SourceID
	epoch uint32
}

// addScript reads: id, name, text.
func (l *Log) addScript(f *fields) {
	id, url := f.number(), f.text(l.quoted)
	switch {
	case url == "<unknown>" || url == "":
		url, l.ran.nameless = "", true
	case l.IsHosts != nil && l.IsHosts(url):
		l.ran.hosts = true
	default:
		l.ran.pages = true
	}
	if text := f.rest; !f.bad {
		if l.quoted && len(text) >= 2 {
			text = text[1 : len(text)-1]
		}
		l.scripts[id] = &script{url: url, escaped: bytes.Clone(text)}
		l.versions.add(l.scripts[id])
	}
}

func (l *Log) unnamedScript(url string) *script {
	s := l.unnamed[url]
	if s == nil {
		s = &script{url: url}
		l.unnamed[url] = s
	}
	return s
}

// place puts fn, which starts at offset start, in the script.
func (s *script) place(fn *function, start int32) {
	if fn.script == s || fn.Kind != profile.KindJS {
		return
	}
	fn.script, fn.epoch = s, 0
	if name, ok := strings.CutSuffix(fn.label, " "+s.url); ok {
		fn.Name = repairName(name)
	}
	// CommonJS wraps a file in a function that spans all of it.
	fn.topLevel = fn.topLevel || start == 0 && fn.Name == "" && s.url != ""
	if s.anchor.line == 0 && start >= 0 {
		s.anchor.offset, s.anchor.line, s.anchor.column = start, fn.Line, fn.Column
	}
}

func (s *script) decode() {
	s.used = true
	if s.original != nil {
		s.original.decode()
	}
	switch {
	case s.escaped != nil:
		s.text, s.escaped = unescape(s.escaped), nil
		s.lines = jstext.IndexLines(s.text)
	case s.original != nil && s.lines == nil:
		s.text, s.lines = s.original.text, s.original.lines
	default:
		return
	}
	if line, column := s.lines.Position(s.anchor.offset); s.anchor.line > 0 {
		s.lineOffset = s.anchor.line - line
		if line == 1 {
			s.columnOffset = s.anchor.column - column
		}
	}
}

// position returns the line and column of an offset, or zeros if they are unknown.
func (s *script) position(offset int32) (line, column int32) {
	if s == nil || offset < 0 {
		return 0, 0
	}
	if s.decode(); s.lines == nil {
		return 0, 0
	}
	if line, column = s.lines.Position(offset); line == 1 {
		column += s.columnOffset
	}
	return max(line+s.lineOffset, 0), max(column, 0)
}

func (l *Log) sourceID(s *script) profile.SourceID {
	if s.epoch != l.epoch {
		s.decode()
		source := profile.Source{
			URL:        jstext.LocalPath(cmp.Or(s.url, jstext.Directive(s.text, "sourceURL"))),
			Text:       s.text,
			LineOffset: s.lineOffset, ColumnOffset: s.columnOffset,
		}
		if s.released && source.URL != "" {
			// The file, if there is one, is a later version.
			source.URL += profile.GeneratedMark
		}
		add := l.AddSource
		if add == nil {
			add = l.builder.Source
		}
		s.id, s.epoch = add(source), l.epoch
	}
	return s.id
}
