package web_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// export converts a profile and returns the URL of the result.
func export(t *testing.T, p *profile.Profile, name string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), name)
	testenv.JSProf(t, append([]string{"convert", save(t, p, "app.jsprof"), "-o", out}, flags...)...)
	return "file://" + out
}

func TestExportedPageNeedsNoServer(t *testing.T) {
	b := open(t, export(t, app().Profile, "out.html", "--with-sources"))
	b.shows(card("Hottest functions"), "lex lexer/index.js:20 350 ms 35.0%")
	b.tour()
	b.click(card("Hottest lines"), "draw('secret')")
	b.shows(".code[aria-current=true]", "300 ms 300 ms 9 draw('secret');")
	b.shows(card("Called by"), "main app.js:1 300 ms 100.0%")

	// A selection steers the graph in time order, and is not claimed by the views that cannot follow it.
	b.press("]")
	b.shows(".summary", "500 ms")
	b.lacks(canvas, "parse")
	b.shows(canvas, "render")
	b.press("1")
	b.shows(".summary", "Drag to select")
	b.shows(".tile", "CPU time 1.00 s")
}

func TestExportedPageHasNoSourcesUnlessAsked(t *testing.T) {
	b := open(t, export(t, app().Profile, "out.html"))
	const answers = `new Response(new Blob([Uint8Array.fromBase64(document.getElementById('answers').textContent)])
		.stream().pipeThrough(new DecompressionStream('gzip'))).text()`
	b.expect(answers+".then((text) => [text.includes('render'), text.includes('secret')])", "true,false")
	b.press("4")
	b.shows(".notice", "--with-sources")
}

func TestExportsOfAnEmptyProfile(t *testing.T) {
	empty := analysistest.New().Profile
	t.Run("html", func(t *testing.T) { open(t, export(t, empty, "out.html")).tour() })
	t.Run("svg", func(t *testing.T) { open(t, export(t, empty, "out.svg")).shows("text", "This profile has no stacks.") })
}

func TestASearchInSVGCountsTheBoxesThatWereLeftOut(t *testing.T) {
	p := analysistest.New().Add("main;needle", 100e6).Add("main", 800e6)
	for i := range 10_000 {
		p.Add(fmt.Sprintf("main;caller%d;needle", i), 10_000)
	}
	b := open(t, export(t, p.Profile, "out.svg"))
	b.run("void (prompt = () => 'needle')")
	b.press("/")
	b.shows("#found", "Matches: at least 200 ms, 20.0%")
}

func TestSVGZoomsAndSearches(t *testing.T) {
	b := open(t, export(t, app().Profile, "out.svg"))
	b.shows("#title", "node app.js: 1 s of CPU time")
	b.shows("#boxes .inlined", "lex 350 ms of CPU time, 35.00%; self 350 ms of CPU time, 35.00%; inlined")
	b.click("#boxes g", "parse")
	b.lacks("#boxes g", "render")
	b.shows("#boxes text", "(garbage coll")
	b.click("#reset", "Reset zoom")
	b.shows("#boxes text", "render")
	b.run("void (prompt = () => 'LEXER')")
	b.click("#search", "Search")
	b.expect("`[${probe.text('#boxes g:not(.dim) text')}]`", "[lex]")
	b.press(kb.Escape)
	b.shows("#boxes g:not(.dim) text", "main")
}
