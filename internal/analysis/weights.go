// Package analysis filters profiles and adds up their weights. Everything here
// takes a valid profile, leaves it unchanged, and runs in time linear in its size.
package analysis

import (
	"fmt"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Quality counts the samples that do not tell the whole truth.
type Quality struct {
	Lost       int64 `json:"lost"`
	Truncated  int64 `json:"truncated"`
	Unresolved int64 `json:"unresolved"`
}

// Totals describe a profile as a whole.
type Totals struct {
	// Type is what the weights measure.
	Type    profile.ValueType
	Samples int64
	Weight  int64
	// Waiting is the part of Weight in which threads were off the CPU.
	Waiting int64
	// Traced is set for exact traces, which count Calls.
	Traced  bool
	Calls   int64
	Quality Quality
}

// Weights holds the sums for each stack of a profile, from which all tables are made.
type Weights struct {
	Totals
	Profile *profile.Profile
	// Self and Total are indexed by stack. Total includes the stacks that it calls.
	Self, Total []int64

	samples []int64
	calls   []int64 // nil unless Traced
	waiting []int64 // nil unless a sample can be waiting
	// The stacks that a sample reaches, as a tree below stack 0.
	firstChild, nextSibling []profile.StackID
}

// Weigh adds up the first value of every sample.
func Weigh(p *profile.Profile) *Weights {
	w := &Weights{Profile: p, Totals: Totals{Type: p.Meta.ValueTypes[0]}}
	samples := Beside(p.Samples.Len(), func() stackSums { return sumByStack(p, p.Column(profile.SampleCount)) })
	self := sumByStack(p, p.Samples.Values[0])
	w.Self, w.Weight, w.samples, w.Samples = self.each, self.all, samples().each, samples().all
	if w.Traced = slices.Contains(p.Meta.ValueTypes, profile.Calls); w.Traced {
		calls := sumByStack(p, p.Column(profile.Calls))
		w.calls, w.Calls = calls.each, calls.all
	}
	if waits := attrSetsWith(p, profile.Waiting); slices.Contains(waits, true) {
		w.waiting = make([]int64, len(p.Stacks))
		for i, attrs := range p.Samples.Attrs {
			if waits[attrs] {
				w.waiting[p.Samples.Stack[i]] += p.Samples.Values[0][i]
				w.Waiting += p.Samples.Values[0][i]
			}
		}
	}
	w.linkTree()
	w.Quality = w.quality()
	return w
}

type stackSums struct {
	each []int64
	all  int64
}

// sumByStack counts one for each sample if values is nil.
func sumByStack(p *profile.Profile, values []int64) stackSums {
	sums, all := make([]int64, len(p.Stacks)), int64(0)
	for i, stack := range p.Samples.Stack {
		value := valueOr(values, i, 1)
		sums[stack] += value
		all += value
	}
	return stackSums{each: sums, all: all}
}

func valueOr[I int | profile.StackID](column []int64, i I, absent int64) int64 {
	if column == nil {
		return absent
	}
	return column[i]
}

func attrSetsWith(p *profile.Profile, attr profile.Attr) []bool {
	has := make([]bool, len(p.AttrSets))
	for i, set := range p.AttrSets {
		has[i] = slices.Contains(set, attr)
	}
	return has
}

// attrValues returns each attribute set's value for a key, or nil if none has one.
func attrValues(p *profile.Profile, key string) []string {
	var values []string
	for i, set := range p.AttrSets {
		if at := slices.IndexFunc(set, func(a profile.Attr) bool { return a.Key == key }); at >= 0 {
			if values == nil {
				values = make([]string, len(p.AttrSets))
			}
			values[i] = set[at].Value
		}
	}
	return values
}

func (w *Weights) linkTree() {
	stacks := w.Profile.Stacks
	w.Total = slices.Clone(w.Self)
	w.firstChild = make([]profile.StackID, len(stacks))
	w.nextSibling = make([]profile.StackID, len(stacks))
	for s := profile.StackID(len(stacks) - 1); s > 0; s-- {
		if w.sampled(s) || w.firstChild[s] != 0 {
			parent := stacks[s].Parent
			w.Total[parent] += w.Total[s]
			w.nextSibling[s], w.firstChild[parent] = w.firstChild[parent], s
		}
	}
}

func (w *Weights) sampled(s profile.StackID) bool {
	return w.samples[s] != 0 || w.Self[s] != 0 || valueOr(w.calls, s, 0) != 0
}

// Walk visits every stack that a sample reaches, depth first. It calls enter
// before the stacks that it calls, and leave after them.
func (w *Weights) Walk(enter, leave func(profile.StackID)) {
	for s := w.firstChild[0]; s != 0; {
		enter(s)
		if child := w.firstChild[s]; child != 0 {
			s = child
			continue
		}
		for ; s != 0; s = w.Profile.Stacks[s].Parent {
			leave(s)
			if sibling := w.nextSibling[s]; sibling != 0 {
				s = sibling
				break
			}
		}
	}
}

func (w *Weights) quality() Quality {
	p := w.Profile
	count := func(name string) (n int64) {
		for s, has := range stacksWith(p, named(p, name)) {
			if has {
				n += w.samples[s]
			}
		}
		return n
	}
	q := Quality{Truncated: count(profile.NameTruncated), Unresolved: count(profile.NameUnknown)}
	// Only samples of time get lost without being made up for.
	if w.Type != profile.AllocBytes {
		q.Lost = p.Lost()
	}
	return q
}

// Warnings tell a reader of a crash, and of lost samples from one in a hundred.
func (t *Totals) Warnings(meta *profile.Meta) (warnings []string) {
	if note := meta.CrashNote(); note != "" {
		warnings = append(warnings, note)
	}
	if lost := t.Quality.Lost; lost > 0 && lost >= (t.Samples+lost)/100 {
		warnings = append(warnings, fmt.Sprintf("%.0f%% of the samples were lost, so weights may be too small; a lower --rate loses fewer.", 100*float64(lost)/float64(t.Samples+lost)))
	}
	return warnings
}

// Add adds the totals of another part of one recording.
func (t *Totals) Add(part Totals) {
	t.Type, t.Traced = part.Type, part.Traced
	t.Samples += part.Samples
	t.Weight += part.Weight
	t.Waiting += part.Waiting
	t.Calls += part.Calls
	t.Quality.Lost += part.Quality.Lost
	t.Quality.Truncated += part.Quality.Truncated
	t.Quality.Unresolved += part.Quality.Unresolved
}
