package analysis

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

const filterNoteStart = "Filtered with "

// Noted returns p, which the filter has been applied to, with a note that says so if it can
// drop samples. A profile to be shared does not say what was ignored, which would disclose it.
func (f *Filter) Noted(p *profile.Profile, shared bool) *profile.Profile {
	if !f.Selects() {
		return p
	}
	var words []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, "--"+flag, value)
			}
		}
	}
	add("thread", f.Threads...)
	add("from", f.From.String())
	add("to", f.To.String())
	add("title", f.Title)
	add("label", f.Labels.GetSlice()...)
	add("focus", f.Focus)
	if shared && f.Ignore != "" {
		add("ignore", "…")
	} else {
		add("ignore", f.Ignore)
	}
	out := *p
	out.Notes = append(slices.Clip(p.Notes), filterNoteStart+strings.Join(words, " "))
	return &out
}

// IsFilterNote reports whether a note is one that [Filter.Noted] added.
func IsFilterNote(note string) bool { return strings.HasPrefix(note, filterNoteStart) }
