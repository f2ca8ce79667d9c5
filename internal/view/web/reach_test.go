package web_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
	"github.com/jsprof/jsprof/profile"
)

// resize gives the window a width until the test ends.
func (b tab) resize(width int64) {
	b.Helper()
	b.Cleanup(func() { b.do(chromedp.EmulateViewport(webtest.Width, webtest.Height)) })
	b.do(chromedp.EmulateViewport(width, webtest.Height))
}

func TestTheDrawerKeepsNamesAndSaysWhatItLeavesOut(t *testing.T) {
	p := app()
	for i := range 70 {
		p.Run(1, fmt.Sprintf("getTypeOfSymbol%d@/app/node_modules/package%[1]d/checker.js:51234;parse@/app/app.js:5 line=6", i))
	}
	b := view(t, p.Profile)
	b.resize(960)
	b.click(card("Hottest functions"), "parse")
	b.shows(card("Lines"), "wrong map", "return lex")
	b.expect("[...document.querySelectorAll('.column .label span.name')].every((e) => e.scrollWidth <= e.clientWidth)", "true")
	b.expect("probe.inSight('.tools') && probe.inSight('.sandwich')", "true")
	b.click(".details .more", "Show 21 more")
	b.shows(card("Called by"), "getTypeOfSymbol69")

	b.press("2")
	b.click(".keys button", "more")
	b.shows(".keys", "package69")
}

func TestDimmedLabelsCanBeRead(t *testing.T) {
	b := view(t, app().Profile)
	b.press("2/lex")
	b.shows(".finder", "Matches")
	b.expect("document.querySelector('.flame canvas').drawn.every(({ alpha }) => alpha > 0.65)", "true")
}

func TestAChainUnfolds(t *testing.T) {
	b := view(t, analysistest.New().Run(99, calls("load", 30)+"work").Run(1, calls("load", 9)+"aside").Profile)
	b.press("2")
	b.hover(canvas, "load0 +29")
	b.shows(".tooltip", "30 frames, which F unfolds load0 › load1")
	b.shows(canvas, "work")
	b.doubleClick(canvas, "load0 +29")
	b.shows(canvas, "load1 load.js:2")
}

func TestAStallHidesNoCollection(t *testing.T) {
	p := analysistest.New().Mark(profile.Marker{Kind: profile.MarkerStall, Duration: time.Second}, "f").Run(400, "f")
	b := view(t, p.Mark(profile.Marker{Kind: profile.MarkerGC, Name: "Scavenge", Duration: 200 * time.Millisecond}, "f").Run(600, "f").Profile)
	x, _, _ := b.find(".track canvas", "")
	var top float64
	_, err := fmt.Sscan(b.run("document.querySelector('.track canvas').getBoundingClientRect().top"), &top)
	b.must(err)
	b.settle(b.Point(x, top+2, 0))
	b.shows(".tooltip", "Stall")
	b.settle(b.Point(x, top+7, 1))
	b.shows(".bounds", "400 ms – 600 ms")
}

func TestALongAxisReadsInHoursAndMinutes(t *testing.T) {
	p := analysistest.New().Run(1, "f")
	p.Next.Time = 2 * time.Hour
	view(t, p.Run(1, "f").Profile).shows(".ruler canvas", "50m 1h 1h 10m")
}

func TestKeysWorkOnAnyLayoutAndAfterAClick(t *testing.T) {
	b := view(t, app().Profile)
	press := func(event string) {
		b.run("document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { bubbles: true, cancelable: true, " + event + " }))")
		b.settle(nil)
	}
	press("key: 'é', code: 'Digit2'")
	b.press("C")
	press("key: 'д', code: 'KeyL'")
	b.shows(".choice [aria-pressed=true]", "Inverted | Category")
	press("key: ']', code: 'Digit9', ctrlKey: true, altKey: true")
	b.shows(".summary", "500 ms")

	b.click(".choice button", "Tier")
	b.press(kb.ArrowDown)
	b.shows(".details strong", "render")
	b.click(card("Called by"), "main")
	b.press("W")
	b.shows(".finder", "Reset zoom")
}

func TestAnExportedPageHasEveryCaller(t *testing.T) {
	p := analysistest.New()
	for i := range 400 {
		p.Run(3, fmt.Sprint("other", i))
	}
	b := open(t, export(t, p.Run(500, "hot@a.js:1").Run(1, calls("rare", 4)+"hot@a.js:1").Profile, "out.html"))
	b.press("3")
	for _, caller := range []string{"rare3", "rare2", "rare1", "rare0"} {
		b.click(card("Called by"), caller)
		b.shows(".details strong", caller)
	}
	b.shows(card("Calls"), "rare1")
}
