package gecko

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/profile"
)

// frameReader reads the tables of frames of one process.
type frameReader struct {
	im      *mozilla.Importer
	process *process
	sources []profile.SourceID
}

func newFrameReader(im *mozilla.Importer, p *process) *frameReader {
	r, t := &frameReader{im: im, process: p}, p.sources
	ids, urls, maps, texts := t.column("id", "uuid").texts, t.column("filename").texts, t.column("sourceMapURL").texts, t.column(textColumn).texts
	lines, columns := t.ints("startLine"), t.ints("startColumn")
	for i := range int64(t.len()) {
		source := profile.Source{URL: mozilla.ScriptURL(mozilla.Optional(urls, i)), MapURL: mozilla.Optional(maps, i), Text: mozilla.Optional(texts, i)}
		source.LineOffset, source.ColumnOffset = mozilla.Offset(lines.At(i)), mozilla.Offset(columns.At(i))
		r.sources = append(r.sources, im.Scripts.Source(cmp.Or(mozilla.Optional(ids, i), strconv.Itoa(int(i))), source))
	}
	return r
}

func (r *frameReader) read(th *thread) ([]profile.FrameID, error) {
	t := th.frames
	locations, relevant, windows, implementations := t.ints("location"), t.ints("relevantForJS"), t.ints("innerWindowID"), t.ints("implementation")
	lines, columns, categories, subcategories := t.ints("line"), t.ints("column"), t.ints("category"), t.ints("subcategory")
	kinds, flags := t.column(kindColumn).texts, t.ints(flagsColumn)
	frames, realms := make([]profile.FrameID, t.len()), mozilla.Realms(&r.process.meta, windows)
	for i := range int64(len(frames)) {
		location, err := mozilla.Lookup(th.texts, locations.At(i), "a frame's location")
		if err != nil {
			return nil, err
		}
		code := mozilla.Code{
			RelevantForJS: relevant.At(i) > 0, OwnKind: mozilla.Optional(kinds, i),
			Category: categories.At(i), Subcategory: subcategories.At(i),
		}
		r.parse(location, &code)
		if code.JS || code.OwnKind != "" { // the line of a label is in Firefox's own source
			code.Frame.Line, code.Frame.Column = interchange.Position(lines.At(i)), interchange.Position(columns.At(i))
		}
		code.Frame.Realm = realms[windows.At(i)]
		code.Frame.Flags = profile.FrameFlags(max(0, flags.At(i))) & keptFlags
		if code.Implementation = mozilla.Optional(th.texts, implementations.At(i)); code.Implementation == "" && code.Subcategory == mozilla.None {
			code.Implementation = profile.TierInterpreter.String()
		}
		frames[i] = r.im.FrameOf(&r.process.meta, &code)
	}
	return frames, nil
}

// parse reads a location: "name (url:line:column)[source]" or "url[source]" for
// JavaScript, "name (in library)" or an address for native code, and otherwise a label.
func (r *frameReader) parse(location string, code *mozilla.Code) {
	f := &code.Function
	if f.Name = location; code.OwnKind != "" && !strings.HasSuffix(location, "]") && !strings.HasSuffix(location, ")") {
		return
	}
	if hex, ok := strings.CutPrefix(location, "0x"); ok {
		if address, err := strconv.ParseUint(hex, 16, 64); err == nil {
			r.locate(address, code)
			return
		}
	}
	if at := strings.LastIndex(location, " (in "); at > 0 && !code.RelevantForJS {
		if lib, offset, ok := strings.Cut(location[at+len(" (in "):], ")"); ok && (offset == "" || strings.HasPrefix(offset, " + ") || strings.HasPrefix(offset, " (")) {
			f.Name, f.Mapping, code.Native = location[:at], r.im.Mapping(profile.Mapping{Path: lib}), true
			return
		}
	}
	location, index := cutSourceIndex(location)
	name, position := cutName(location)
	url, line, column := interchange.CutPosition(position)
	// Labels also end in URLs, ports and indexes, so it takes more to be a script.
	isURL := !strings.Contains(strings.SplitN(url, ":", 2)[0], " ") && (strings.Contains(url, ":/") || url == "self-hosted")
	indexed := index >= 0 && index < int64(len(r.sources)) && (line > 0 || isURL || code.OwnKind != "" && strings.HasSuffix(position, ":0:0"))
	if code.OwnKind != "" && !indexed || code.OwnKind == "" && code.RelevantForJS || !indexed && (line == 0 || name == "" && !isURL) {
		return
	}
	f.Name, f.Line, f.Column, code.JS = name, line, column, true
	if indexed {
		f.Source = r.sources[index]
	} else {
		f.Source = r.im.Scripts.Source("", profile.Source{URL: mozilla.ScriptURL(url)})
	}
	if name == "" && column == 0 && line <= 1 {
		f.Name = profile.NameProgram
	}
}

// cutSourceIndex returns -1 for a location that has none.
func cutSourceIndex(location string) (string, int64) {
	if open := strings.LastIndexByte(location, '['); open > 0 && strings.HasSuffix(location, "]") {
		if index, err := strconv.ParseUint(location[open+1:len(location)-1], 10, 31); err == nil {
			return location[:open], int64(index)
		}
	}
	return location, -1
}

// cutName splits "name (position)", where both may hold brackets of their own.
func cutName(location string) (name, position string) {
	if !strings.HasSuffix(location, ")") {
		return "", location
	}
	open, depth := -1, 0
	for i := len(location) - 1; i > 0 && open < 0; i-- {
		switch location[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth <= 0 && location[i-1] == ' ' {
				open = i - 1
			}
		}
	}
	if open < 0 {
		open = strings.Index(location, " (")
	}
	if open < 0 {
		return "", location
	}
	return location[:open], location[open+len(" (") : len(location)-1]
}

// locate names an address by its offset in the library that holds it, which is the same in every run.
func (r *frameReader) locate(address uint64, code *mozilla.Code) {
	code.Native = true
	libs := r.process.libs
	i, found := slices.BinarySearchFunc(libs, address, func(lib mozilla.Lib, address uint64) int { return cmp.Compare(lib.Start, address) })
	if !found {
		i--
	}
	if i >= 0 && address < libs[i].End {
		offset := address - libs[i].Start + libs[i].Offset
		code.Frame.Address, code.Function.Name, code.Function.Mapping = offset, "0x"+strconv.FormatUint(offset, 16), r.im.Mapping(libs[i].Mapping)
	}
}
