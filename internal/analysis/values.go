package analysis

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// WithValue returns p with the named value as its weight, or its own for no name, and without the samples of
// other values. A profile of wall time also has "cpu", the samples that were not waiting, and any bytes are "alloc".
func WithValue(p *profile.Profile, name string) (*profile.Profile, error) {
	types := p.Meta.ValueTypes
	if at := valueIndex(types, name); at >= 0 {
		return p.WeighedBy(at), nil
	}
	if waits := attrSetsWith(p, profile.Waiting); name == profile.CPUTime.Name && types[0] == profile.WallTime && slices.Contains(waits, true) {
		for i := range waits {
			waits[i] = !waits[i]
		}
		out := (&selection{span: Span{To: math.MaxInt64}, attrSets: waits}).of(p.WeighedBy(0))
		out.Meta.ValueTypes = slices.Concat([]profile.ValueType{profile.CPUTime}, out.Meta.ValueTypes[1:])
		return out, nil
	}
	var names []string
	for _, t := range types {
		names = append(names, t.Name)
	}
	problem := fmt.Sprintf("this profile has no value %q; %s", name, choices("values", names))
	if command := recordedBy[name]; command != "" {
		problem += "; " + command + " records it"
	}
	return nil, errors.New(problem)
}

var recordedBy = map[string]string{
	profile.WallTime.Name: "jsprof record --wall", profile.AllocBytes.Name: "jsprof record --alloc",
	profile.AwaitTime.Name: "jsprof record --async", profile.Calls.Name: "jsprof trace",
}

func valueIndex(types []profile.ValueType, name string) int {
	const pprofName = "alloc_space"
	at := slices.IndexFunc(types, func(t profile.ValueType) bool { return t.Name == name || name == "" })
	if at < 0 && (name == profile.AllocBytes.Name || name == pprofName) {
		at = slices.IndexFunc(types, func(t profile.ValueType) bool { return t == profile.AllocBytes || t.Name == pprofName })
	}
	if at < 0 && name == profile.AllocBytes.Name {
		at = slices.IndexFunc(types, func(t profile.ValueType) bool { return t.Unit == profile.Bytes })
	}
	return at
}

// Labels are attributes to select samples by. It is a flag value that may be repeated.
type Labels []profile.Attr

func (l *Labels) String() string { return strings.Join(l.GetSlice(), ",") }

// GetSlice returns the labels as they were given.
func (l *Labels) GetSlice() (pairs []string) {
	for _, a := range *l {
		pairs = append(pairs, a.Key+"="+a.Value)
	}
	return pairs
}

// Type names the value in help texts.
func (l *Labels) Type() string { return "KEY=VALUE" }

// Set adds a label.
func (l *Labels) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("give KEY=VALUE, such as state=waiting")
	}
	*l = append(*l, profile.Attr{Key: key, Value: value})
	return nil
}

// narrow takes from the kept attribute sets those that lack a label.
func (l *Labels) narrow(p *profile.Profile, kept []bool) ([]bool, error) {
	for _, label := range *l {
		has := attrSetsWith(p, label)
		if !slices.Contains(has, true) {
			return nil, fmt.Errorf("no sample has the label %s=%s; %s", label.Key, label.Value, choices("labels", labelsLike(p, label.Key)))
		}
		for i := range has {
			has[i] = has[i] && keeps(kept, profile.AttrSetID(i))
		}
		kept = has
	}
	return kept, nil
}

// labelsLike returns the labels with a key or, if there are none, all of them.
func labelsLike(p *profile.Profile, key string) []string {
	var labels []string
	known := attrValues(p, key) != nil
	for _, a := range slices.Concat(p.AttrSets...) {
		if !known || a.Key == key {
			labels = append(labels, a.Key+"="+a.Value)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}
