package report

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const shopText = `function total(cart) {
  let sum = 0;
  for (const item of cart) sum += price(item);
  return sum;
}
function price(item) {
	if (!/^\d+$/.test(item.id)) return 0;
	return item.cost * item.count;
}
`

// shop has a little of everything that a report can show. slower is added to price.
func shop(slower int) *profile.Profile {
	const total, price = "(program)@/app/shop.js:1:1 line=10;total@/app/shop.js:1:15 line=3 ", ";price@/app/shop.js:6:15 "
	b := analysistest.New()
	b.Meta.Program, b.Texts["/app/shop.js"] = "node shop.js", shopText
	b.Run(150, total+"interpreter"+price+"line=8 bytecode=12 interpreter").
		Run(900+slower, total+"optimized osr"+price+"line=8 bytecode=12 optimized inlined osr").
		Mark(profile.Marker{Kind: profile.MarkerDeopt, Name: "wrong map", Detail: "eager"}, "total@/app/shop.js:1:15 optimized"+price+"line=8 column=14 optimized inlined").
		Run(200, total+"baseline"+price+"line=8 bytecode=12 baseline;LoadIC internal category=ic-megamorphic").
		Run(100, total+"baseline"+price+`line=7 bytecode=3 baseline;test kind=builtin;RegExp:^\d+$ kind=regexp`).
		Run(80, total+"baseline;Scavenge kind=native category=gc").
		Mark(profile.Marker{Kind: profile.MarkerGC, Duration: 8 * time.Millisecond}, "").
		Mark(profile.Marker{Kind: profile.MarkerStall, Duration: 120 * time.Millisecond}, total+price+"line=7").
		Mark(profile.Marker{Kind: profile.MarkerOptDisabled, Name: "Function is too big to be optimized"}, "table@/app/node_modules/tax/rates.js:4:15").
		Run(500, total+"baseline;table@/app/node_modules/tax/rates.js:4:15 line=90 baseline").
		Run(2, "(unknown)").On(2, "V8Worker").Run(68, "Job kind=native category=compile")
	return b.Profile
}

func trace() *profile.Profile {
	b := analysistest.New(profile.WallTime, profile.Calls).Add("main@/app/a.js:1:14", 2e6, 1)
	b.Next.Attrs = b.AttrSet(profile.Attr{Key: profile.AttrTitle, Value: "fib"})
	return b.Add("main@/app/a.js:1:14;fib@/app/a.js:4:13", 9e6, 21891).Add("main@/app/a.js:1:14;tiny@/app/a.js:9:14", 0, 7).Profile
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func reportOn(t *testing.T, p *profile.Profile, opts Options) string {
	t.Helper()
	p, err := opts.Filter.Apply(p)
	if err != nil {
		t.Fatal(err)
	}
	return render(t, func(w io.Writer) error { return Write(w, p, opts) })
}

func diffOf(t *testing.T, before, after *profile.Profile, style Style) string {
	t.Helper()
	d, err := analysis.Compare(analysis.Fold(before), analysis.Fold(after))
	if err != nil {
		t.Fatal(err)
	}
	return render(t, func(w io.Writer) error { return WriteDiff(w, d, 0, style) })
}

func deoptsOf(t *testing.T, p *profile.Profile, style Style) string {
	t.Helper()
	return render(t, func(w io.Writer) error { return WriteDeopts(w, p, 0, style) })
}

// everything returns each kind of report on a profile.
func everything(t *testing.T, p, later *profile.Profile, focus string, style Style) string {
	var parts []string
	for _, by := range analysis.Groupings {
		parts = append(parts, reportOn(t, p, Options{Style: style, By: analysis.By(by), Top: 6}))
	}
	parts = append(parts, reportOn(t, p, Options{Style: style, Top: 6, Tree: true}), reportOn(t, p, Options{Style: style, Top: 2, ByTotal: true}),
		reportOn(t, p, Options{Style: style, Top: 3, Filter: analysis.Filter{Frames: analysis.OwnFrames}}))
	if style.Format == Markdown {
		parts = append(parts, reportOn(t, p, Options{Style: style, Summary: true}))
	}
	parts = append(parts, reportOn(t, p, Options{Style: style, Top: 2, Filter: analysis.Filter{Focus: focus}}),
		deoptsOf(t, p, style), diffOf(t, p, later, style))
	return strings.Join(parts, "\n====\n")
}

func TestGolden(t *testing.T) {
	dir := filepath.FromSlash("/app")
	for name, got := range map[string]string{
		"shop.txt":    everything(t, shop(0), shop(600), "price", Style{Dir: dir}),
		"shop.md":     reportOn(t, shop(0), Options{Style: Style{Format: Markdown}, Top: 3}) + deoptsOf(t, shop(0), Style{Format: Markdown}) + diffOf(t, shop(0), shop(600), Style{Format: Markdown}),
		"summary.md":  reportOn(t, shop(0), Options{Style: Style{Format: Markdown}, Summary: true, Arguments: []string{"a shop.jsprof"}}),
		"report.json": reportOn(t, shop(0), Options{Style: Style{Format: JSON}, Top: 2, Filter: analysis.Filter{Focus: "price"}}),
		"code.json":   reportOn(t, shop(0), Options{Style: Style{Format: JSON}, Top: 1, By: analysis.ByBytecode, Filter: analysis.Filter{To: analysis.At(time.Second)}}),
		"deopts.json": deoptsOf(t, shop(0), Style{Format: JSON}),
		"trace.txt":   reportOn(t, trace(), Options{Style: Style{Dir: dir}}),
		"trace.json":  reportOn(t, trace(), Options{Style: Style{Format: JSON}, Filter: analysis.Filter{Title: "fib"}}),
	} {
		path := filepath.Join("testdata", name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got); go test -update rewrites it:\n%s", name, diff)
		}
	}
}

func TestEveryLineFitsTheTerminal(t *testing.T) {
	p := shop(0)
	p.Functions[2].Name = strings.Repeat("長い名前", 30)
	for _, width := range []int{40, 60, 80, 120} {
		for line := range strings.Lines(everything(t, p, shop(600), "price", Style{Width: width, Color: true})) {
			if ansi.StringWidth(line) > width {
				t.Errorf("wider than %d: %s", width, line)
			}
		}
	}
}

func TestTheProgramsTextStaysText(t *testing.T) {
	const hostile = "\x1b]0;x\a\u009b2J\u202e\xff|`<img src=x>[a](b)\n# @someone"
	p := shop(0)
	p.Meta.Program, p.Meta.Sampler, p.Notes = hostile, hostile, []string{hostile}
	for i := range p.Functions[1:] {
		p.Functions[i+1].Name += hostile
	}
	for i := range p.Sources[1:] {
		p.Sources[i+1] = profile.Source{URL: hostile, Text: strings.Repeat(hostile+"\n", 9)}
	}
	for i := range p.Markers {
		p.Markers[i].Name, p.Markers[i].Detail = hostile, hostile
	}
	p.Threads[1].Name = hostile
	for format, forbidden := range map[Format][]string{Text: nil, JSON: nil, Markdown: {"<img", "](", "@someone", "`"}} {
		out := everything(t, p, shop(0), "price", Style{Format: format})
		if format == Markdown {
			out = regexp.MustCompile("\\\\.|`[^`|\n]*`").ReplaceAllString(out, "") // escapes and code spans
		}
		for _, text := range append(forbidden, "\x1b", "\a", "\u009b", "\u202e", "\xff", "\n# ") {
			if strings.Contains(out, text) {
				t.Errorf("format %d lets %q through", format, text)
			}
		}
	}
	var decoded struct{ Notes []string }
	if err := json.Unmarshal([]byte(reportOn(t, p, Options{Style: Style{Format: JSON}})), &decoded); err != nil || decoded.Notes[0] != strings.ToValidUTF8(hostile, "\uFFFD") {
		t.Errorf("JSON gives %q, %v", decoded.Notes, err)
	}
}

func TestAnEmptyProfileHasRowsToLoopOver(t *testing.T) {
	p := analysistest.New().Profile
	for part := range strings.SplitSeq(everything(t, p, p, "f", Style{Format: JSON}), "====") {
		if !strings.Contains(part, `"rows": []`) {
			t.Errorf("no empty rows in %s", part)
		}
	}
	if out := everything(t, p, p, "f", Style{}); !strings.Contains(out, "has no samples") || strings.Contains(out, "NaN") {
		t.Error(out)
	}
}

func TestRateReachedIsGivenOnlyWhenItFallsShort(t *testing.T) {
	slow := analysistest.New().Add("f", 10e6).Add("f", 10e6)
	if out := reportOn(t, slow.Profile, Options{}); !strings.Contains(out, "reached 100 Hz of the 1000 Hz") {
		t.Error(out)
	}
	held := analysistest.New().Run(5, "f").Add("(kernel)", 50e6)
	if out := reportOn(t, held.Profile, Options{}); strings.Contains(out, "Hz") {
		t.Error(out)
	}
}

func TestNoDeoptsIsToldFromNoneRecorded(t *testing.T) {
	for _, c := range []struct{ sampler, note, want string }{
		{"perf", "", "No optimized code was thrown away"},
		{"perf", "Deoptimizations were not recorded: no breakpoint.", "not recorded in this profile"},
		{"cpuprofile", "", "not recorded in this profile"},
	} {
		b := analysistest.New().Run(1, "f")
		b.Meta.Sampler = c.sampler
		b.Note(c.note)
		if out := deoptsOf(t, b.Profile, Style{}); !strings.Contains(out, c.want) || !strings.Contains(out, c.note) {
			t.Errorf("%+v: %s", c, out)
		}
	}
}

func TestASummaryFitsWhateverItsNames(t *testing.T) {
	long := strings.Repeat("<長@", 500)
	b := analysistest.New()
	for i := range 20 {
		file := fmt.Sprintf("/app/%d.js", i)
		b.Texts[file] = long
		b.Run(10, fmt.Sprintf("outer@%s:1:2;inner@%s:1:3 line=1", file, file)).Note(fmt.Sprint(i, long))
	}
	for i := range b.Functions[1:] {
		b.Functions[i+1].Name += long
	}
	b.Meta.Program = long
	if out := reportOn(t, b.Profile, Options{Style: Style{Format: Markdown}, Summary: true}); len(out) > 6000 || !strings.Contains(out, "1. **5.0%**") {
		t.Errorf("%d bytes:\n%s", len(out), out)
	}
}

func TestTopBoundsEveryListInJSON(t *testing.T) {
	var longest func(any) int
	longest = func(value any) (n int) {
		switch value := value.(type) {
		case []any:
			n = len(value)
			for _, item := range value {
				n = max(n, longest(item))
			}
		case map[string]any:
			for _, item := range value {
				n = max(n, longest(item))
			}
		}
		return n
	}
	for _, by := range analysis.Groupings {
		var decoded any
		out := reportOn(t, shop(0), Options{Style: Style{Format: JSON}, By: analysis.By(by), Top: 1, Filter: analysis.Filter{Focus: "total"}})
		if err := json.Unmarshal([]byte(out), &decoded); err != nil || longest(decoded) != 1 {
			t.Errorf("by %s: %v:\n%s", by, err, out)
		}
	}
}

func TestACrashAndLostSamplesAreTold(t *testing.T) {
	p := shop(0)
	p.Meta.Crash, p.Markers = "SIGSEGV", append(p.Markers, profile.Marker{Kind: profile.MarkerLost, Count: 500})
	for _, format := range []Format{Text, Markdown, JSON} {
		style := Style{Format: format}
		for _, out := range []string{reportOn(t, p, Options{Style: style, Summary: format == Markdown}), diffOf(t, shop(0), p, style)} {
			if !strings.Contains(out, "crashed (SIGSEGV)") || !strings.Contains(out, "20% of the samples were lost") {
				t.Error(out)
			}
		}
	}
}

func TestOneHotFunctionIsNeverCalledNoise(t *testing.T) {
	out := diffOf(t, analysistest.New().Run(2000, "hot").Profile, analysistest.New().Run(2240, "hot").Profile, Style{})
	if !strings.Contains(out, "Undecided: +12.0% of the total is in hot") || !strings.Contains(out, "--runs") || strings.Contains(out, "noise") {
		t.Error(out)
	}
}

func TestDumpFoldsIdleHelpers(t *testing.T) {
	b := analysistest.New(profile.WallTime)
	b.Next.Attrs = b.AttrSet(profile.Waiting)
	b.Run(1, "(idle)").On(2, "V8Worker").Run(1, "(native)").On(3, "V8Worker").Run(1, "(native)").On(4, "libuv-worker").Run(1, "(DNS)")
	out := render(t, func(w io.Writer) error { return WriteDump(w, b.Profile, DumpOptions{FoldIdle: true}) })
	if strings.Count(out, "Thread ") != 2 || !strings.Contains(out, "(DNS)") || !strings.Contains(out, "Idle: 2 other threads (V8Worker ×2)") {
		t.Error(out)
	}
}

func TestNumbers(t *testing.T) {
	got := []string{count(-123), count(-1234567), duration(999_600), duration(1500), duration(0), duration(3725 * time.Second), newScale(profile.CPUTime, 5e9).amount(1234.4e6)}
	if diff := cmp.Diff([]string{"-123", "-1,234,567", "1 ms", "1.5 µs", "0 s", "1h2m5s", "1,234 ms"}, got); diff != "" {
		t.Error(diff)
	}
}
