package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

const appText = `function main() {
  parse(input);
  render();
}
function parse(text) {
  return lex(text.trim());
}
function render() {
  draw('secret');
}`

const (
	inParse  = "main@/app/app.js:1 line=2 interpreter;parse@/app/app.js:5 line=6"
	inRender = "main@/app/app.js:1 line=3 interpreter;render@/app/app.js:8 line=9 baseline"
	lex      = "lex@/app/node_modules/lexer/index.js:20 line=21 optimized inlined"
)

// app is a second of known work: 800 ms on its main thread, then 200 ms on a worker.
func app() *analysistest.Builder {
	b := analysistest.New()
	b.Meta.Program, b.Texts["/app/app.js"] = "node app.js", appText
	b.Run(100, inParse+" interpreter").Run(350, inParse+" optimized;"+lex)
	b.Mark(profile.Marker{Kind: profile.MarkerDeopt, Name: "wrong map", Detail: "eager"}, "parse@/app/app.js:5 line=6 optimized")
	b.Run(50, inParse+" interpreter;Scavenge kind=native category=gc")
	b.Mark(profile.Marker{Kind: profile.MarkerStall, Duration: 300e6}, inRender)
	b.Run(300, inRender)
	b.Mark(profile.Marker{Kind: profile.MarkerLost, Count: 7}, "")
	return b.On(2, "worker").Run(200, "work@/app/worker.js:1 line=2 midtier")
}

const (
	canvas = ".flame canvas"
	rows   = ".window .row"
)

func card(title string) string { return fmt.Sprintf("[aria-label='%s'] .row", title) }

func TestOverviewGivesTheAnswer(t *testing.T) {
	b := view(t, app().Profile)
	b.shows(".tile", "CPU time 1.00 s", "Samples 1,000", "Garbage collection 5.0%")
	b.shows(card("Hottest functions"), "Total | lex lexer/index.js:20 350 ms 35.0% 35.0% | render", "parse app/app.js:5 100 ms 10.0% 50.0%")
	b.shows(card("Hottest lines"), "draw('secret'); app.js:9 300 ms 30.0%")
	b.shows(card("By package"), "(app) 600 ms 60.0% | lexer 350 ms 35.0%")
	b.shows(card("By category"), "JavaScript 950 ms 95.0% | Garbage collection 50 ms 5.0%")
	b.shows(card("By tier"), "TurboFan 350 ms 35.0% | Maglev 200 ms 20.0% | Sparkplug 300 ms 30.0% | Ignition 100 ms 10.0%")
	b.shows(card("Deoptimizations"), "parse app.js:6 wrong map")
	b.shows(card("Recording"), "Lost samples 7 (0.7%)")

	b.click(card("Event loop stalls"), "render app/app.js:8 500 ms 300 ms")
	b.shows(".summary", "300 ms, 1 thread")
	b.lacks(canvas, "parse")
	b.shows(canvas, "render")
}

func TestTimelineSelectsTimeAndThreads(t *testing.T) {
	b := view(t, app().Profile)
	b.shows(".track button", "node 800 ms | worker 200 ms")
	x, y, width := b.find(".track canvas", "")
	b.do(chromedp.DragAndDropXY(x+0.1*width, y, x+0.2*width, y))
	b.shows(card("By tier"), "By tier | Sparkplug")
	b.lacks(card("Hottest functions"), "lex")
	b.press(kb.Escape + "]")
	b.shows(card("Hottest functions"), "render app/app.js:8 300.0 ms 60.0%")
	b.click(".track button", "worker")
	b.shows(card("Hottest functions"), "Total | work app/worker.js:1 200.0 ms 100.0%")
	b.click(".summary button", "")
	b.shows(".tile", "CPU time 1.00 s")
}

func TestFlameGraph(t *testing.T) {
	b := view(t, app().Profile)
	b.click("[role=tab]", "Flame graph")
	b.hover(canvas, "lex")
	b.shows(".tooltip", "lex lexer/index.js:20 Total 350 ms 35.0% Self 350 ms 35.0% lexer TurboFan JavaScript inlined")
	b.shows(".keys", "inlined (app) lexer")
	b.click(".choice button", "Tier")
	b.shows(".keys", "Ignition Sparkplug Maglev TurboFan")
	b.click(".choice button", "Category")
	b.shows(".keys", "JavaScript Garbage collection")

	b.doubleClick(canvas, "parse")
	b.lacks(canvas, "render")
	b.shows(".details header", "parse app/app.js:5 Self 100 ms 10.0% Total 500 ms 50.0%")
	b.shows(".details .legend", "Ignition 30.0% TurboFan 70.0%")
	b.shows(card("Calls"), "lex index.js:20 350 ms 70.0% | (garbage collector) 50 ms 10.0%")
	b.click(".chip", "Reset zoom")
	b.shows(canvas, "render")

	b.press("/LEXER")
	b.shows(".status", "Matches: 350 ms, 35.0%")
	b.press(kb.Escape)
	b.click(".choice button", "Inverted")
	b.shows(canvas, "lex index.js:20 render app.js:8 work")
	b.click(".choice button", "Time order")
	b.hover(canvas, "render")
	b.shows(".tooltip", "Start 500 ms Length 300 ms")
	b.click(".track button", "worker")
	b.shows(canvas, "work")
}

func TestTheKeyboardAloneIsEnough(t *testing.T) {
	b := view(t, app().Profile)
	b.press("2" + kb.ArrowDown + kb.ArrowDown + kb.ArrowRight + kb.Enter)
	b.shows(".details strong", "render")
	b.lacks(canvas, "parse")
	b.press("3" + kb.ArrowDown + kb.ArrowDown + kb.Enter)
	b.shows(".code[aria-current=true]", "return lex(text.trim());")
	b.press("n")
	b.shows(".code[aria-current=true]", "draw('secret');")
	b.press("?")
	b.shows("dialog", "Switch the view")
}

func TestFunctionsTable(t *testing.T) {
	b := view(t, app().Profile)
	b.press("3")
	b.shows(rows+" .name", "lex | render | work | parse | (garbage collector) | main")
	b.shows(".callers canvas", "lex index.js:20 parse app.js:5 main")
	b.click("[role=columnheader]", "Total")
	b.shows(rows+" .name", "main | parse | lex")
	b.click("[role=columnheader]", "Total")
	b.shows(rows+" .name", "(garbage collector) | work")
	b.click(rows, "parse")
	b.shows(".callees canvas", "parse app.js:5 lex")
	b.click(card("Called by"), "main")
	b.shows(rows+"[aria-selected=true]", "800 ms 80.0% main")
	b.press("/work")
	b.lacks(rows, "main")
	b.shows(rows+"[aria-selected=true]", "work")
}

func TestSourceShowsHeatAndDeopts(t *testing.T) {
	b := view(t, app().Profile)
	b.click(card("Deoptimizations"), "wrong map")
	b.shows(".code[aria-current=true]", "500 ms 100 ms 6 return lex(text.trim()); wrong map")
	b.shows(".code", "300 ms 3 render();")
	b.shows(".code .string", "'secret'")
	b.click(rows, "index.js")
	b.shows(".notice", "no text for this file")
	b.shows(".code", "350 ms 350 ms 21 in lex")
}

func TestSourceOfALongFileOpensAtItsHotLine(t *testing.T) {
	p := analysistest.New()
	p.Texts["big.js"] = strings.Repeat("cold();\n", 499_999) + "hot();\n" + strings.Repeat("cold();\n", 1000)
	b := view(t, p.Run(1, "f@big.js:1 line=500000").Profile)
	b.press("4")
	b.shows(".code[aria-current=true]", "500000 hot();")
	b.expect("document.querySelector('.code[aria-current=true]').getBoundingClientRect().bottom < innerHeight", "true")
}

func TestTwoScriptsWithOneURLAndTwoRealmsStayApart(t *testing.T) {
	p := analysistest.New()
	p.Texts["evalmachine"] = "first()"
	p.Run(5, "f@evalmachine:1 line=1")
	p.Texts["evalmachine"] = "second()"
	b := view(t, p.Run(3, "f@evalmachine:1 line=1").Run(2, "f@evalmachine:1 line=1 realm=1").Profile)
	b.shows(card("Hottest functions"), "f evalmachine (1):1 5.0 ms", "f evalmachine (2):1 3.0 ms", "f [realm 1] evalmachine (2):1 2.0 ms")
	b.click(card("Hottest lines"), "second()")
	b.shows(".code", "second()")
	b.click(rows, "evalmachine (1)")
	b.shows(".code", "first()")
}

func TestEvents(t *testing.T) {
	b := view(t, app().Profile)
	b.press("5")
	b.shows(rows, "450 ms Deoptimization wrong map eager parse app/app.js:6 node | 500 ms 300 ms Stall")
	b.doubleClick(rows, "wrong map")
	b.shows(".code[aria-current=true]", "return lex")
}

func TestTheURLHoldsTheState(t *testing.T) {
	b := view(t, app().Profile)
	b.press("2[t")
	b.click(".choice button", "Inverted")
	b.click(canvas, "lex")
	b.expect("location.hash", "fn=")
	b.do(chromedp.Reload())
	b.shows(".choice [aria-pressed=true]", "Inverted")
	b.shows(".details header", "lex lexer/index.js:20 Self 350.0 ms 70.0%")
	b.expect("getComputedStyle(document.body).colorScheme", "dark")
	b.back()
	b.back()
	b.shows(".choice [aria-pressed=true]", "Merged")

	for _, edited := range []string{"view=x&fn=1e9&from=9&to=1&threads=7,x", "view=source&file=99&line=1.5&left=3&fn=-1", "view=flame&mode=time&from=5e9&to=1e30"} {
		b.run(fmt.Sprintf("new Promise((done) => { onhashchange = () => done(1); location.hash = %q })", edited))
		b.settle(nil)
		b.shows("main", " ")
	}
}

func TestNativeFramesCanBeShown(t *testing.T) {
	b := view(t, app().Profile)
	b.lacks(card("Hottest functions"), "Scavenge")
	b.click("label", "Native frames")
	b.shows(card("Hottest functions"), "Scavenge 50 ms")
}

func TestOwnCodeCanBeShown(t *testing.T) {
	b := view(t, analysistest.New().Run(75, "audit@/app/a.js:1:5;each@/app/node_modules/lodash/each.js:1:5").Run(25, "audit@/app/a.js:1:5").Profile)
	b.click("label", "Own code")
	b.shows(card("Hottest functions"), "lodash 75.0%")
	b.lacks(card("Hottest functions"), "each")
}

func TestACrashIsTold(t *testing.T) {
	p := app().Profile
	p.Meta.Crash = "SIGABRT"
	view(t, p).shows(".warning", "crashed (SIGABRT)")
}

func TestFiltersApply(t *testing.T) {
	b := open(t, serve(t, save(t, app().Profile, "app.jsprof"), "--focus", "parse", "--frames", "all"))
	b.shows(card("Hottest functions"), "Scavenge 50.0 ms 10.0%")
	b.shows(".filters", "Filtered with --focus parse")
}

func TestCompare(t *testing.T) {
	before := analysistest.New().Run(100, "main@/app/app.js:3;render@/app/app.js:30").Run(400, "main@/app/app.js:3;removed@/app/app.js:40").Run(200, "work@/app/worker.js:1")
	b := open(t, serve(t, save(t, before.Profile, "old.jsprof"), save(t, app().Profile, "new.jsprof")))
	b.shows(".status", "old.jsprof 700 ms → new.jsprof 1.00 s (+42.9%)")
	b.shows(rows, "400.0 ms 0.0 ms −400.0 ms gone significant removed app/app.js:40", "200.0 ms 200.0 ms 0 within noise work")
	b.hover(canvas, "render")
	b.shows(".tooltip", "Before 100.0 ms After 300.0 ms Change +200.0 ms +200.0%")
	b.click(".choice button", "Before")
	b.click(canvas, "removed")
	b.tour()
}
