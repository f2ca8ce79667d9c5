// Package speedscope reads and writes speedscope's own format.
package speedscope

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// JSONPaths lists the members that only this format has.
func JSONPaths() []string {
	return []string{"shared.frames", "profiles[].samples", "profiles[].events", "profiles[].unit"}
}

// Read reads sampled and evented profiles, each as a thread. A sampled one has
// no times, so its samples are laid end to end.
func Read(r io.Reader) (*profile.Profile, error) {
	b := profile.NewBuilder(profile.Meta{Sampler: "speedscope", ValueTypes: []profile.ValueType{profile.WallTime, profile.SampleCount}})
	f := file{s: jsonscan.New(r), b: b, tree: profile.NewBuilder(profile.Meta{})}
	for key := range f.s.Members() {
		switch string(key) {
		case "name":
			b.Meta.Program = f.s.Text()
		case "shared":
			for key := range f.s.Members() {
				if string(key) == "frames" {
					f.readFrames()
				}
			}
		case "profiles":
			for range f.s.Elements() {
				f.readThread()
			}
		case interchange.ExtensionKey:
			f.own = interchange.ReadExtension(f.s)
		}
	}
	leftover, err := f.s.Finish()
	if err != nil {
		return nil, err
	}
	b.Notes = leftover
	if err := f.build(); err != nil {
		return nil, err
	}
	return b.Profile, b.Validate()
}

type file struct {
	s      *jsonscan.Scanner
	b      *profile.Builder
	frames []profile.FrameID
	// tree holds the stacks by the file's own indexes plus one, since the frames may come last.
	tree    *profile.Builder
	threads []thread
	own     *interchange.Extension
}

type thread struct {
	profile.Thread
	unit    string
	start   float64
	stacks  []profile.StackID
	weights []float64
	// ends holds the times of an evented profile.
	ends   []float64
	counts []int64
}

func (f *file) readFrames() {
	s, scripts := f.s, interchange.NewScripts(f.b)
	for range s.Elements() {
		var function profile.Function
		var url, kind, script string
		for key := range s.Members() {
			switch string(key) {
			case "name":
				function.Name = s.Text()
			case "file":
				url = s.Text()
			case "line":
				function.Line = interchange.Position(s.Int())
			case "col":
				function.Column = interchange.Position(s.Int())
			case "kind":
				kind = s.Text()
			case "script":
				script = s.Text()
			}
		}
		if function.Kind = interchange.Named[profile.Kind](kind); kind == "" && isScript(url) {
			function.Kind = profile.KindJS
		}
		if url == "" && script == "" && function.Kind != profile.KindJS {
			if label, ok := interchange.Label(f.b, function.Name); ok {
				f.frames = append(f.frames, label)
				continue
			}
		}
		function.Name, function.Source = cmp.Or(function.Name, profile.NameAnonymous), scripts.Source(script, profile.Source{URL: url})
		f.frames = append(f.frames, f.b.Frame(profile.Frame{Function: f.b.Function(function), Category: function.Kind.Category()}))
	}
}

func isScript(url string) bool {
	name, _, _ := strings.Cut(url, "?")
	return strings.HasPrefix(url, "node:") || slices.Contains([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}, path.Ext(name))
}

func (f *file) readThread() {
	s := f.s
	var t thread
	for key := range s.Members() {
		switch string(key) {
		case "name":
			t.Name = cmp.Or(t.Name, s.Text())
		case "unit":
			t.unit = s.Text()
		case "startValue":
			t.start = s.Float()
		case "samples":
			t.stacks = f.readStacks()
		case "weights":
			t.weights = slices.Grow(t.weights, len(t.stacks))
			for range s.Elements() {
				t.weights = append(t.weights, s.Float())
			}
		case "events":
			f.readEvents(&t)
		case interchange.ExtensionKey:
			t.readOwn(s)
		}
	}
	f.threads = append(f.threads, t)
}

func (t *thread) readOwn(s *jsonscan.Scanner) {
	for key := range s.Members() {
		switch string(key) {
		case "pid":
			t.PID = int(s.Int())
		case "tid":
			t.TID = int(s.Int())
		case "name":
			t.Name = s.Text()
		case "process":
			t.Process = s.Text()
		case "counts":
			t.counts = s.Column(0)
		}
	}
}

func (f *file) push(parent profile.StackID, frame int64) profile.StackID {
	if frame < 0 || frame >= math.MaxUint32 {
		f.s.Fail("the frame %d is out of range", frame)
	}
	return f.tree.Stack(parent, profile.FrameID(frame+1))
}

// readStacks reuses what each stack shares with the one before it.
func (f *file) readStacks() (stacks []profile.StackID) {
	var frames []int64
	prefixes := []profile.StackID{0}
	for range f.s.Elements() {
		depth := 0
		for batch := range f.s.Numbers(0) {
			for _, frame := range batch {
				if depth == len(frames) || frames[depth] != frame {
					frames, prefixes = append(frames[:depth], frame), append(prefixes[:depth+1], f.push(prefixes[depth], frame))
				}
				depth++
			}
		}
		stacks = append(bulk.Grown(stacks), prefixes[depth])
	}
	return stacks
}

func (f *file) readEvents(t *thread) {
	s := f.s
	var stack profile.StackID
	now := math.Inf(-1)
	for range s.Elements() {
		var opens bool
		var frame int64
		var at float64
		for key := range s.Members() {
			switch string(key) {
			case "type":
				opens = string(s.Bytes()) == "O"
			case "frame":
				frame = s.Int()
			case "at":
				at = s.Float()
			}
		}
		if stack != 0 && at > now {
			t.stacks, t.weights, t.ends = append(t.stacks, stack), append(t.weights, at-now), append(t.ends, at)
		}
		switch top := f.tree.Stacks[stack]; {
		case at < now:
			s.Fail("the events are out of order: %g comes after %g", at, now)
		case opens:
			stack = f.push(stack, frame)
		case stack != 0 && int64(top.Frame)-1 == frame:
			stack = top.Parent
		default:
			s.Fail("an event closes frame %d, which is not the innermost open one", frame)
		}
		now = at
	}
	if stack != 0 {
		s.Fail("frame %d is never closed", f.tree.Stacks[stack].Frame-1)
	}
}

// measure returns what a unit weighs, and how much of that it is.
func measure(unit string) (profile.ValueType, float64) {
	if length, ok := map[string]time.Duration{"nanoseconds": 1, "microseconds": time.Microsecond, "milliseconds": time.Millisecond, "seconds": time.Second}[unit]; ok {
		return profile.WallTime, float64(length)
	}
	if unit == "bytes" {
		return profile.ValueType{Name: "space", Unit: profile.Bytes}, 1
	}
	return profile.ValueType{Name: "weight", Unit: profile.Count}, 1
}

func (f *file) build() error {
	if len(f.threads) == 0 {
		return errors.New("the file has no profiles")
	}
	b := f.b
	stacks := make([]profile.StackID, len(f.tree.Stacks))
	for i, s := range f.tree.Stacks[1:] {
		if int(s.Frame) > len(f.frames) {
			return fmt.Errorf("the frame %d is out of range: there are %d", s.Frame-1, len(f.frames))
		}
		stacks[i+1] = b.DistinctStack(stacks[s.Parent], f.frames[s.Frame-1])
	}
	weighs, _ := measure(f.threads[0].unit)
	b.Meta.ValueTypes[0], b.Meta.Untimed = weighs, weighs != profile.WallTime
	magnifier := 1.0
	if weighs.Unit == profile.Count && slices.ContainsFunc(f.threads, hasFractions) {
		magnifier = 1000
		b.Note("Some weights have fractions, so all were multiplied by 1000.")
	}
	counted := false
	for i := range f.threads {
		t := &f.threads[i]
		if other, scale := measure(t.unit); other != weighs {
			b.Note("Profiles in another unit than the first were left out.")
		} else if err := t.add(b, stacks, scale*magnifier); err != nil {
			return fmt.Errorf("profile %q: %w", t.Name, err)
		}
		counted = counted || t.counts != nil
	}
	if !counted {
		b.Meta.ValueTypes, b.Samples.Values = b.Meta.ValueTypes[:1], b.Samples.Values[:1]
	}
	if b.Meta.Untimed {
		clear(b.Samples.Time)
	}
	if b.Samples.Len() > 0 {
		interchange.Rebase(b.Profile, max(0, f.origin()))
	}
	f.own.Restore(b)
	return nil
}

func hasFractions(t thread) bool {
	return slices.ContainsFunc(t.weights, func(w float64) bool { return w != math.Trunc(w) })
}

func (f *file) origin() time.Duration {
	origin := time.Duration(math.MaxInt64)
	for i, t := range f.b.Samples.Time {
		origin = min(origin, t-time.Duration(f.b.Samples.Values[0][i]))
	}
	return origin
}

func (t *thread) add(b *profile.Builder, stacks []profile.StackID, scale float64) error {
	if len(t.stacks) != len(t.weights) || t.counts != nil && len(t.counts) != len(t.stacks) {
		return fmt.Errorf("%d samples have %d weights", len(t.stacks), len(t.weights))
	}
	id, now := interchange.NewThread(b, t.Thread), t.start*scale
	b.Samples.Grow(len(t.stacks))
	for i, stack := range t.stacks {
		weight, count := t.weights[i]*scale, int64(1)
		if now += max(0, weight); t.ends != nil && i < len(t.ends) {
			now = t.ends[i] * scale
		}
		if max(math.Abs(now), -weight) > 1<<62 {
			return errors.New("the weights are too large")
		}
		if t.counts != nil {
			count = max(0, t.counts[i])
		}
		b.AddSample(profile.Sample{Time: time.Duration(math.Round(now)), Thread: id, Stack: stacks[stack]}, int64(math.Round(weight)), count)
	}
	return nil
}
