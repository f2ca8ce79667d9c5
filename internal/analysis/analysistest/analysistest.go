// Package analysistest builds profiles from a short notation, for tests.
package analysistest

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Builder adds samples of one millisecond, one after the other.
type Builder struct {
	*profile.Builder
	// Next is the last sample's time, and the next one's thread and attributes.
	Next profile.Sample
	// Texts holds the text of scripts by their URL.
	Texts map[string]string
}

// New starts a profile of CPU time, or of the given types, on one thread of V8.
func New(types ...profile.ValueType) *Builder {
	if types == nil {
		types = []profile.ValueType{profile.CPUTime}
	}
	b := &Builder{Builder: profile.NewBuilder(profile.Meta{Sampler: "perf", Period: time.Millisecond, ValueTypes: types}), Texts: map[string]string{}}
	return b.On(1, "node")
}

// On switches to a thread of process 1.
func (b *Builder) On(tid int, name string) *Builder {
	b.Next.Thread = b.Thread(profile.Thread{PID: 1, TID: tid, Name: name, Engine: profile.V8})
	return b
}

// Run adds n samples of a stack; see [Builder.Parse].
func (b *Builder) Run(n int, stack string) *Builder {
	for id := b.Parse(stack); n > 0; n-- {
		b.add(id, int64(time.Millisecond))
	}
	return b
}

// Add adds one sample with these values.
func (b *Builder) Add(stack string, values ...int64) *Builder {
	b.add(b.Parse(stack), values...)
	return b
}

func (b *Builder) add(stack profile.StackID, values ...int64) {
	b.Next.Time += time.Millisecond
	b.Next.Stack = stack
	b.AddSample(b.Next, values...)
}

// Mark adds a marker at the time of the last sample.
func (b *Builder) Mark(m profile.Marker, stack string) *Builder {
	m.Time, m.Thread, m.Stack = b.Next.Time, b.Next.Thread, b.Parse(stack)
	b.AddMarker(m)
	return b
}

// Parse returns the stack that is written as "main;parse@lib.js:3:14 line=5 optimized inlined":
// frames from the root, each a name, where its function starts, and words for the rest.
// A frame is JavaScript unless a word gives its kind or its name is that of a label.
func (b *Builder) Parse(stack string) (id profile.StackID) {
	for text := range strings.SplitSeq(stack, ";") {
		if text != "" {
			id = b.Stack(id, b.frame(text))
		}
	}
	return id
}

var notation = regexp.MustCompile(`^(\(.*?\)|[^@ ]+)(?:@(\S*?)(?::(\d+))?(?::(\d+))?)?(?: (.*))?$`)

func number(text string) int32 {
	n, _ := strconv.ParseInt(text, 10, 32) // a missing number is 0
	return int32(n)
}

func (b *Builder) frame(text string) profile.FrameID {
	parts := notation.FindStringSubmatch(text)
	name, file := parts[1], parts[2]
	if name == text && strings.HasPrefix(name, "(") {
		return b.Label(name, profile.CategoryOther)
	}
	function := profile.Function{Name: name, Line: number(parts[3]), Column: number(parts[4]), Kind: profile.KindJS}
	if file != "" {
		function.Source = b.Source(profile.Source{URL: file, Text: b.Texts[file]})
	}
	var frame profile.Frame
	for word := range strings.FieldsSeq(parts[5]) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "line":
			frame.Line = number(value)
		case "column":
			frame.Column = number(value)
		case "bytecode":
			frame.Bytecode, frame.Flags = uint32(number(value)), frame.Flags|profile.HasBytecode
		case "realm":
			frame.Realm = uint32(number(value))
		case "category":
			frame.Category = named(value, profile.CategoryKernel)
		case "kind":
			function.Kind = named(value, profile.KindKernel)
		case "internal":
			function.Kind, function.Internal = profile.KindBuiltin, true
		case "inlined":
			frame.Flags |= profile.Inlined
		case "estimated":
			frame.Flags |= profile.Estimated
		case "awaiting":
			frame.Flags |= profile.Awaiting
		case "osr":
			frame.Flags |= profile.OSR
		default:
			frame.Tier = named(word, profile.TierOptimized)
		}
	}
	if frame.Category == profile.CategoryOther {
		frame.Category = function.Kind.Category()
	}
	frame.Function = b.Function(function)
	return b.Frame(frame)
}

func named[T interface {
	~uint8
	String() string
}](name string, last T) T {
	for value := T(0); value <= last; value++ {
		if value.String() == name {
			return value
		}
	}
	panic("unknown word " + name)
}
