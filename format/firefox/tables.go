package firefox

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/mozilla"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// tables describes code, for one thread or for all.
type tables struct {
	stacks, frames, functions, resources, sources, locations *table
	texts                                                    []string
	libs                                                     []mozilla.Lib
}

type table struct {
	numbers map[string]mozilla.Column
	texts   map[string][]string
}

// readMember reports whether key names one of the tables.
func (t *tables) readMember(s *jsonscan.Scanner, key []byte) bool {
	switch string(key) {
	case "stackTable":
		t.stacks = readTable(s, "frame", "prefix", "prefixOffset", "category", "subcategory")
	case "frameTable":
		t.frames = readTable(s, "func", "flags", "address", "lib", "inlineDepth", "category", "subcategory", "innerWindowID", "implementation", "line", "column", "originalLocation")
		// Since version 71 a bit says that a cell has a value, in place of null.
		t.frames.unflag(map[string]int64{"address": 2, "lib": 2, "category": 4, "subcategory": 4, "line": 16, "column": 32, "originalLocation": 64})
	case "funcTable":
		t.functions = readTable(s, "name", "flags", "isJS", "relevantForJS", "resource", "fileName", "source", "lineNumber", "columnNumber", "originalLocation")
		t.functions.unflag(map[string]int64{"resource": 4, "source": 8, "lineNumber": 16, "columnNumber": 32, "originalLocation": 64})
	case "resourceTable":
		t.resources = readTable(s, "lib", "name", "type")
	case "sources":
		t.sources = readTable(s, "filename", "startLine", "startColumn", "sourceMapURL")
	case "sourceLocationTable":
		t.locations = readTable(s, "source", "line", "column")
	case "stringArray", "stringTable":
		t.texts = s.Texts()
	case "libs":
		t.libs = mozilla.ReadLibs(s)
	default:
		return false
	}
	return true
}

func readTable(s *jsonscan.Scanner, numbers ...string) *table {
	t := &table{numbers: map[string]mozilla.Column{}, texts: map[string][]string{}}
	for key := range s.Members() {
		switch name := string(key); {
		case name == "address":
			// The addresses of a kernel do not fit in an int64.
			for range s.Elements() {
				address := s.Float()
				t.numbers[name] = append(t.numbers[name], int64(max(-1, min(address, 1<<62))))
			}
		case name == "innerWindowID":
			for range s.Elements() {
				t.numbers[name] = append(t.numbers[name], mozilla.WindowID(s))
			}
		case slices.Contains(numbers, name):
			t.numbers[name] = s.Column(0)
		case name == "content", name == kindColumn:
			t.texts[name] = s.Texts()
		}
	}
	return t
}

// column accepts the nil of a table that is missing.
func (t *table) column(name string) mozilla.Column {
	if t == nil {
		return nil
	}
	return t.numbers[name]
}

func (t *table) text(name string, row int64) string {
	return mozilla.Optional(t.texts[name], row)
}

func (t *table) unflag(bits map[string]int64) {
	for name, bit := range bits {
		column := t.column(name)
		for row, flags := range t.column("flags") {
			if flags&bit == 0 && row < len(column) {
				column[row] = mozilla.None
			}
		}
	}
}

// is reads a truth from its own column or, in newer versions, from a bit of the flags.
func (t *table) is(name string, bit int64) func(row int64) bool {
	column, flags := t.column(name), t.column("flags")
	return func(row int64) bool { return column.At(row) > 0 || flags.At(row)&bit != 0 }
}

func (t *tables) addSources(im *mozilla.Importer) ([]profile.SourceID, error) {
	names, lines, columns, maps := t.sources.column("filename"), t.sources.column("startLine"), t.sources.column("startColumn"), t.sources.column("sourceMapURL")
	sources := make([]profile.SourceID, len(names))
	for i := range int64(len(names)) {
		url, err := mozilla.Lookup(t.texts, names[i], "a source's name")
		if err != nil {
			return nil, err
		}
		source := profile.Source{URL: url, Text: t.sources.text("content", i), LineOffset: mozilla.Offset(lines.At(i)), ColumnOffset: mozilla.Offset(columns.At(i))}
		source.MapURL = mozilla.Optional(t.texts, maps.At(i))
		sources[i] = im.Scripts.Source(strconv.FormatInt(i, 10), source)
	}
	return sources, nil
}

// Types of resource.
const (
	resourceLibrary = 1
	resourceURL     = 5
)

// readFunctions returns what each function says of the frames that are in it.
func (t *tables) readFunctions(im *mozilla.Importer, sources []profile.SourceID) ([]mozilla.Code, error) {
	f := t.functions
	names, resources, files, indexes := f.column("name"), f.column("resource"), f.column("fileName"), f.column("source")
	lines, columns, originals := f.column("lineNumber"), f.column("columnNumber"), f.column("originalLocation")
	isJS, isRelevant := f.is("isJS", 1), f.is("relevantForJS", 2)
	codes := make([]mozilla.Code, len(names))
	for i := range int64(len(codes)) {
		code := mozilla.Code{JS: isJS(i), RelevantForJS: isRelevant(i), OwnKind: f.text(kindColumn, i)}
		source, line, column := indexes.At(i), lines.At(i), columns.At(i)
		if at := originals.At(i); at >= 0 {
			source, line, column = t.locations.column("source").At(at), t.locations.column("line").At(at), t.locations.column("column").At(at)
		}
		fn := &code.Function
		var err error
		if fn.Name, err = mozilla.Lookup(t.texts, names[i], "a function's name"); err != nil {
			return nil, err
		}
		if fn.Source, err = mozilla.Lookup(sources, source, "a function's source"); err != nil {
			return nil, err
		}
		fn.Line, fn.Column = interchange.Position(line), interchange.Position(column)
		file, resource := files.At(i), resources.At(i)
		switch t.resources.column("type").At(resource) {
		case resourceLibrary:
			lib := mozilla.Optional(t.libs, t.resources.column("lib").At(resource))
			fn.Mapping, code.Native = im.Mapping(lib.Mapping), true
		case resourceURL:
			if file < 0 {
				file = t.resources.column("name").At(resource)
			}
		}
		if url := mozilla.Optional(t.texts, file); fn.Source == 0 {
			fn.Source = im.Scripts.Source("", profile.Source{URL: mozilla.ScriptURL(url)})
		}
		codes[i] = code
	}
	return codes, nil
}

func (t *tables) addFrames(im *mozilla.Importer, meta *mozilla.Meta, sources []profile.SourceID) ([]profile.FrameID, error) {
	functions, err := t.readFunctions(im, sources)
	if err != nil {
		return nil, err
	}
	f := t.frames
	indexes, addresses, libs, windows, implementations := f.column("func"), f.column("address"), f.column("lib"), f.column("innerWindowID"), f.column("implementation")
	lines, columns, originals, categories, subcategories := f.column("line"), f.column("column"), f.column("originalLocation"), f.column("category"), f.column("subcategory")
	if categories == nil {
		categories, subcategories = t.categoriesFromStacks(len(indexes))
	}
	isInlined, realms := f.is("inlineDepth", 1), mozilla.Realms(meta, windows)
	frames := make([]profile.FrameID, len(indexes))
	for i := range int64(len(frames)) {
		if indexes[i] < 0 || indexes[i] >= int64(len(functions)) {
			return nil, fmt.Errorf("the function of frame %d is out of range: there are %d", i, len(functions))
		}
		code := functions[indexes[i]]
		code.Category, code.Subcategory, code.Frame.Realm = categories.At(i), subcategories.At(i), realms[windows.At(i)]
		code.Implementation = mozilla.Optional(t.texts, implementations.At(i))
		line, column := lines.At(i), columns.At(i)
		if at := originals.At(i); at >= 0 {
			line, column = t.locations.column("line").At(at), t.locations.column("column").At(at)
		}
		code.Frame.Line, code.Frame.Column = interchange.Position(line), interchange.Position(column)
		if address := addresses.At(i); address >= 0 {
			code.Frame.Address, code.Native = uint64(address), true
		}
		if lib := mozilla.Optional(t.libs, libs.At(i)); lib.Path != "" {
			code.Function.Mapping = im.Mapping(lib.Mapping)
		}
		if isInlined(i) {
			code.Frame.Flags = profile.Inlined
		}
		frames[i] = im.FrameOf(meta, &code)
	}
	return frames, nil
}

// categoriesFromStacks is for the tools that, before version 53, gave only stacks a category.
func (t *tables) categoriesFromStacks(frames int) (categories, subcategories mozilla.Column) {
	categories, subcategories = slices.Repeat(mozilla.Column{mozilla.None}, frames), make(mozilla.Column, frames)
	ofStack, subOfStack := t.stacks.column("category"), t.stacks.column("subcategory")
	for stack, frame := range t.stacks.column("frame") {
		if frame >= 0 && frame < int64(frames) {
			categories[frame], subcategories[frame] = ofStack.At(int64(stack)), subOfStack.At(int64(stack))
		}
	}
	return categories, subcategories
}

func (t *tables) addStacks(im *mozilla.Importer, meta *mozilla.Meta, sources []profile.SourceID) ([]profile.StackID, error) {
	frames, err := t.addFrames(im, meta, sources)
	if err != nil {
		return nil, err
	}
	indexes, prefixes := t.stacks.column("frame"), t.stacks.column("prefix")
	if offsets := t.stacks.column("prefixOffset"); offsets != nil {
		for i, offset := range offsets {
			if offset < 0 || offset > int64(i) {
				return nil, fmt.Errorf("the prefix of stack %d is out of range", i)
			}
			if offsets[i] = int64(i) - offset; offset == 0 {
				offsets[i] = mozilla.None
			}
		}
		prefixes = offsets
	}
	if len(prefixes) != len(indexes) {
		return nil, fmt.Errorf("%d stacks have %d prefixes", len(indexes), len(prefixes))
	}
	return im.AddStacks(len(indexes), prefixes, indexes, frames)
}
