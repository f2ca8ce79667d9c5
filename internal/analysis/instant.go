package analysis

import (
	"errors"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Instant is a moment of a recording: a duration since its start, one before its end, or a clock time.
// The zero value is unset. It is a flag value.
type Instant struct {
	text    string
	offset  time.Duration
	clock   time.Time
	anyDate bool
}

// At returns the instant that lies offset after the start.
func At(offset time.Duration) Instant { return Instant{text: offset.String(), offset: offset} }

// IsSet reports whether the instant was given.
func (i *Instant) IsSet() bool { return i.text != "" }

func (i *Instant) String() string { return i.text }

// Type names the value in help texts.
func (i *Instant) Type() string { return "time" }

// Set parses "2.5s", "-5m", "14:03:07" or "2026-05-01 14:03", in local time unless a zone follows.
func (i *Instant) Set(text string) error {
	if offset, err := time.ParseDuration(text); err == nil {
		*i = Instant{text: text, offset: offset}
		return nil
	}
	for _, date := range []string{"", "2006-01-02T", "2006-01-02 "} {
		for _, clock := range []string{"15:04:05", "15:04", "15:04:05Z07:00", "15:04Z07:00"} {
			if t, err := time.ParseInLocation(date+clock, text, time.Local); err == nil {
				*i = Instant{text: text, clock: t, anyDate: date == ""}
				return nil
			}
		}
	}
	return errors.New(`give a duration since the start (2.5s), one before the end (-5m) or a clock time (14:03:07, "2026-05-01 14:03")`)
}

// since returns the instant as a time of the profile, or unset if it was not given.
func (i *Instant) since(meta *profile.Meta, unset time.Duration) (time.Duration, error) {
	switch {
	case !i.IsSet():
		return unset, nil
	case meta.Untimed:
		return 0, errors.New("this profile holds sums without times, so --from and --to cannot select from it")
	case i.offset < 0:
		return meta.Duration + i.offset, nil
	case i.clock.IsZero():
		return i.offset, nil
	case meta.Start.IsZero():
		return 0, errors.New("this profile does not say when it started; give --from and --to as durations, such as 2.5s")
	case !i.anyDate:
		return i.clock.Sub(meta.Start), nil
	}
	// A time of day means the one nearest to the recording, which may span midnight.
	c, middle := i.clock, meta.Start.Add(meta.Duration/2).In(i.clock.Location())
	var nearest time.Time
	for day := middle.Day() - 1; day <= middle.Day()+1; day++ {
		t := time.Date(middle.Year(), middle.Month(), day, c.Hour(), c.Minute(), c.Second(), c.Nanosecond(), c.Location())
		if t.Sub(middle).Abs() < nearest.Sub(middle).Abs() {
			nearest = t
		}
	}
	return nearest.Sub(meta.Start), nil
}
