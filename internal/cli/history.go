package cli

import (
	"os"
	"time"

	"github.com/jsprof/jsprof/internal/agent/history"
	"github.com/jsprof/jsprof/profile"
)

// narrowHistory leaves out the files of an agent's history that lie outside --from
// and --to, so that a question about five minutes does not read a whole day. If it
// does, it also returns the time that all of them cover.
func (in *input) narrowHistory(paths []string) ([]string, *profile.Meta) {
	if !in.filter.From.IsSet() && !in.filter.To.IsSet() {
		return paths, nil
	}
	starts, ends := make([]time.Time, len(paths)), make([]time.Time, len(paths))
	var first, last time.Time
	for i, path := range paths {
		start, ok := history.StartOf(path)
		info, err := os.Stat(path)
		if !ok || err != nil {
			return paths, nil
		}
		// A copy seems to end later than it does.
		starts[i], ends[i] = start, start.Add(min(info.ModTime().Sub(start), history.FileSpan))
		if i == 0 || start.Before(first) {
			first = start
		}
		if ends[i].After(last) {
			last = ends[i]
		}
	}
	whole := &profile.Meta{Start: first, Duration: last.Sub(first)}
	span := in.filter.Span(whole)
	// Samples are saved a little after they are taken.
	const slack = 30 * time.Second
	var kept []string
	for i, path := range paths {
		if starts[i].Sub(first) <= span.To+slack && ends[i].Sub(first) >= span.From-slack {
			kept = append(kept, path)
		}
	}
	if len(kept) == 0 {
		kept = paths[:1]
	}
	if len(kept) == len(paths) {
		return paths, nil
	}
	return kept, whole
}
