package web_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
	"github.com/jsprof/jsprof/profile"
)

// calls returns a stack of n functions that are numbered from 0.
func calls(name string, n int) string {
	var stack strings.Builder
	for i := range n {
		fmt.Fprintf(&stack, "%s%d@/app/%[1]s.js:%[3]d;", name, i, i+1)
	}
	return stack.String()
}

// deep is a second of work, with a needle in it twice: for 300 ms at row 107, and for 1 ms at row 61.
func deep() *profile.Profile {
	const needle = "needle@/app/_tsc.js:9382:5"
	return analysistest.New().
		Run(300, "main;"+calls("check", 106)+needle+";thread").Run(100, "main;"+calls("check", 106)+"hay").
		Run(598, "main;"+calls("bind", 40)+"emit").Run(1, "main;"+calls("parse", 60)+needle).Run(1, "main").Profile
}

const scrolled = "[...document.querySelectorAll('.flame')].find((e) => e.offsetParent).scrollTop"

func searchLands(b tab) {
	b.press("2")
	b.shows(canvas, "check0 +104", "hay")
	b.press("/needle ")
	b.shows(".finder", "Matches: 301 ms, 30.1% · 1 of 2")
	b.shows(canvas, "check105", "needle")
	b.press(kb.ArrowDown)
	b.shows(".finder", "2 of 2")
	b.lacks(canvas, "check105")
	b.shows(canvas, "needle")
	b.press(kb.Enter)
	b.shows(canvas, "parse59")
	b.lacks(canvas, "check59")
	b.press("n")
	b.shows(canvas, "check105", "hay")
	b.press(kb.Enter)
	b.lacks(canvas, "hay")

	// The matched time is in every layout.
	b.press("l")
	b.shows(".choice [aria-pressed=true]", "Inverted")
	b.shows(".finder", "Matches: 301 ms, 30.1% · 1 of 2")
	b.press("l")
	b.shows(".finder", "Matches: 301 ms, 30.1% · 1 of 2")
	b.press(kb.Enter)
	b.shows(".summary", "300 ms")
	b.shows(canvas, "needle")
}

func svgSearchLands(b tab) {
	b.expect("probe.inSight('#search')", "true")
	b.run("void (prompt = () => '_tsc.js:9382 ')")
	b.press("/")
	b.shows("#found", "Matches: 301 ms, 30.1% · 1 of 2")
	b.expect("probe.inSight('.current') && probe.inSight('#found')", "true")
	b.press("n" + kb.Enter)
	b.shows("#boxes text", "parse59")
	b.lacks("#boxes g", "check59")
}

func backUndoes(b tab) {
	theme := "document.documentElement.dataset.theme"
	b.press("2]")
	b.click(canvas, "work")
	b.press(kb.Enter + "/work" + kb.Enter + "t")
	chosen := b.run(theme)
	b.back()
	b.shows(".finder", "Matches")
	b.back()
	b.lacks(".finder", "Matches")
	b.lacks(canvas, "render")
	b.back()
	b.shows(canvas, "render")
	b.back()
	b.lacks(".details", "work")
	b.shows(".summary", "500 ms")
	b.back()
	b.shows(canvas, "parse")
	b.back()
	b.shows(".tile", "CPU time 1.00 s")
	b.expect(theme, chosen)
}

func rowsLeadToSource(b tab) {
	b.click(card("Hottest lines"), "draw('secret')")
	b.shows(".code[aria-current=true]", "draw('secret');")
	b.press("3")
	b.click(rows, "parse")
	b.click("[role=tab]", "Source")
	b.shows(".code[aria-current=true]", "return lex")
	b.tour()
}

// mainWays are tried in each browser, with a server and with an exported file.
// They have no double-click, which Firefox tells from two clicks by the clock.
func mainWays(t *testing.T, open func(*testing.T, string) tab) {
	t.Run("search", func(t *testing.T) { searchLands(open(t, serve(t, save(t, deep(), "deep.jsprof")))) })
	t.Run("search in html", func(t *testing.T) { searchLands(open(t, export(t, deep(), "deep.html"))) })
	t.Run("search in svg", func(t *testing.T) { svgSearchLands(open(t, export(t, deep(), "deep.svg"))) })
	t.Run("back", func(t *testing.T) { backUndoes(open(t, serve(t, save(t, app().Profile, "app.jsprof")))) })
	t.Run("source", func(t *testing.T) { rowsLeadToSource(open(t, serve(t, save(t, app().Profile, "app.jsprof")))) })
	t.Run("source in html", func(t *testing.T) { rowsLeadToSource(open(t, export(t, app().Profile, "app.html", "--with-sources"))) })
	t.Run("scroll", func(t *testing.T) { scrollIsKeptAndReset(open(t, serve(t, save(t, deep(), "deep.jsprof")))) })
}

func TestMainWaysInChromium(t *testing.T) { mainWays(t, open) }

func TestMainWaysInFirefox(t *testing.T) {
	testenv.Installed(t, "firefox-esr")
	ctx, cancel := context.WithTimeout(context.Background(), 10*patience)
	defer cancel()
	firefox, stop, err := webtest.StartFirefox(ctx, t.TempDir(), probes)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	mainWays(t, func(t *testing.T, url string) tab {
		b := tab{T: t, driver: firefox}
		b.settle(b.Navigate(url))
		t.Cleanup(func() {
			if errors := b.run("probe.errors"); errors != "" {
				t.Error("the page threw:", errors)
			}
		})
		return b
	})
}

func scrollIsKeptAndReset(b tab) {
	b.press("2f")
	b.shows(canvas, "check0 check.js:1")
	b.run(scrolled + " = 1900")
	b.shows(canvas, "needle")
	b.reload("top=")
	b.shows(canvas, "needle")
	b.click(canvas, "needle")
	b.press(kb.Enter)
	b.click(".choice button", "Inverted")
	b.shows(canvas, "emit thread hay")
	b.back()
	b.shows(canvas, "needle")
	b.lacks(canvas, "hay")

	b.press("3")
	b.shows(".callers canvas", "needle")
	b.run("document.querySelector('.callers .flame').scrollTop = 0")
	b.shows(".callers canvas", "main")
	b.click(rows, "hay")
	b.shows(".callers canvas", "hay check105")
}

func TestWhatASearchMatches(t *testing.T) {
	b := view(t, app().Profile)
	search := func(text string) { b.press("/" + kb.Escape + "/" + text) }
	search("app.js:8")
	b.shows(rows+"[aria-selected=true]", "render")
	b.lacks(rows, "parse")
	b.press(kb.Enter + "4")
	search("parse ")
	b.shows(".code[aria-current=true]", "return lex")
	b.shows(rows, "app.js")
	b.lacks(rows, "worker.js")
	b.press(kb.Enter + "5")
	search("eager")
	b.shows(rows, "wrong map")
	b.lacks(rows, "Stall")

	// A search that is left over does not stand in a link's way.
	b.press(kb.Enter + "1")
	b.click(card("Hottest functions"), "render")
	b.shows(rows+"[aria-selected=true]", "render")
}

func TestADragIsOneStepAndEscKeepsTheThread(t *testing.T) {
	b := view(t, app().Profile)
	b.press("2ll")
	b.click(".track button", "worker")
	x, y, width := b.find(".track canvas", "")
	b.do(chromedp.DragAndDropXY(x+0.35*width, y, x+0.45*width, y))
	b.shows(".bounds", "ms – 9")
	b.back()
	b.shows(".summary", "1 thread")
	b.lacks(".summary", "ms")
	b.press("]" + kb.Escape)
	b.lacks(".summary", "ms")
	b.shows(".summary", "1 thread")
}

func TestBackUndoesAZoomAroundAFunction(t *testing.T) {
	b := view(t, app().Profile)
	b.press("3")
	b.click(rows, "main")
	b.click(".callees canvas", "parse")
	b.press("wwwww")
	b.lacks(".callees canvas", "render")
	b.back()
	b.shows(".callees canvas", "render")
	b.press("wwwww")
	b.click(rows, "parse")
	b.shows(".callees canvas", "(garba")
}

func TestADoubleClickWhereTheDrawerOpensZooms(t *testing.T) {
	p := analysistest.New()
	for depth := range 40 {
		p.Run(20, calls("f", depth+1))
	}
	b := view(t, p.Profile)
	b.press("2f")
	b.shows(canvas, "f20")
	lowest := b.run("document.querySelector('.flame canvas').drawn.findLast(({ text }) => /^f\\d/.test(text)).text")
	b.doubleClick(canvas, lowest)
	b.shows(".finder", "Reset zoom")
	b.shows(".details strong", lowest)
	b.shows(canvas, lowest+" ")
}

func TestAFunctionWithNoScriptOpensNoLine(t *testing.T) {
	b := view(t, app().Run(900, inParse+";pattern kind=regexp").Profile)
	b.press("4")
	b.shows(".code", "function main")
	b.press("3")
	b.doubleClick(rows, "pattern")
	b.shows(".empty", "pattern has no source")
	b.lacks("main", "function main")
	b.shows(card("Called by"), "parse")
}

func TestADeoptimizationInMinifiedCodeIsInSight(t *testing.T) {
	p := analysistest.New()
	before := "function f(a){hot();" + strings.Repeat("cold();", 300)
	p.Texts["min.js"] = before + "a.shape(" + strings.Repeat("x", 85) + ");" + strings.Repeat("cold();", 300) + "}"
	p.Run(50, "f@min.js:1:11 line=1 column=15")
	p.Mark(profile.Marker{Kind: profile.MarkerDeopt, Name: "Insufficient type feedback for call"}, fmt.Sprintf("f@min.js:1:11 line=1 column=%d", len(before)+3))
	b := view(t, p.Profile)
	b.resize(960)
	b.click(card("Deoptimizations"), "min.js:1:2123")
	b.shows(".code[aria-current=true]", "↳ a.shape(")
	b.expect("probe.inSight('.code[aria-current=true] .deopt')", "true")
}
