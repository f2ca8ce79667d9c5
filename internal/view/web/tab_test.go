package web_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
	"github.com/jsprof/jsprof/profile"
)

var (
	stopBrowser = func() {}
	// All tests take turns in the browser's first tab, since a new one costs more than most of them.
	browser = sync.OnceValues(func() (context.Context, error) {
		ctx, stop, err := webtest.StartBrowser()
		if err != nil {
			return nil, err
		}
		stopBrowser = stop
		_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: probes})
		return ctx, errors.Join(err, chromedp.Do(ctx, chromedp.EmulateViewport(webtest.Width, webtest.Height)))
	})
)

func TestMain(m *testing.M) {
	status := m.Run()
	stopBrowser()
	os.Exit(status)
}

// patience is how long a page may take to show what a test expects.
const patience = time.Minute

// probes let tests read what a page shows, on its canvases too.
const probes = `{
	const { fillText, scale } = CanvasRenderingContext2D.prototype;
	CanvasRenderingContext2D.prototype.scale = function (...args) { this.canvas.drawn = []; scale.apply(this, args); };
	CanvasRenderingContext2D.prototype.fillText = function (text, x, y) { if (y > 0 && y < this.canvas.clientHeight) this.canvas.drawn.push({ text, x, y, alpha: this.globalAlpha }); fillText.call(this, text, x, y); };
	const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility() && !e.closest('g[style*=none]'));
	const textOf = (e) => (e.drawn?.map((label) => label.text).join(' ') ?? e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim();
	addEventListener('error', (event) => probe.errors.push(event.message));
	addEventListener('unhandledrejection', (event) => probe.errors.push(event.reason));
	globalThis.probe = {
		errors: [],
		// inSight reports whether the first match of a selector can be seen at both of its ends.
		inSight(selector) {
			const [found] = shown(selector), box = found?.getBoundingClientRect();
			return !!box && [box.left + 2, box.right - 2].every((x) => found.contains(document.elementFromPoint(x, box.top + box.height / 2)));
		},
		text: (selector) => shown(selector).map(textOf).join(' | '),
		point(selector, text) {
			const found = shown(selector).find((e) => textOf(e).includes(text));
			found?.scrollIntoView({ block: 'nearest' });
			const box = found?.getBoundingClientRect(), label = found?.drawn?.find((label) => label.text === text);
			return box && (label ? [box.x + label.x + 2, box.y + label.y, 0] : [box.x + box.width / 2, box.y + box.height / 2, box.width]);
		},
	};
}`

// tab fails its test if the page logs an error or asks another origin for anything.
type tab struct {
	*testing.T
	driver
	// ctx is set in Chromium.
	ctx context.Context
}

// driver is what tests need of any browser.
type driver interface {
	Navigate(url string) error
	Evaluate(expression string) (string, error)
	Point(x, y float64, clicks int) error
	Press(key string) error
}

type chromium struct{ ctx context.Context }

func (c chromium) Navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

// Press sends the character with the key, as a keyboard does. chromedp sends it apart, where the page cannot prevent it.
func (c chromium) Press(key string) error {
	events := kb.Encode([]rune(key)[0])
	down, up := events[0], events[len(events)-1]
	down.Text = events[len(events)/2].Text
	_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, *down)
	if err == nil {
		_, err = chromedp.Call(c.ctx, input.DispatchKeyEvent, *up)
	}
	return err
}

func (c chromium) Evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) Point(x, y float64, clicks int) error {
	steps := []chromedp.Action[chromedp.Void]{chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y)}
	for n := range clicks {
		steps = append(steps, chromedp.MouseClickXY(x, y, chromedp.ClickCount(n+1)))
	}
	return chromedp.Do(c.ctx, steps...)
}

func save(t *testing.T, p *profile.Profile, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := format.WriteFile(path, p, "jsprof", format.Options{WithSources: true}); err != nil {
		t.Fatal(err)
	}
	return path
}

func serve(t *testing.T, args ...string) string {
	t.Helper()
	url, stop, err := webtest.View(testenv.Binary(t), args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return url
}

func view(t *testing.T, p *profile.Profile) tab { return open(t, serve(t, save(t, p, "app.jsprof"))) }

func open(t *testing.T, url string) tab {
	t.Helper()
	testenv.Installed(t, "chromium")
	parent, err := browser()
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var faults []string
	ctx, stopListening := context.WithCancel(parent)
	b := tab{T: t, driver: chromium{ctx}, ctx: ctx}
	b.must(chromedp.Listen(ctx, func(event any) {
		if fault := faultIn(event, url); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}))
	t.Cleanup(func() {
		stopListening()
		if err := chromedp.Do(parent, chromedp.Navigate("about:blank")); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	b.settle(b.Navigate(url))
	return b
}

func faultIn(event any, home string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("the page threw: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprintf("the page called console.%s", e.Type)
	case *cdplog.EventEntryAdded:
		// One test stops its server. Any other would not get what it waits for.
		if e.Entry.Level == "error" && !strings.Contains(e.Entry.Text, "net::ERR_CONNECTION_") {
			return fmt.Sprintf("the browser logged: %s %s", e.Entry.Text, e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, home) && !strings.HasPrefix(e.Request.URL, "data:") {
			return "the page asked for " + e.Request.URL
		}
	}
	return ""
}

func (b tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// run returns the value of an expression as text.
func (b tab) run(expression string) string {
	b.Helper()
	text, err := b.Evaluate("Promise.resolve(" + expression + ").then(String)")
	b.must(err)
	return text
}

// settle takes the error of an action, and waits for the page to settle.
func (b tab) settle(err error) {
	b.Helper()
	b.must(err)
	b.wait("!document.body || "+webtest.Settled+".then(String)", "true", func(got string) bool { return got == "true" })
}

// do acts in Chromium.
func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.settle(chromedp.Do(b.ctx, steps...))
}

func (b tab) back() {
	b.Helper()
	b.run("new Promise((done) => { addEventListener('popstate', done, { once: true }); history.back() })")
	b.settle(nil)
}

// reload waits until the URL holds a text, and loads the page again.
func (b tab) reload(saved string) {
	b.Helper()
	b.expect("location.hash", saved)
	url := b.run("location.href")
	b.must(b.Navigate("about:blank"))
	b.settle(b.Navigate(url))
}

// wait evaluates an expression until its text is right. It may fail while the page reloads.
func (b tab) wait(expression, want string, right func(string) bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got, err := b.Evaluate("Promise.resolve(" + expression + ").then(String)")
		if err == nil && right(got) {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s\n got: %.1500s (%v)\nwant: %s", expression, got, err, want)
		}
	}
}

func (b tab) expect(expression, want string) {
	b.Helper()
	b.wait(expression, want, func(got string) bool { return strings.Contains(got, want) })
}

// shows waits until the visible matches of a selector, joined by " | ", hold each text.
func (b tab) shows(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.expect(fmt.Sprintf("probe.text(%q)", selector), text)
	}
}

func (b tab) lacks(selector, text string) {
	b.Helper()
	b.wait(fmt.Sprintf("probe.text(%q)", selector), "no "+text, func(got string) bool { return !strings.Contains(got, text) })
}

// find returns the middle and the width of an element that holds a text, or a point on a canvas's label.
func (b tab) find(selector, text string) (x, y, width float64) {
	b.Helper()
	b.shows(selector, text)
	_, err := fmt.Sscan(b.run(fmt.Sprintf("probe.point(%q, %q).join(' ')", selector, text)), &x, &y, &width)
	b.must(err)
	return x, y, width
}

func (b tab) pointAt(selector, text string, clicks int) {
	b.Helper()
	x, y, _ := b.find(selector, text)
	b.settle(b.Point(x, y, clicks))
}

func (b tab) hover(selector, text string)       { b.Helper(); b.pointAt(selector, text, 0) }
func (b tab) click(selector, text string)       { b.Helper(); b.pointAt(selector, text, 1) }
func (b tab) doubleClick(selector, text string) { b.Helper(); b.pointAt(selector, text, 2) }

// press types keys, letting the page settle after each.
func (b tab) press(keys string) {
	b.Helper()
	for _, key := range keys {
		b.settle(b.Press(string(key)))
	}
}

// tour opens every view, layout and colouring, and expects each to draw or to say why it cannot.
func (b tab) tour() {
	b.Helper()
	something := func(selector string) {
		b.Helper()
		b.wait(fmt.Sprintf("probe.text(%q)", selector), "something", func(got string) bool { return strings.Trim(got, " |") != "" })
	}
	b.press("2")
	for _, button := range []string{"Time order", "Category", "Inverted", "Tier", "Merged", "Package"} {
		if text := b.run("probe.text('.choice')"); strings.Contains(text, button) {
			b.click(".choice button", button)
			something(".keys, .empty")
		}
	}
	for _, key := range "345" {
		b.press(string(key))
		something(".window, .empty")
	}
	b.press("1")
	b.shows(".card h2", "Recording")
}
