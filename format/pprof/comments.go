package pprof

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// The format has no place for a profile's quality but its comments, which pprof shows.
const (
	crashComment = "The program crashed: "
	lostComment  = "Samples that were lost: "
)

func comments(p *profile.Profile) []string {
	all := slices.Clone(p.Notes)
	if p.Meta.Crash != "" {
		all = append(all, crashComment+p.Meta.Crash)
	}
	if lost := p.Lost(); lost > 0 {
		all = append(all, lostComment+strconv.FormatInt(lost, 10))
	}
	return all
}

func addComment(b *profile.Builder, text string) {
	cause, isCrash := strings.CutPrefix(text, crashComment)
	count, isLost := strings.CutPrefix(text, lostComment)
	switch lost, err := strconv.ParseUint(count, 10, 48); {
	case isCrash:
		b.Meta.Crash = cause
	case isLost && err == nil:
		b.AddMarker(profile.Marker{Kind: profile.MarkerLost, Count: int64(lost)})
	default:
		b.Note(text)
	}
}
