package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// scale writes the weights of one report, all in one unit so that they compare at a glance.
type scale struct {
	suffix   string
	per      float64
	decimals int
	// whole is what shares are of.
	whole int64
}

func newScale(t profile.ValueType, whole int64) scale {
	size := math.Abs(float64(whole))
	switch {
	case t.Unit == profile.Bytes && size >= 1e11:
		return scale{suffix: " GB", per: 1e9, decimals: 1, whole: whole}
	case t.Unit == profile.Bytes && size >= 1e8:
		return scale{" MB", 1e6, 1, whole}
	case t.Unit == profile.Bytes && size >= 1e5:
		return scale{" kB", 1e3, 1, whole}
	case t.Unit == profile.Bytes:
		return scale{" B", 1, 0, whole}
	case t.Unit != profile.Nanoseconds:
		return scale{"", 1, 0, whole}
	case size >= 100e9:
		return scale{" s", 1e9, 2, whole}
	case size >= 1e9:
		return scale{" ms", 1e6, 0, whole}
	case size >= 10e6:
		return scale{" ms", 1e6, 1, whole}
	default:
		return scale{" ms", 1e6, 3, whole}
	}
}

// Scale says how the parts of a whole are written: divided by per, with so many decimals and a suffix.
func Scale(t profile.ValueType, whole int64) (per float64, decimals int, suffix string) {
	s := newScale(t, whole)
	return s.per, s.decimals, s.suffix
}

// tableScale takes shares of the rows' sizes, since weights that are changes can cancel out.
func tableScale(t *analysis.Table) scale {
	var size int64
	for i := range t.Rows {
		size += max(t.Rows[i].Self, -t.Rows[i].Self)
	}
	return newScale(t.Type, max(size, t.Weight))
}

func (s scale) amount(weight int64) string {
	return grouped(strconv.FormatFloat(float64(weight)/s.per, 'f', s.decimals, 64)) + s.suffix
}

func (s scale) amountIfAny(weight int64) string {
	if weight == 0 {
		return ""
	}
	return s.amount(weight)
}

func (s scale) share(weight int64) string { return percent(weight, s.whole) }

func percent(part, whole int64) string {
	if whole == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

// grouped puts commas between the thousands of a number.
func grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	sign := len(whole) - len(strings.TrimPrefix(whole, "-"))
	for at := len(whole) - 3; at > sign; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

func count[N int | int64](n N) string { return grouped(strconv.FormatInt(int64(n), 10)) }

func plural[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return count(n) + " " + noun + "es"
	default:
		return count(n) + " " + noun + "s"
	}
}

// duration gives three digits, or whole seconds from 100 s.
func duration(d time.Duration) string {
	if d == 0 {
		return "0 s"
	}
	if d.Abs() >= 100*time.Second {
		return d.Round(time.Second).String()
	}
	value, unit := float64(d), "ns"
	for _, larger := range []string{"µs", "ms", "s"} {
		if math.Abs(value) >= 999.5 {
			value, unit = value/1000, larger
		}
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + " " + unit
}

// Size gives a number of bytes in three digits: "1.25 GB".
func Size(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, larger := range []string{"kB", "MB", "GB", "TB", "PB", "EB"} {
		if math.Abs(value) >= 999.5 {
			value, unit = value/1000, larger
		}
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + " " + unit
}

// WeightPhrase says how much of what: "3.01 s of CPU time", "21,891 calls".
func WeightPhrase(t profile.ValueType, weight int64) string {
	switch {
	case t == profile.CPUTime:
		return duration(time.Duration(weight)) + " of CPU time"
	case t == profile.WallTime:
		return duration(time.Duration(weight)) + " of wall time"
	case t == profile.AwaitTime:
		return duration(time.Duration(weight)) + " of awaiting"
	case t == profile.AllocBytes:
		return Size(weight) + " allocated"
	case t.Unit == profile.Nanoseconds:
		return duration(time.Duration(weight)) + " of " + t.Name
	case t.Unit == profile.Bytes:
		return newScale(t, weight).amount(weight) + " of " + t.Name
	default:
		return count(weight) + " " + unitName(t)
	}
}

// unitName is the unit of a weight in JSON.
func unitName(t profile.ValueType) string {
	switch t.Unit {
	case profile.Nanoseconds:
		return "ms"
	case profile.Count, "":
		return t.Name
	default:
		return t.Unit
	}
}

// inUnit converts a weight to [unitName].
func inUnit(t profile.ValueType, weight int64) float64 {
	if t.Unit == profile.Nanoseconds {
		return milliseconds(time.Duration(weight))
	}
	return float64(weight)
}

func milliseconds(d time.Duration) float64 { return float64(d) / 1e6 }

// path shortens a file's name to the part that tells a reader which it is.
func (s *Style) path(file string) string {
	const folder, longest = "node_modules/", 200
	if at := max(strings.LastIndex(file, folder), strings.LastIndex(file, `node_modules\`)); at >= 0 {
		return file[at+len(folder):]
	}
	if below, ok := strings.CutPrefix(jstext.LocalPath(file), jstext.LocalPath(s.Dir)+"/"); ok && s.Dir != "" {
		return below
	}
	return clip(file, longest)
}

// where gives a place as editors take it, and what tells it from its namesakes.
func (s *Style) where(p *analysis.Place) string {
	text := s.path(p.File)
	switch {
	case p.Kind == profile.KindBuiltin && p.Line == 0:
		text = "built-in"
	case p.Kind == profile.KindHost && p.File == "":
		text = "host"
	case p.Kind == profile.KindNative, p.Kind == profile.KindHost, analysis.IsNamedWork(p):
		text = text[strings.LastIndexAny(text, `/\`)+1:]
	}
	if p.Line > 0 {
		text += ":" + strconv.Itoa(int(p.Line))
		if p.Column > 0 {
			text += ":" + strconv.Itoa(int(p.Column))
		}
	}
	if p.Version > 0 {
		text += fmt.Sprintf(" (script %d)", p.Version)
	}
	if p.Realm > 0 {
		text += fmt.Sprintf(" (realm %d)", p.Realm)
	}
	return strings.TrimSpace(text)
}

// clip cuts a text after a number of characters.
func clip(text string, characters int) string {
	for at := range text {
		if characters--; characters < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// first returns up to n items; all of them if n is 0.
func first[T any](items []T, n int) []T {
	if n > 0 && len(items) > n {
		return items[:n]
	}
	return items
}
