package web_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestARecordingOfNode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "node.jsprof")
	testenv.JSProf(t, "record", "-o", path, "--", testenv.Node(t, "24"), testenv.Workload("inlined.js"))
	b := open(t, serve(t, path))
	b.shows(card("Hottest functions"), "Total | heavy workloads/inlined.js")
	b.shows(card("By tier"), "TurboFan")
	b.tour()
	b.click(card("Hottest functions"), "heavy")
	b.shows(".details .legend", "inlined")
	b.click(".details .link", "inlined.js")
	b.shows(".code", "function heavy(")
}

func TestNodesOwnProfile(t *testing.T) {
	dir := t.TempDir()
	node := exec.Command(testenv.Node(t, "24"), "--cpu-prof", "--cpu-prof-dir", dir, testenv.Workload("deopt.js"))
	if result := testenv.Run(t, node); result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	b := open(t, serve(t, dir))
	b.shows(card("Hottest functions"), "workloads/deopt.js")
	b.tour()
	b.press("4")
	b.shows(".notice", "no text for this file")
}

func TestOtherToolsFiles(t *testing.T) {
	for _, name := range []string{
		"chrome-trace/chrome70-worker.json", "collapsed/vertx-spaces.txt", "gecko/v34-subprocesses.json.gz",
		"perf-script/node-jit.txt", "pprof/go-alloc-delta.pb.gz", "speedscope/evented.speedscope.json", "v8-log/node24-mixed.v8.log",
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, serve(t, testenv.Corpus(t, name)))
			b.shows(card("Hottest functions"), "%")
			b.tour()
		})
	}
}

func TestEveryKindOfMarkerIsShown(t *testing.T) {
	p := analysistest.New().Run(20, "main;work").Mark(profile.Marker{Name: "first"}, "main")
	// A kind past the last one has the name of the first.
	for kind := profile.MarkerEvent + 1; kind.String() != profile.MarkerEvent.String(); kind++ {
		p.Mark(profile.Marker{Kind: kind, Name: "some", Time: time.Duration(kind) * time.Millisecond}, "main")
	}
	b := view(t, p.Profile)
	b.press("5")
	b.shows(rows, "User timing")
	b.tour()
}

func TestAnEmptyProfile(t *testing.T) {
	b := view(t, analysistest.New().Profile)
	for _, key := range "1234" {
		b.press(string(key))
		b.shows(".empty", "This profile has no samples")
	}
	b.tour()
}

func TestASingleSample(t *testing.T) {
	b := view(t, analysistest.New().Run(1, "main;only").Profile)
	b.shows(card("Hottest functions"), "only 1.000 ms 100.0%")
	b.tour()
	b.press("2")
	b.click(".choice button", "Time order")
	b.shows(canvas, "main only")
	b.press("4")
	b.shows(".empty", "This profile names no script")
}

func TestATraceShowsCalls(t *testing.T) {
	p := analysistest.New(profile.Calls).Add("main", 1).Add("main;fib", 21891)
	p.Meta.Untimed = true
	b := view(t, p.Profile)
	b.shows(".tile", "Calls 21,892")
	b.lacks("body", "Drag to select")
	b.press("3")
	b.shows(rows, "21,891 100.0% fib | 1 0.0% 21,892 100.0% main")
	b.tour()
}

func TestAStackOf10000Frames(t *testing.T) {
	b := view(t, analysistest.New().Run(5, "root;"+strings.Repeat("again;", 9998)+"leaf").Profile)
	b.tour()
	b.press("2")
	b.shows(canvas, "root +9,998 › again leaf")
	b.press("f")
	b.shows(canvas, "root again")
	b.run("document.querySelector('.flame').scrollTop = 1e9")
	b.shows(canvas, "again leaf")
	b.press("3")
	b.shows(".callers canvas", "leaf again")
	b.run("document.querySelector('.callers .flame').scrollTop = 0")
	b.shows(".callers canvas", "again root")
}

const markup = `</script></title>]]><img src=x onerror="console.error(1)"><b id=injected>&amp;`

// withMarkup has markup in every text that a profile holds.
func withMarkup() *profile.Profile {
	b := analysistest.New().On(1, markup)
	b.Meta.Program, b.Meta.Sampler, b.Texts["file"] = markup, markup, markup
	b.Meta.ValueTypes[0].Name = markup
	b.Run(10, "f@file:1 line=1").Mark(profile.Marker{Kind: profile.MarkerDeopt, Name: markup, Detail: markup}, "f@file:1 line=1").Note(markup)
	b.Functions[1].Name, b.Sources[1].URL, b.Sources[1].Package = markup+"\x00\xff\uffff", markup, markup
	return b.Profile
}

func TestMarkupStaysText(t *testing.T) {
	for name, start := range map[string]func(*testing.T) tab{
		"served":   func(t *testing.T) tab { return view(t, withMarkup()) },
		"exported": func(t *testing.T) tab { return open(t, export(t, withMarkup(), "out.html", "--with-sources")) },
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			b.expect("document.title", markup)
			for key, selector := range []string{card("Hottest functions"), ".details strong", rows, ".code code", rows} {
				b.press(string(rune('1'+key)) + kb.ArrowDown)
				b.shows(selector, markup)
				b.expect("document.querySelector('img, #injected')", "null")
			}
		})
	}
	t.Run("svg", func(t *testing.T) {
		b := open(t, export(t, withMarkup(), "out.svg", "--with-sources"))
		b.shows("#boxes text", markup)
		b.expect("document.querySelector('img, #injected, parsererror')", "null")
	})
}
