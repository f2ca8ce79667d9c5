package interchange

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Scripts numbers sources so that two scripts with one URL stay apart within a
// scope, such as a process, while equal scripts of different scopes are one.
type Scripts struct {
	b *profile.Builder
	// taken counts the scripts of this scope that look like each row.
	taken map[profile.SourceID]int
	known map[scriptKey]profile.SourceID
}

type scriptKey struct{ id, url string }

// NewScripts returns the first scope.
func NewScripts(b *profile.Builder) *Scripts {
	s := &Scripts{b: b}
	s.NextScope()
	return s
}

// NextScope forgets the ids seen so far.
func (s *Scripts) NextScope() {
	s.taken, s.known = map[profile.SourceID]int{}, map[scriptKey]profile.SourceID{}
}

// Source returns the row of the script that the file calls id, which may be empty.
func (s *Scripts) Source(id string, source profile.Source) profile.SourceID {
	key := scriptKey{id, source.URL}
	row, ok := s.known[key]
	if ok || key == (scriptKey{}) {
		return row
	}
	source.URL = jstext.LocalPath(source.URL)
	row = s.b.Source(source)
	if id != "" {
		s.taken[row]++
		row = s.b.Lookalike(row, s.taken[row]-1)
	}
	s.known[key] = row
	return row
}

// Label returns the frame of a name that stands for no function, if name is one.
func Label(b *profile.Builder, name string) (profile.FrameID, bool) {
	category, ok := labelCategory(name)
	if !ok {
		return 0, false
	}
	return b.Label(name, category), true
}

// IsLabel reports whether [Label] gives f back from its name alone.
func IsLabel(f *profile.Function) bool {
	_, ok := labelCategory(f.Name)
	return ok && f.Source == 0 && f.Kind != profile.KindJS
}

func labelCategory(name string) (profile.Category, bool) {
	switch name {
	case profile.NameIdle:
		return profile.CategoryIdle, true
	case profile.NameGC:
		return profile.CategoryGC, true
	case profile.NameKernel:
		return profile.CategoryKernel, true
	case profile.NameUnknown, profile.NameTruncated, profile.NameProgram:
		return profile.CategoryOther, true
	}
	return profile.CategoryOther, false
}

// Named returns the value of an enumeration that has a name, or its zero value.
func Named[T interface {
	~uint8
	fmt.Stringer
}](name string) T {
	for value := T(1); value.String() != T(0).String(); value++ {
		if value.String() == name {
			return value
		}
	}
	return 0
}

// Position returns a line or column, or 0 for a number that cannot be one.
func Position(n int64) int32 {
	if n < 0 || n > math.MaxInt32 {
		return 0
	}
	return int32(n)
}

// CutPosition splits "url:line:column", in which the numbers may be missing.
func CutPosition(location string) (url string, line, column int32) {
	for range 2 {
		colon := strings.LastIndexByte(location, ':')
		n, err := strconv.ParseUint(location[colon+1:], 10, 32)
		if colon < 0 || err != nil {
			break
		}
		location, line, column = location[:colon], Position(int64(n)), line
	}
	return location, line, column
}

// ReadID reads a process or thread id. Some tools give a name instead, which
// is returned with a number of its own.
func ReadID(s *jsonscan.Scanner) (id int, name string) {
	if s.Peek() != '"' {
		return int(s.Int()), ""
	}
	text := s.Bytes()
	if id, err := strconv.Atoi(string(text)); err == nil {
		return id, ""
	}
	return int(crc32.ChecksumIEEE(text) >> 1), string(text)
}

// IsDate reports whether a clock's reading counts from 1970.
func IsDate(nanoseconds int64) bool {
	const year2001 = 1e18
	return nanoseconds > year2001
}

// SetStart records what a file's clock read at the start: a date if it counts
// from 1970, and otherwise the time since the machine started.
func SetStart(meta *profile.Meta, nanoseconds int64) {
	if IsDate(nanoseconds) {
		meta.Start = time.Unix(0, nanoseconds)
	} else {
		meta.Uptime = max(0, time.Duration(nanoseconds))
	}
}

// Rebase makes times count from origin. What happened before it is moved up to it.
func Rebase(p *profile.Profile, origin time.Duration) {
	times, last := p.Samples.Time, time.Duration(0)
	for i, t := range times {
		times[i], last = max(0, t-origin), max(last, t-origin)
	}
	p.Meta.Duration = last
	for i := range p.Markers {
		m := &p.Markers[i]
		end := max(0, m.Time+m.Duration-origin)
		m.Time = max(0, m.Time-origin)
		m.Duration = max(0, end-m.Time)
		p.Meta.Duration = max(p.Meta.Duration, end)
	}
}

// UsualGap returns the median step between n sorted times, or a millisecond if they do not tell.
func UsualGap(n int, timeOf func(i int) int64) int64 {
	gaps := make([]int64, max(1, n-1))
	for i := 1; i < n; i++ {
		gaps[i-1] = timeOf(i) - timeOf(i-1)
	}
	slices.Sort(gaps)
	return cmp.Or(gaps[len(gaps)/2], int64(time.Millisecond))
}

// NewThread adds a thread whose samples stay apart from those of any other that looks the same.
func NewThread(b *profile.Builder, thread profile.Thread) profile.ThreadID {
	b.Threads = append(b.Threads, thread)
	return profile.ThreadID(len(b.Threads) - 1)
}

// RootName is the node that all stacks of a file share. It is a frame only of the samples that have no other.
const RootName = "(root)"

// Root is the index of the parent of a node that has none.
const Root = -1

// Stacks turns a tree whose nodes come in any order into stacks. parent returns
// a node's parent or [Root], and frame returns 0 for a [RootName].
func Stacks(b *profile.Builder, n int, parent func(int) int, frame func(int) profile.FrameID) ([]profile.StackID, error) {
	const unseen, climbing, done = 0, 1, 2
	stacks, state := make([]profile.StackID, n), make([]uint8, n)
	b.Stacks = bulk.Reserved(b.Stacks, n)
	var path []int
	for start := range n {
		at := start
		for path = path[:0]; at >= 0 && at < n && state[at] == unseen; at = parent(at) {
			path, state[at] = append(path, at), climbing
		}
		var stack profile.StackID
		switch {
		case at < Root || at >= n:
			return nil, fmt.Errorf("a stack's parent, %d, is out of range", at)
		case at != Root && state[at] == climbing:
			return nil, fmt.Errorf("the call tree has a cycle: entry %d is its own ancestor", at)
		case at != Root:
			stack = stacks[at]
		}
		for _, node := range slices.Backward(path) {
			if f := frame(node); f != 0 {
				stack = b.DistinctStack(stack, f)
			}
			stacks[node], state[node] = stack, done
		}
	}
	for node, stack := range stacks {
		if stack == 0 {
			stacks[node] = b.DistinctStack(0, b.Label(RootName, profile.CategoryOther))
		}
	}
	return stacks, nil
}
