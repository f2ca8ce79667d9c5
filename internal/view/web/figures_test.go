package web_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
	"github.com/jsprof/jsprof/profile"
)

func TestATraceCountsItsNeighboursCalls(t *testing.T) {
	t.Run("calls", func(t *testing.T) {
		p := analysistest.New(profile.Calls).Add("main", 1).Add("main;loop", 1).Add("main;loop;step", 1000)
		p.Meta.Untimed = true
		b := view(t, p.Profile)
		b.click(card("Hottest functions"), "loop")
		b.shows(".details header", "Calls 1 0.1% With callees 1,001")
		b.expect(fmt.Sprintf("probe.text(%q) + '.'", card("Called by")), "Called by Calls | main 1.")
		b.shows(card("Calls"), "step 1,000")
	})
	t.Run("time", func(t *testing.T) {
		p := analysistest.New(profile.WallTime, profile.Calls).Add("main", 20e6, 1).Add("main;tiny", 0, 1070)
		p.Meta.Untimed = true
		b := view(t, p.Profile)
		b.press("3")
		b.shows(card("Calls"), "Calls Calls Total | tiny 1,070 -")
		b.shows(rows, "- - tiny 1,070")
	})
}

func TestSourceWithoutTextKeepsFunctionsApart(t *testing.T) {
	b := view(t, analysistest.New().Run(60, "wl@min.js:1:5;a@min.js:1:90").Run(40, "wl@min.js:1:5;b@min.js:1:200").Profile)
	b.press("4")
	b.shows(".code", "100.0 ms 1 in wl | 60.0 ms 60.0 ms 1 in a | 40.0 ms 40.0 ms 1 in b")
}

func TestTooltipsNameTheirFigures(t *testing.T) {
	p := analysistest.New()
	for range 500 {
		p.Run(1, "main;f").Next.Time += 2 * time.Millisecond
	}
	b := view(t, p.Profile)
	b.press("2l")
	b.hover(canvas, "f")
	b.shows(".tooltip", "f Self 500.0 ms")
	b.hover(canvas, "main")
	b.shows(".tooltip", "main Self of f 500.0 ms")
	b.press("l")
	b.hover(canvas, "f")
	b.shows(".tooltip", "Length 1.50 s Self 500.0 ms")
}

func TestAnEmptySelectionIsNotAnEmptyProfile(t *testing.T) {
	b := view(t, app().Profile)
	b.click(".track button", "worker")
	b.shows("[aria-label=Deoptimizations]", "None in the selection")
	b.press("5")
	b.shows(".empty", "No events in the selection")
}

func TestNoFigureIsLeftOnceTheServerStops(t *testing.T) {
	url, stop, err := webtest.View(testenv.Binary(t), save(t, app().Profile, "app.jsprof"))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	b := open(t, url)
	stop()
	for _, key := range "]23" {
		b.press(string(key))
		b.shows("#failure", "jsprof view has stopped")
		b.expect("`[${probe.text('main')}${probe.text('.details')}]`", "[]")
	}
}

func TestCompareColoursWhatIsBeyondNoise(t *testing.T) {
	run := func(name string, tripled, grown, noisy int) string {
		p := analysistest.New().Run(tripled, "tripled").Run(grown, "grown").Run(noisy, "noisy")
		for i := range 5 {
			p.Run(1500, fmt.Sprint("steady", i))
		}
		return save(t, p.Profile, name)
	}
	b := open(t, serve(t, run("old.jsprof", 1000, 2000, 1000), run("new.jsprof", 2920, 3180, 1060)))
	b.shows(".notice", "2 of 8 functions changed by more than noise.", "Drift: unchanged functions took 1.0")
	redness := func(name string) (n int) {
		b.shows(canvas, name)
		_, err := fmt.Sscan(b.run(fmt.Sprintf(`((canvas) => {
			const { x, y } = canvas.drawn.find(({ text }) => text === %q), [red, green] = canvas.getContext('2d').getImageData(x - 2, y, 1, 1).data;
			return red - green;
		})(document.querySelector('.compare canvas'))`, name)), &n)
		b.must(err)
		return n
	}
	if tripled, grown, noisy := redness("tripled"), redness("grown"), redness("noisy"); noisy > 0 || grown < 20 || tripled < grown+20 {
		t.Errorf("the redness of +192%% is %d, of +59%% %d, and of noise %d", tripled, grown, noisy)
	}
	b.press("/grown")
	b.shows(".finder", "Matches: 3,180 ms")
}

func TestAnExportSaysThatItIsFiltered(t *testing.T) {
	for name, selector := range map[string]string{"out.html": ".filters", "out.svg": "#title"} {
		t.Run(name, func(t *testing.T) {
			open(t, export(t, app().Profile, name, "--thread", "node", "--ignore", "render")).shows(selector, "Filtered with --thread node --ignore …")
		})
	}
}

func TestABrowsersLabelsAreOnePackage(t *testing.T) {
	b := view(t, analysistest.New().Run(6, "f@a.js:1;Reflow kind=label").Run(3, "f@a.js:1;Paint kind=label").Run(1, "f@a.js:1").Profile)
	b.shows(card("By package"), "By package | (labels) 9.0 ms 90.0% | (app)")
}

func TestThePageRoundsAsTheTerminalDoes(t *testing.T) {
	figures := regexp.MustCompile(`([\d,.]+ m?s) +([\d.]+%) +[\d,.]+ m?s +[\d.]+% +(f\d)`)
	for _, unit := range []int64{1e3, 1e5, 1e6, 1e8} {
		t.Run(fmt.Sprint(unit), func(t *testing.T) {
			p := analysistest.New()
			// Some of these lie halfway between two roundings.
			for i, tenths := range []int64{15735, 225, 25, 15} {
				p.Add(fmt.Sprint("f", i), tenths*unit/10)
			}
			path := save(t, p.Profile, "app.jsprof")
			printed := figures.FindAllStringSubmatch(testenv.JSProf(t, "report", path).Stdout, -1)
			if len(printed) != 4 {
				t.Fatalf("the report has the rows %q", printed)
			}
			b := open(t, serve(t, path))
			for _, row := range printed {
				b.shows(card("Hottest functions"), strings.Join([]string{row[3], row[1], row[2]}, " "))
			}
		})
	}
}
