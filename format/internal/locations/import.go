package locations

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/format/internal/wire"
	"github.com/jsprof/jsprof/profile"
)

// Importer turns lists of locations into stacks. Errors go to the decoder.
type Importer struct {
	Tables
	*wire.Decoder
	Builder *profile.Builder

	frames   [][]profile.FrameID // by location, outermost first
	previous []step              // the last stack, outermost first
	// previousList is that stack as a packed list, if it came as one.
	previousList []byte
	scratch      []uint64
	hasScripts   bool
	budget       int
	rows         int
}

type step struct {
	location uint64
	stack    profile.StackID
	// tail is how many bytes this step and its callers take at the end of previousList.
	tail int32
}

// Allow sets what [Importer.Spend] allows for a file of size bytes.
func (im *Importer) Allow(size int) {
	const perByte, allowance = 32, 16 << 20
	im.budget = perByte*size + allowance
}

// MaxRows bounds the rows of all tables of a file together, since a row of two bytes takes many more in memory.
const MaxRows = 10_000_000

// CountRow is called for each row of a table.
func (im *Importer) CountRow() {
	if im.rows++; im.rows > MaxRows {
		im.Fail(fmt.Errorf("its tables have more than %d rows", MaxRows))
	}
}

// Line decodes a message that both formats define alike.
func (im *Importer) Line(message []byte) Line {
	im.CountRow()
	m := im.Ints(message)
	return Line{Function: m[1], Line: m[2], Column: m[3]}
}

// ValueType decodes a message that both formats define alike. It returns the
// model's name for the column, and the factor that converts its values.
func (im *Importer) ValueType(message []byte) (t profile.ValueType, factor int64) {
	m := im.Ints(message)
	return valueType(im.String(m[1]), im.String(m[2]))
}

// Prepare is called once the tables are filled.
func (im *Importer) Prepare() {
	im.frames = make([][]profile.FrameID, len(im.Locations))
	im.hasScripts = slices.ContainsFunc(im.Functions, func(f Function) bool { return isScript(im.String(f.File)) })
}

// Spend counts frames or bytes that a reference expands to. It fails once they are out of
// all proportion to the file, as when each sample names a location of a million lines.
func (im *Importer) Spend(n int) {
	if im.budget -= n; im.budget < 0 {
		im.Fail(errors.New("its references expand to far more than any real profile of its size holds"))
	}
}

// Row returns table[index], or fails and returns the zero row.
func Row[R any](d *wire.Decoder, what string, table []R, index uint64) (row R) {
	if index < uint64(len(table)) {
		return table[index]
	}
	if index != 0 {
		d.Fail(fmt.Errorf("%s %d is out of range: the file has %d", what, index, len(table)))
	}
	return row
}

// String returns a row of Strings.
func (im *Importer) String(index uint64) string { return Row(im.Decoder, "string", im.Strings, index) }

// Stack returns the stack for indexes of locations, innermost first.
func (im *Importer) Stack(locations []uint64) profile.StackID {
	// Neighbours in a file tend to share their outer frames.
	shared := 0
	for shared < min(len(locations), len(im.previous)) && im.previous[shared].location == locations[len(locations)-1-shared] {
		shared++
	}
	im.previous, im.previousList = im.previous[:shared], nil
	return im.extend(locations[:len(locations)-shared])
}

// PackedStack is [Importer.Stack] for a packed list. It does not even decode the shared frames.
func (im *Importer) PackedStack(list []byte) profile.StackID {
	same, shared := commonSuffix(list, im.previousList), len(im.previous)
	// The last byte of a number is below 0x80, so only after such a byte does one start.
	startsNumber := func(tail int) bool { return tail == len(list) || list[len(list)-tail-1] < 0x80 }
	tail := 0
	for ; shared > 0; shared-- {
		if size := int(im.previous[shared-1].tail); same > 0 && size <= same && startsNumber(size) {
			tail = size
			break
		}
	}
	fresh := list[:len(list)-tail]
	im.scratch = im.Varints(im.scratch[:0], fresh)
	im.previous, im.previousList = im.previous[:shared], nil
	stack := im.extend(im.scratch)
	if im.Err != nil {
		return 0
	}
	for at := len(fresh) - 1; at >= 0; at-- {
		if startsNumber(len(list) - at) {
			im.previous[shared].tail = int32(len(list) - at)
			shared++
		}
	}
	im.previousList = list
	return stack
}

func commonSuffix(a, b []byte) (n int) {
	const word = 8
	for limit := min(len(a), len(b)); n < limit; {
		switch {
		case n+word <= limit && [word]byte(a[len(a)-n-word:]) == [word]byte(b[len(b)-n-word:]):
			n += word
		case a[len(a)-n-1] == b[len(b)-n-1]:
			n++
		default:
			return n
		}
	}
	return n
}

// extend adds callees, innermost first, to the previous stack.
func (im *Importer) extend(locations []uint64) (stack profile.StackID) {
	if len(im.previous) > 0 {
		stack = im.previous[len(im.previous)-1].stack
	}
	for _, index := range slices.Backward(locations) {
		frames := Row(im.Decoder, "location", im.frames, index)
		if frames == nil {
			frames = im.describe(Row(im.Decoder, "location", im.Locations, index))
			if index < uint64(len(im.frames)) {
				im.frames[index] = frames
			}
		}
		if im.Spend(len(frames)); im.Err != nil {
			return 0
		}
		for _, frame := range frames {
			stack = im.Builder.Stack(stack, frame)
		}
		im.previous = append(im.previous, step{location: index, stack: stack})
	}
	return stack
}

func (im *Importer) describe(location Location) []profile.FrameID {
	b := im.Builder
	mapping := Row(im.Decoder, "mapping", im.Mappings, location.Mapping)
	binary := profile.Mapping{Path: im.String(mapping.File), BuildID: im.String(mapping.BuildID)}
	kind, isStandIn := kindOfMapping(binary.Path)
	lines := location.Lines
	if len(lines) == 0 {
		lines = make([]Line, 1)
	}
	frames := make([]profile.FrameID, 0, len(lines))
	for _, line := range slices.Backward(lines) {
		row := Row(im.Decoder, "function", im.Functions, line.Function)
		file := im.String(row.File)
		f := profile.Function{Name: im.String(row.Name), Source: b.Source(profile.Source{URL: file}), Line: position(row.Line), Kind: kind}
		frame := profile.Frame{Line: position(line.Line), Column: position(line.Column), Tier: location.Tier}
		switch {
		case isStandIn:
			f.Internal = binary.Path == engineMapping
		case location.Kind != profile.KindUnknown:
			f.Kind = location.Kind
		case isScript(file):
			f.Kind = profile.KindJS
		case im.hasScripts && location.Address == 0 && binary.Path == "":
			f.Kind, f.Name = classifyV8(f.Name, file)
		}
		if f.Kind == profile.KindNative || f.Kind == profile.KindKernel {
			if frame.Address = location.Address - mapping.Bias; !isStandIn {
				f.Mapping = b.Mapping(binary)
			}
		}
		if f.Name == "" {
			f.Name, f.Kind = nameless(f.Kind, frame.Address)
		}
		if !isStandIn && f.Kind == profile.KindJS && f.Line == 0 && f.Name == profile.NameAnonymous {
			// Wrappers of V8's profiler give no start, and put it here. Nothing else tells these functions apart.
			f.Line, f.Column = frame.Line, frame.Column
		}
		if len(frames) > 0 {
			frame.Flags = profile.Inlined
		}
		frame.Function, frame.Category = b.Function(f), cmp.Or(location.Category, categoryOf(f))
		frames = append(frames, b.Frame(frame))
	}
	return frames
}

func position(n uint64) int32 {
	if n > math.MaxInt32 {
		return 0
	}
	return int32(n)
}

// classifyV8 sorts the frames that wrappers of V8's profiler write with no script.
func classifyV8(name, file string) (profile.Kind, string) {
	switch {
	case file != "":
		return profile.KindJS, name
	case name == "Garbage Collection":
		return profile.KindLabel, profile.NameGC
	case strings.HasPrefix(name, "("):
		return profile.KindLabel, name
	case strings.HasPrefix(name, "RegExp: "):
		return profile.KindRegExp, name
	default:
		return profile.KindBuiltin, name
	}
}

func nameless(kind profile.Kind, address uint64) (string, profile.Kind) {
	switch {
	case kind == profile.KindJS:
		return profile.NameAnonymous, kind
	case address != 0:
		return fmt.Sprintf("%#x", address), kind
	default:
		return profile.NameUnknown, profile.KindUnknown
	}
}

func categoryOf(f profile.Function) profile.Category {
	switch f.Name {
	case profile.NameGC:
		return profile.CategoryGC
	case profile.NameIdle:
		return profile.CategoryIdle
	default:
		return f.Kind.Category()
	}
}
