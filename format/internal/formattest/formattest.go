// Package formattest describes profiles as text, for the tests of formats.
package formattest

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/profile"
)

// Reader is the Read function of a format.
type Reader func(io.Reader) (*profile.Profile, error)

// Must reads text, and fails the test if it cannot.
func (read Reader) Must(t *testing.T, text string) *profile.Profile {
	t.Helper()
	p, err := read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Refuses checks that each text gives an error that holds the words that it is filed under.
func (read Reader) Refuses(t *testing.T, texts map[string]string) {
	t.Helper()
	for cause, text := range texts {
		if _, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want one with %q", err, cause)
		}
	}
}

// Describer gives a frame's text.
type Describer func(*profile.Profile, *profile.Frame) string

// Name describes a frame by its function's name.
func Name(p *profile.Profile, f *profile.Frame) string { return p.Functions[f.Function].Name }

// Function describes a frame as "name kind file:line:column".
func Function(p *profile.Profile, f *profile.Frame) string {
	fn := &p.Functions[f.Function]
	text := fn.Name + " " + fn.Kind.String()
	if p.File(fn) != "" || fn.Line != 0 {
		text += fmt.Sprintf(" %s:%d:%d", p.File(fn), fn.Line, fn.Column)
	}
	return text
}

// Frame is [Function] followed by the frame's category, and its position, tier, realm and flags if it has them.
func Frame(p *profile.Profile, f *profile.Frame) string {
	text := Function(p, f) + " " + f.Category.String()
	if f.Line != 0 {
		text += fmt.Sprintf(" at %d:%d", f.Line, f.Column)
	}
	if f.Tier != profile.TierNone {
		text += " " + f.Tier.String()
	}
	if f.Realm != 0 {
		text += fmt.Sprint(" realm ", f.Realm)
	}
	if f.Flags&profile.Inlined != 0 {
		text += " inlined"
	}
	return text
}

// Stack describes a stack from its root, with semicolons between frames.
func Stack(p *profile.Profile, stack profile.StackID, describe Describer) string {
	var texts []string
	for _, frame := range slices.Backward(p.AppendFrames(nil, stack)) {
		texts = append(texts, describe(p, &p.Frames[frame]))
	}
	return strings.Join(texts, ";")
}

// Weights adds up the first value by the description of each stack.
func Weights(p *profile.Profile, describe Describer) map[string]int64 {
	byStack, weights := map[profile.StackID]int64{}, map[string]int64{}
	for i, stack := range p.Samples.Stack {
		byStack[stack] += p.Samples.Values[0][i]
	}
	for stack, weight := range byStack {
		weights[Stack(p, stack, describe)] += weight
	}
	return weights
}

// Timeline describes each sample as "time weight stack".
func Timeline(p *profile.Profile) (samples []string) {
	for i, stack := range p.Samples.Stack {
		samples = append(samples, fmt.Sprint(p.Samples.Time[i], " ", p.Samples.Values[0][i], " ", Stack(p, stack, Name)))
	}
	return samples
}

// Markers describes each marker as "kind name|detail time+duration stack".
func Markers(p *profile.Profile, describe Describer) (markers []string) {
	for _, m := range p.Markers {
		markers = append(markers, strings.TrimSpace(fmt.Sprintf("%s %s|%s %v+%v %s", m.Kind, m.Name, m.Detail, m.Time, m.Duration, Stack(p, m.Stack, describe))))
	}
	return markers
}

// Equal fails the test unless got is want.
func Equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// ReadFile is [Reader.Must] for a file.
func ReadFile(t *testing.T, read Reader, path string) *profile.Profile {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return read.Must(t, string(text))
}
