package sourcemap

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"
)

// document is a map as JSON has it.
type document struct {
	Version        *float64  `json:"version"`
	File           string    `json:"file"`
	SourceRoot     string    `json:"sourceRoot"`
	Sources        []*string `json:"sources"`
	SourcesContent []packed  `json:"sourcesContent"`
	Names          []*string `json:"names"`
	Mappings       *digits   `json:"mappings"`
	RangeMappings  digits    `json:"rangeMappings"`
	IgnoreList     []int     `json:"ignoreList"`
	OldIgnoreList  []int     `json:"x_google_ignoreList"`
	DebugID        string    `json:"debugId"`
	// HermesFunctions has a list for each segment of the bytecode.
	HermesFunctions map[string][]int32 `json:"x_hermes_function_offsets"`
	Sections        []struct {
		Offset struct {
			Line   *int32 `json:"line"`
			Column *int32 `json:"column"`
		} `json:"offset"`
		Map *document `json:"map"`
	} `json:"sections"`
}

var errNotString = errors.New("not a string")

func readString(d *jsontext.Decoder) (quoted []byte, err error) {
	value, err := d.ReadValue()
	switch {
	case err != nil || value.Kind() == 'n':
		return nil, err
	case value.Kind() != '"':
		return nil, errNotString
	}
	return value, nil
}

type packed []byte

func (p *packed) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	quoted, err := readString(d)
	if len(quoted) > len(`""`) {
		scratch := scratchBuffers.Get().(*[]byte)
		*scratch = s2.EncodeSnappy((*scratch)[:cap(*scratch)], quoted)
		*p = append(packed(nil), *scratch...)
		scratchBuffers.Put(scratch)
	}
	return err
}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// digits is a string of base64 that is copied once, where a Go string would be copied twice.
type digits []byte

func (s *digits) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	quoted, err := readString(d)
	if len(quoted) == 0 {
		return err
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		*s = bytes.Clone(quoted[1 : len(quoted)-1])
		return nil
	}
	*s, err = jsontext.AppendUnquote(nil, quoted)
	return err
}

// Parse reads a map as it streams in, and rejects one that the standard calls invalid.
func Parse(r io.Reader) (*Map, error) {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(len(byteOrderMark) + len(scriptGuard))
	head, hasMark := bytes.CutPrefix(head, []byte(byteOrderMark))
	guarded := bytes.HasPrefix(head, []byte(scriptGuard))
	if guarded {
		_, _ = buffered.ReadSlice('\n') // the decoder meets any error again
	} else if hasMark {
		_, _ = buffered.Discard(len(byteOrderMark))
	}
	var doc document
	if err := json.UnmarshalRead(buffered, &doc, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, explainJSON(err)
	}
	return doc.compile(0)
}

// scriptGuard starts a first line that servers add so that a map cannot be run as a script.
const byteOrderMark, scriptGuard = "\ufeff", ")]}"

// explainJSON quotes nothing, since a profile can name any file as its map.
func explainJSON(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("its JSON is cut short")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON at byte %d", syntax.ByteOffset)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s has the wrong type", cmp.Or(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "the whole"))
	}
	return err
}

func (doc *document) compile(depth int) (*Map, error) {
	switch {
	case doc.Version == nil || *doc.Version != 3:
		return nil, errors.New("its version is not 3")
	case doc.Sections != nil:
		return doc.compileIndex(depth)
	case doc.Mappings == nil || doc.Sources == nil:
		return nil, errors.New("it lacks mappings or sources")
	}
	m := &Map{DebugID: doc.DebugID, size: len(*doc.Mappings), names: make([]string, len(doc.Names))}
	m.functionOffsets = doc.HermesFunctions["0"]
	root := doc.SourceRoot
	if root != "" && !strings.HasSuffix(root, "/") {
		root += "/"
	}
	const maxRoot, rowBytes = 4096, 64
	if len(root) > maxRoot {
		return nil, errors.New("its sourceRoot is too long")
	}
	for i, source := range doc.Sources {
		file := &File{}
		if source != nil {
			if file.URL = *source; !hasScheme(file.URL) {
				file.URL = root + file.URL
			}
		}
		if i < len(doc.SourcesContent) {
			file.packed = doc.SourcesContent[i]
		}
		m.Files, m.size = append(m.Files, file), m.size+rowBytes+len(file.URL)+len(file.packed)
	}
	for i, name := range doc.Names {
		if name == nil {
			return nil, errors.New("one of its names is null")
		}
		m.names[i], m.size = *name, m.size+rowBytes
	}
	if doc.IgnoreList == nil {
		doc.IgnoreList = doc.OldIgnoreList
	}
	for _, index := range doc.IgnoreList {
		if index < 0 || index >= len(m.Files) {
			return nil, fmt.Errorf("its ignoreList names source %d of %d", index, len(m.Files))
		}
		m.Files[index].Ignored = true
	}
	return m, m.mappings.index(*doc.Mappings, doc.RangeMappings, len(m.Files), len(m.names))
}

func (doc *document) compileIndex(depth int) (*Map, error) {
	const maxDepth = 8
	if doc.Mappings != nil {
		return nil, errors.New("it has both sections and mappings")
	}
	if depth == maxDepth {
		return nil, errors.New("its sections nest too deeply")
	}
	m := &Map{DebugID: doc.DebugID, sections: []section{}}
	for i, s := range doc.Sections {
		if s.Map == nil || s.Offset.Line == nil || s.Offset.Column == nil || min(*s.Offset.Line, *s.Offset.Column) < 0 {
			return nil, fmt.Errorf("section %d lacks a map or an offset", i)
		}
		inner, err := s.Map.compile(depth + 1)
		if err != nil {
			return nil, fmt.Errorf("in section %d, %w", i, err)
		}
		offset := Position{Line: *s.Offset.Line, Column: *s.Offset.Column}
		if i > 0 {
			previous := m.sections[i-1]
			if order := previous.offset.Compare(offset); order > 0 || order == 0 && len(previous.runs(1)) > 0 {
				return nil, fmt.Errorf("section %d starts before the end of the one that it follows", i)
			}
		}
		m.sections, m.Files, m.size = append(m.sections, section{offset, inner}), append(m.Files, inner.Files...), m.size+inner.size
	}
	return m, nil
}
