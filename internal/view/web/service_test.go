package web_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

// service has two routes. One takes the time and awaits, and the other allocates.
func service() *profile.Profile {
	const orders, login = "showOrder@/app/orders.js:3 awaiting;price@/app/orders.js:9 estimated", "login@/app/login.js:1;hash@/app/node_modules/bcrypt/hash.js:4"
	b := analysistest.New(profile.CPUTime, profile.AllocBytes, profile.AwaitTime)
	count := func(name, unit string, value int64) {
		b.Mark(profile.Marker{Kind: profile.MarkerCounter, Name: name, Detail: unit, Count: value}, "")
	}
	count(profile.CounterLoopBusy, profile.Percent, 90)
	count(profile.CounterRunning, profile.Percent, 88)
	count("heap used", profile.Bytes, 20e6)
	b.Next.Attrs = b.AttrSet(profile.Attr{Key: profile.AttrRoute, Value: "GET /orders/:id"})
	for range 700 {
		b.Add(orders, int64(time.Millisecond), 0, 0)
	}
	b.Add("showOrder@/app/orders.js:3 awaiting", 0, 0, int64(4*time.Second))
	count("heap used", profile.Bytes, 75e6)
	b.Next.Attrs = b.AttrSet(profile.Attr{Key: profile.AttrRoute, Value: "POST /login"})
	for range 300 {
		b.Add(login, int64(time.Millisecond), 0, 0)
	}
	return b.Add(login, 0, 500e6, 0).Profile
}

// choose picks from a menu, whose list the browser draws outside the page.
func (b tab) choose(label, value string) {
	b.Helper()
	b.run(fmt.Sprintf(`Object.assign(document.querySelector("select[aria-label='%s']"), { value: %q }).dispatchEvent(new Event('change'))`, label, value))
}

func TestTheOverviewStartsWithTheDiagnosisAndOwnCode(t *testing.T) {
	for name, url := range map[string]string{"served": serve(t, save(t, service(), "app.jsprof")), "exported": export(t, service(), "app.html")} {
		t.Run(name, func(t *testing.T) {
			b := open(t, url)
			b.shows(".overview > :first-child", "CPU is the matter: the event loop ran for 88% of the time", "Event loop: 90% busy")
			b.shows(".card h2", "Your code | By route | Hottest functions")
			b.shows(card("Your code"), "price app/orders.js:9 700 ms 70.0% | login app/login.js:1 bcrypt 30.0% 300 ms")
			b.shows(card("By route"), "GET /orders/:id 700 ms 70.0% | POST /login 300 ms 30.0%")
		})
	}
}

func TestARouteFiltersEveryView(t *testing.T) {
	b := view(t, service())
	b.click(card("By route"), "POST /login")
	b.shows(".tile", "CPU time 300 ms")
	b.lacks("main", "is the matter")
	b.press("2")
	for range 3 {
		b.shows(canvas, "hash")
		b.lacks(canvas, "price")
		b.press("l")
	}
	b.choose("Route", "GET /orders/:id")
	b.hover(canvas, "showOrder")
	b.shows(".tooltip", "awaiting")
	b.shows(".keys", "awaiting", "estimated")
	b.hover(canvas, "price")
	b.shows(".tooltip", "estimated")
	b.press(kb.Escape)
	b.shows(canvas, "price", "hash")
}

func TestTheWeightCanBeSwitched(t *testing.T) {
	b := view(t, service())
	b.choose("Weigh by", "alloc")
	b.shows(".tile", "Allocated 500.0 MB")
	b.shows(card("Hottest functions"), "hash bcrypt/hash.js:4 500.0 MB 100.0%")
	b.tour()
	b.choose("Weigh by", "await")
	b.shows(".tile", "Awaited time 4.00 s")
	b.tour()
	b.choose("Weigh by", "cpu")
	b.shows(".tile", "CPU time 1.00 s")
}

func TestCountersHaveTracks(t *testing.T) {
	b := view(t, service())
	b.shows(".counter", "loop busy ≤ 90%", "heap used ≤ 75.0 MB")
	b.hover(".counter:has([title^=heap]) canvas", "")
	b.shows(".tooltip", "heap used", "Value 20.0 MB")
	b.click(".timeline .more", "Show 1 more counter")
	b.shows(".counter", "on a CPU ≤ 88%")
	b.press("5")
	b.shows(".empty", "No events")
}

func TestModulesAreATree(t *testing.T) {
	loads := func(files ...string) (stack string) {
		for _, file := range files {
			stack += "Module._load@node:internal/modules/cjs/loader:9:9;(module)@/app/" + file + ":1:1 line=1;"
		}
		return stack
	}
	p := analysistest.New().Run(100, loads("main.js")).Run(200, loads("main.js", "log.js")).Run(700, loads("main.js", "geo.js", "atlas.js"))
	b := view(t, p.Profile)
	b.click("[role=tab]", "Modules")
	b.shows(rows, "app/main.js 1,000 ms 100.0% 100 ms 10.0% 100 ms | app/geo.js 700 ms 70.0% 0 ms 0.0% | app/atlas.js 700 ms")
	b.expect("[...document.querySelectorAll('.window .label')].map((e) => e.style.paddingLeft)", "0px,12px,24px,12px")
	b.doubleClick(rows, "atlas.js")
	b.shows(".path", "/app/atlas.js")
}
