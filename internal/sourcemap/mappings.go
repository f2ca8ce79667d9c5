package sourcemap

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// mappings stay in their encoded form, a fifth of the size of the decoded one.
// A look-up decodes onwards from the nearest checkpoint.
type mappings struct {
	text []byte
	// checkpoints are every stride-th segment. If the text is out of order, they are all segments, sorted.
	checkpoints []cursor
	stride      int
	// ranges holds the segments that map character by character up to the next.
	ranges map[Position]bool
}

const usualStride = 64

type segment struct {
	generated, original Position
	file, name          int32
	fields              uint8
}

// cursor is a segment and where the text goes on after it.
type cursor struct {
	segment
	next int
}

const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// digitValues has one more than each digit's value, and 0 for other bytes.
var digitValues = func() (values [256]uint8) {
	for i := range len(base64Digits) {
		values[base64Digits[i]] = uint8(i + 1)
	}
	return values
}()

var errSegment = errors.New("a segment is malformed or out of range")

// readVLQ returns an unsigned number and the offset after it, or a negative offset.
func readVLQ(text []byte, at int) (value uint64, next int) {
	for shift := uint(0); at < len(text); shift = min(shift+5, 40) {
		digit := uint64(digitValues[text[at]]) - 1
		if digit > 63 {
			break
		}
		at++
		if value |= digit & 31 << shift; digit < 32 {
			if value > math.MaxUint32 {
				break
			}
			return value, at
		}
	}
	return 0, -1
}

// advance steps to the next segment.
func (c *cursor) advance(text []byte) (more bool, err error) {
	at := c.next
	if at < len(text) && text[at] == ',' && at > 0 {
		at++
	} else {
		for ; at < len(text) && text[at] == ';'; at++ {
			c.generated = Position{Line: c.generated.Line + 1}
		}
		if at == len(text) {
			return false, nil
		}
	}
	var deltas [5]int32
	fields := 0
	for ; at < len(text) && text[at] != ',' && text[at] != ';'; fields++ {
		var value uint64
		if value, at = readVLQ(text, at); at < 0 || fields == len(deltas) {
			return false, errSegment
		}
		sign := -int32(value & 1)
		deltas[fields] = int32(value>>1) ^ sign - sign
	}
	c.generated.Column += deltas[0]
	c.file += deltas[1]
	c.original.Line += deltas[2]
	c.original.Column += deltas[3]
	c.name += deltas[4]
	c.fields, c.next = uint8(fields), at
	// A sum past 31 bits wraps round to a negative number too.
	if fields != 1 && fields < 4 || c.generated.Column|c.file|c.original.Line|c.original.Column|c.name < 0 {
		return false, errSegment
	}
	return true, nil
}

func (m *mappings) index(text, ranges []byte, files, names int) error {
	m.text, m.stride = text, usualStride
	var c cursor
	inOrder, count := true, 0
	for previous := (Position{}); ; count++ {
		more, err := c.advance(text)
		if err != nil || more && (c.fields > 1 && int(c.file) >= files || c.fields == 5 && int(c.name) >= names) {
			return fmt.Errorf("in its mappings for line %d, %w", c.generated.Line+1, errSegment)
		}
		if !more {
			break
		}
		if count%usualStride == 0 {
			m.checkpoints = append(m.checkpoints, c)
		}
		inOrder = inOrder && (c.generated.Line != previous.Line || c.generated.Column >= previous.Column)
		previous = c.generated
	}
	if !inOrder {
		const maxUnordered = 16 << 20
		if count > maxUnordered {
			return fmt.Errorf("it has more than %d mappings and they are out of order", maxUnordered)
		}
		m.sort(count)
	}
	return m.readRanges(ranges)
}

// step advances over text that index has checked.
func (m *mappings) step(c *cursor) bool {
	more, _ := c.advance(m.text)
	return more
}

func (m *mappings) sort(count int) {
	m.checkpoints, m.stride = make([]cursor, 0, count), 1
	for c := (cursor{}); m.step(&c); {
		m.checkpoints = append(m.checkpoints, c)
	}
	slices.SortStableFunc(m.checkpoints, func(a, b cursor) int { return a.generated.Compare(b.generated) })
}

// readRanges decodes, for each line, the distances between the segments that are ranges.
func (m *mappings) readRanges(text []byte) error {
	var c cursor
	line := int32(0)
	for at := 0; at < len(text); {
		if text[at] == ';' {
			line, at = line+1, at+1
			continue
		}
		var distance uint64
		distance, at = readVLQ(text, at)
		valid := at >= 0 && distance > 0
		for valid && distance > 0 {
			if valid = m.step(&c) && c.generated.Line <= line; c.generated.Line == line {
				distance--
			}
		}
		if !valid {
			return fmt.Errorf("its rangeMappings for line %d are malformed or out of range", line+1)
		}
		if m.ranges == nil {
			m.ranges = map[Position]bool{}
		}
		m.ranges[c.generated] = true
	}
	return nil
}

// find returns the last segment at or before a position on its line.
func (m *mappings) find(at Position) (segment, bool) {
	i := sort.Search(len(m.checkpoints), func(i int) bool { return m.checkpoints[i].generated.Compare(at) > 0 })
	if i == 0 {
		return segment{}, false
	}
	c := m.checkpoints[i-1]
	found := c.segment
	for n := 1; n < m.stride && m.step(&c) && c.generated.Compare(at) <= 0; n++ {
		found = c.segment
	}
	if m.ranges[found.generated] && at != found.generated {
		if lines := at.Line - found.generated.Line; lines > 0 {
			found.original = Position{Line: found.original.Line + lines, Column: at.Column}
		} else {
			found.original.Column += at.Column - found.generated.Column
		}
		found.generated, found.fields = at, min(found.fields, 4)
	}
	return found, found.generated.Line == at.Line
}

func (m *mappings) runs(count int) (runs [][]Position) {
	// Each run is two strides long, so that the last is never just a few segments.
	const length = 2 * usualStride
	perRun := length / m.stride
	for _, i := range spread(len(m.checkpoints), count) {
		var run []Position
		for _, c := range m.checkpoints[max(i+1-perRun, 0) : i+1] {
			for n, more := 0, true; more && n < m.stride; n, more = n+1, m.step(&c) {
				run = append(run, c.generated)
			}
		}
		runs = append(runs, run)
	}
	return runs
}
