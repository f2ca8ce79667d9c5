package codelog

import (
	"bytes"
	"cmp"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// function is what all compilations of one function share.
type function struct {
	profile.Function
	category profile.Category
	// label is "name url", until the script shows where one ends and the other starts.
	label    string
	script   *script
	topLevel bool

	id    profile.FunctionID
	epoch uint32
}

// code is one compilation.
type code struct {
	function *function
	tier     profile.Tier
	osr      bool
	// bytecode is set if addresses in the code are exact, and not return addresses.
	bytecode bool
	table    *positionTable
	// stub is set for a builtin that compiled code calls; it may have no frame.
	stub bool
	// retired is set once the code was reported as invalid.
	retired bool

	places map[uint32]*place
	epoch  uint32
}

func tierOf(mark byte) profile.Tier {
	switch mark {
	case '~':
		return profile.TierInterpreter
	case '^':
		return profile.TierBaseline
	case '+':
		return profile.TierMid
	case '*':
		return profile.TierOptimized
	}
	return profile.TierNone
}

// create reads: tag, kind, time, start, size, name, and for a function its identity and tier.
func (l *Log) create(f *fields) {
	tag := f.next()
	f.number()
	f.time()
	start, size := f.address(), f.number()
	name := f.text(l.quoted)
	var identity uint64
	var mark []byte
	if !f.end {
		identity, mark = f.address(), f.next()
	}
	if f.bad = f.bad || size < 0; f.bad {
		return
	}
	c := &code{}
	l.hasCode = true
	switch tag := string(tag); {
	case identity != 0:
		mark, c.osr = bytes.CutPrefix(mark, []byte("o"))
		if len(mark) > 0 {
			c.tier = tierOf(mark[0])
		}
		c.function, l.lastIdentity = l.compiledFunction(identity, name, tag == "Script" || tag == "Eval"), identity
		c.bytecode = c.tier == profile.TierInterpreter
		if c.function.Kind == profile.KindWasm {
			c.tier = cmp.Or(c.tier, profile.TierBaseline)
		}
	case tag == "RegExp":
		c.function = plainFunction("RegExp: "+name, profile.KindRegExp)
	case tag == "Callback":
		c.function = plainFunction(cmp.Or(name, profile.NameHost), profile.KindHost)
	default:
		c.function = builtin(name, tag == "Builtin")
		c.stub = tag == "Builtin" && !strings.HasPrefix(name, "Interpreter")
	}
	l.code.Add(start, uint64(size), c)
}

func plainFunction(name string, kind profile.Kind) *function {
	return &function{Function: profile.Function{Name: name, Kind: kind}, category: kind.Category()}
}

// compiledFunction returns the JavaScript or Wasm function that a record names.
func (l *Log) compiledFunction(identity uint64, name string, topLevel bool) *function {
	label, line, column, located := cutPosition(name)
	// A freed function's address goes to another, so the address alone proves nothing.
	if known := l.functions[identity]; known != nil && known.label == label && known.Line == line && known.Column == column {
		return known
	}
	fn := plainFunction(label, profile.KindWasm)
	switch {
	case located:
		fn = plainFunction("", profile.KindJS)
		var url string
		fn.Name, url = splitLabel(label)
		fn.script = l.unnamedScript(url)
	case topLevel:
		fn = plainFunction("", profile.KindJS)
		fn.script = l.unnamedScript(label)
	case isWasmWrapper(label):
		fn = builtin(label, false)
	}
	fn.label, fn.Line, fn.Column, fn.topLevel = label, line, column, topLevel
	fn.Name = repairName(fn.Name)
	l.functions[identity], l.byName[fn.Name] = fn, fn
	return fn
}

func isWasmWrapper(name string) bool {
	return strings.HasPrefix(name, "wasm-to-") || strings.HasPrefix(name, "js-to-wasm") || strings.HasPrefix(name, "jump-table")
}

// cutPosition takes ":line:column" off a name.
func cutPosition(name string) (label string, line, column int32, ok bool) {
	label = name
	var numbers [2]int32
	for i := range numbers {
		colon := strings.LastIndexByte(label, ':')
		number, err := strconv.ParseInt(label[colon+1:], 10, 32)
		if colon < 0 || err != nil {
			return name, 0, 0, false
		}
		label, numbers[i] = label[:colon], int32(max(number, 0))
	}
	return label, numbers[1], numbers[0], true
}

// splitLabel guesses where a name ends and a URL starts; either may hold spaces.
func splitLabel(label string) (name, url string) {
	last := strings.LastIndexByte(label, ' ')
	if last < 0 {
		return label, ""
	}
	for at := 0; ; {
		at += strings.IndexByte(label[at:], ' ')
		word, _, _ := strings.Cut(label[at+1:], " ")
		if at == last || strings.HasPrefix(word, "/") || strings.Contains(word, ":/") || strings.Contains(word, `:\`) {
			return label[:at], label[at+1:]
		}
		at++
	}
}

// library is a mapped binary.
type library struct {
	path string
	// symbol is set if this is only one function of it.
	symbol string
	// frames holds its one frame in each category.
	frames map[profile.Category]profile.FrameID
	epoch  uint32
}

func (l *Log) addLibrary(f *fields) {
	if name, start, end := f.text(l.quoted), f.address(), f.address(); !f.bad && end > start {
		var slide uint64
		if !f.end {
			slide, _ = strconv.ParseUint(string(f.next()), 10, 64) // what is no number is no slide
		}
		// The segments of a binary are logged in order, each from the start of the file.
		l.AddNative(start-l.slides.excess(start, slide), end-start, name, "")
	}
}

// AddNative adds a library or, with a symbol, one function of it.
func (l *Log) AddNative(start, size uint64, path, symbol string) {
	l.onWindows = l.onWindows || strings.HasSuffix(strings.ToLower(path), ".dll")
	l.libraries.Add(start, size, &library{path: path, symbol: symbol})
}

// nativeFrame stands for all of a library's code, since a log has no symbols; or for the symbol that was added.
func (l *Log) nativeFrame(lib *library, category profile.Category) profile.FrameID {
	if lib.epoch != l.epoch {
		lib.frames, lib.epoch = map[profile.Category]profile.FrameID{}, l.epoch
	}
	id, ok := lib.frames[category]
	if !ok {
		b := l.builder
		name := "[" + strings.Trim(path.Base(strings.ReplaceAll(cmp.Or(lib.path, "native"), `\`, "/")), "[]") + "]"
		function := b.Function(profile.Function{Name: cmp.Or(lib.symbol, name), Kind: profile.KindNative, Mapping: b.Mapping(profile.Mapping{Path: lib.path})})
		id = b.Frame(profile.Frame{Function: function, Category: category})
		lib.frames[category] = id
	}
	return id
}

// addressFrame is one instruction of a library. Without it the library as a
// whole would rank as one function, above the ones that are really hot.
func (l *Log) addressFrame(library profile.FrameID, offset uint64) profile.FrameID {
	b := l.builder
	frame := b.Frames[library]
	function := b.Functions[frame.Function]
	function.Name = "0x" + strconv.FormatUint(offset, 16)
	frame.Function = b.Function(function)
	return b.Frame(frame)
}

func (l *Log) functionID(fn *function) profile.FunctionID {
	if fn.epoch != l.epoch {
		row := fn.Function
		if fn.script != nil {
			row.Source = l.sourceID(fn.script)
			row.Name = cmp.Or(row.Name, l.nameOfNameless(fn))
		}
		fn.id, fn.epoch = l.builder.Function(row), l.epoch
	}
	return fn.id
}

func (l *Log) nameOfNameless(fn *function) string {
	switch url := fn.script.url; {
	case !fn.topLevel:
		return profile.NameAnonymous
	case url == "":
		return profile.NameEval
	case l.fileURLsAreModules && strings.HasPrefix(url, "file:"):
		return profile.NameModule
	}
	return profile.NameProgram
}

// place is one offset in one compilation.
type place struct {
	code *code
	// frames are outermost first.
	frames []profile.FrameID
	// callee is the compiled JavaScript that a call here last went to.
	callee *code
}

// anywhere is the offset for code in which the position is unknown.
const anywhere = math.MaxUint32

func (l *Log) placeAt(c *code, offset uint32) *place {
	if c.function.Kind != profile.KindJS {
		offset = anywhere
	}
	if c.epoch != l.epoch {
		c.places, c.epoch = map[uint32]*place{}, l.epoch
	}
	found := c.places[offset]
	if found == nil {
		at := nowhere
		if offset != anywhere {
			at = c.table.at(offset)
		}
		found = &place{code: c, frames: l.expand(c, at, offset)}
		c.places[offset] = found
	}
	return found
}
