// Package collapsed reads and writes collapsed (folded) stacks, the input of
// flame-graph tools: one "root;caller;leaf count" on each line.
package collapsed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/jsprof/jsprof/format/internal/lines"
	"github.com/jsprof/jsprof/profile"
)

// MaxDepth is the most frames that a stack may have.
const MaxDepth = 2_000_000

// Detect reports whether most lines at the start of a file are collapsed stacks.
func Detect(head []byte) bool {
	head = bytes.TrimSpace(head)
	if bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head, []byte(`":`)) || bytes.IndexByte(head, 0) >= 0 {
		return false
	}
	balance, stacks := 0, 0
	for line := range lines.Of(head) {
		line = bytes.TrimSpace(line)
		if isComment(line) {
			continue
		}
		// The end of a very deep stack lies beyond the head.
		const manyFrames = 100
		if _, _, ok := split(line); ok || bytes.Count(line, []byte(";")) > manyFrames && !bytes.Contains(line, []byte(");")) {
			balance++
			stacks++
		} else {
			balance--
		}
	}
	return stacks > 0 && balance >= 0
}

// isComment needs the space, because "#name" is a private method.
func isComment(line []byte) bool {
	return len(line) == 0 || string(line) == "#" || bytes.HasPrefix(line, []byte("# ")) || bytes.HasPrefix(line, []byte("//"))
}

// split cuts at the last blank, since names hold spaces.
func split(line []byte) (stack []byte, count float64, ok bool) {
	i := len(line)
	for i > 0 && line[i-1] != ' ' && line[i-1] != '\t' {
		i--
	}
	if i == 0 || line[len(line)-1]-'0' > 9 {
		return nil, 0, false
	}
	count, err := strconv.ParseFloat(string(line[i:]), 64)
	return bytes.TrimRight(line[:i], " \t"), count, err == nil
}

// Read reads collapsed stacks. Names are kept as they are written, suffixes such as "_[k]" included.
func Read(r io.Reader) (*profile.Profile, error) {
	b := profile.NewBuilder(profile.Meta{Sampler: "collapsed", Untimed: true, ValueTypes: []profile.ValueType{profile.SampleCount}})
	stacks := stackParser{builder: b, frames: map[string]profile.FrameID{}}
	var counts []float64 // by stack
	var skipped lines.Skipped
	err := lines.Each(r, func(line []byte) error {
		if line = bytes.TrimSpace(line); isComment(line) {
			return nil
		}
		if names, count, ok := split(line); ok {
			// Each frame takes memory, though it may be a single byte here.
			if bytes.Count(names, []byte(";")) > MaxDepth {
				return fmt.Errorf("its stack has more than %d frames", MaxDepth)
			}
			stack := stacks.parse(names)
			counts = append(counts, make([]float64, len(b.Stacks)-len(counts))...)
			counts[stack] += count
		} else {
			skipped.Add(line)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(counts) == 0 {
		return nil, errors.New("no line is a stack followed by a count")
	}
	b.Notes = skipped.Notes("a stack and a count")
	if err := addSamples(b, counts); err != nil {
		return nil, err
	}
	return b.Profile, b.Validate()
}

// addSamples stores the count of each stack, scaled to whole numbers if any has a fraction.
func addSamples(b *profile.Builder, counts []float64) error {
	const maxScale, maxTotal = 1e6, 1 << 62
	scale, total := 1.0, 0.0
	for _, count := range counts {
		for scale < maxScale && math.Abs(count*scale-math.Round(count*scale)) > 1/maxScale/2 {
			scale *= 10
		}
		total += math.Abs(count)
	}
	if !(total*scale <= maxTotal) {
		return fmt.Errorf("the counts add up to %g, which is too large", total)
	}
	if scale > 1 {
		b.Meta.ValueTypes[0].Name = "weight"
		b.Note(fmt.Sprintf("Some counts have fractions, so all were multiplied by %.0f.", scale))
	}
	for stack, count := range counts {
		if count != 0 {
			b.AddSample(profile.Sample{Stack: profile.StackID(stack)}, int64(math.Round(count*scale)))
		}
	}
	return nil
}

// stackParser reuses the frames that a line shares with the one before it,
// which in a sorted file are nearly all.
type stackParser struct {
	builder  *profile.Builder
	frames   map[string]profile.FrameID
	previous []byte
	prefixes []prefix
}

// prefix is the stack that the previous line names before offset end.
type prefix struct {
	end   int
	stack profile.StackID
}

func (s *stackParser) parse(names []byte) profile.StackID {
	var at prefix
	shared := 0
	for _, p := range s.prefixes {
		if p.end > len(names) || !bytes.Equal(names[at.end:p.end], s.previous[at.end:p.end]) {
			break
		}
		at = p
		shared++
	}
	s.prefixes = s.prefixes[:shared]
	s.previous = append(s.previous[:at.end], names[at.end:]...)
	for at.end < len(names) {
		length := bytes.IndexByte(names[at.end:], ';')
		if length < 0 {
			return s.builder.Stack(at.stack, s.frame(names[at.end:]))
		}
		at = prefix{at.end + length + 1, s.builder.Stack(at.stack, s.frame(names[at.end:at.end+length]))}
		s.prefixes = append(s.prefixes, at)
	}
	return at.stack
}

func (s *stackParser) frame(text []byte) profile.FrameID {
	if id, ok := s.frames[string(text)]; ok {
		return id
	}
	name := string(text)
	var id profile.FrameID
	switch name {
	case "":
		id = s.builder.Label(profile.NameUnknown, profile.CategoryOther)
	case profile.NameUnknown, profile.NameTruncated:
		id = s.builder.Label(name, profile.CategoryOther)
	case profile.NameKernel:
		id = s.builder.Label(name, profile.CategoryKernel)
	case profile.NameIdle:
		id = s.builder.Label(name, profile.CategoryIdle)
	case profile.NameGC:
		id = s.builder.Label(name, profile.CategoryGC)
	default:
		id = s.builder.Frame(profile.Frame{Function: s.builder.Function(profile.Function{Name: name})})
	}
	s.frames[name] = id
	return id
}
