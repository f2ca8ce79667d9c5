package jsc

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// script is a SourceProvider.
type script struct {
	// Script is nil for the engine's built-ins.
	*site.Script
	provider uint64
	url      string
	// isFile is set for what Bun's loader has read.
	isFile bool
	// setsNames says that its text may give a function a displayName.
	setsNames bool
	// text is the copy of impl. The slow stage takes that of Script.
	impl      stringImpl
	text      site.Text
	functions map[functionKey]*site.Function
}

type functionKey struct {
	name  string
	start int32
}

// scriptOf returns the script of a provider that has a function from start to end, or nil.
func (t *thread) scriptOf(provider, start, end uint64) *script {
	url := t.name(provider, t.Provider.URL)
	isFile, textAt := t.Provider.FileClass != 0 && t.field(provider, 0)-t.process.Bias == t.Provider.FileClass, t.Provider.StringText
	if isFile {
		textAt = t.Provider.FileText
	}
	impl := t.stringAt(t.field(provider, textAt))
	isBuiltin := url == "" && t.field(provider, t.Provider.Origin) == 0
	if provider == 0 || start > end {
		return nil
	}
	if impl.length < end || isBuiltin {
		impl = stringImpl{}
	}
	if s := t.scripts[provider]; s != nil && s.url == url && s.impl == impl && (s.Script == nil) == isBuiltin && t.stillHolds(s, start, end) {
		return s
	}
	s := &script{provider: provider, url: url, isFile: isFile, impl: impl, text: t.text(impl, 0, impl.length), functions: map[functionKey]*site.Function{}}
	if !isBuiltin {
		s.setsNames = s.text.Contains(".displayName =") || s.text.Contains(".displayName=")
		// The shell names a file as its command does.
		if origin := t.name(provider, t.Provider.Origin); url != "" && strings.HasSuffix(jstext.LocalPath(origin), "/"+path.Clean(url)) {
			url = origin
		}
		source := profile.Source{URL: jstext.LocalPath(cmp.Or(url, t.name(provider, t.Provider.Directive)))}
		s.Script = &site.Script{Source: source, Text: s.text, Files: t.process.Files}
		if t.scriptsByRow[s.Script] = s; isFile && s.text.Bytes != nil {
			t.findMap(s)
		}
	}
	t.scripts[provider], t.added = s, t.added+len(s.text.Bytes)
	return s
}

// stillHolds tells a script from a later one of the same size at the same addresses: a short one by
// all its text, and a long one by what is around a function.
func (t *thread) stillHolds(s *script, start, end uint64) bool {
	const short, around = 16 << 10, 512
	if s.impl.length <= short {
		start, end = 0, s.impl.length
	} else {
		end = min(end, start+around)
	}
	return s.text.Bytes == nil || bytes.Equal(t.text(s.impl, start, end).Bytes, s.text.Bytes[start*s.impl.width:end*s.impl.width])
}

// part returns as much of the text from start to end as there is.
func (s *script) part(start, end int32) string {
	offset := func(at int32) int { return min(max(int(at), 0)*s.text.Width(), len(s.text.Bytes)) }
	return site.Text{Bytes: s.text.Bytes[offset(start):offset(max(start, end))], Wide: s.text.Wide}.String()
}

// followsWrapper reports whether a function is the one that Bun puts around a CommonJS module, after at most a comment.
func (s *script) followsWrapper(start int32) bool {
	const wrapper, farthest = "(function", 64
	before := s.part(0, min(start, farthest))
	return strings.HasPrefix(s.part(start, start+farthest), "(exports, require") && strings.HasSuffix(before, wrapper) && start <= farthest
}

// nameInText returns the name under which the function at start is written, or "".
func (s *script) nameInText(start int32) string {
	const around = 200
	before := s.part(start-around, start)
	text := jstext.NewText(before + s.part(start, start+around))
	if text == nil {
		return ""
	}
	head, _ := text.HeadAt(text.PositionOf(int32(jstext.UTF16Len(before))))
	return strings.Clone(head.Name)
}
