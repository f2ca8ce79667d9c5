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
	CanvasRenderingContext2D.prototype.fillText = function (text, x, y) { this.canvas.drawn.push({ text, x, y }); fillText.call(this, text, x, y); };
	const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility() && !e.closest('g[style*=none]'));
	const textOf = (e) => (e.drawn?.map((label) => label.text).join(' ') ?? e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim();
	globalThis.probe = {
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
	ctx context.Context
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
	b := tab{t, ctx}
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
	b.do(chromedp.Navigate(url))
	return b
}

func faultIn(event any, home string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("the page threw: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprintf("the page called console.%s", e.Type)
	case *cdplog.EventEntryAdded:
		if e.Entry.Level == "error" {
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

func evaluate[T any](b tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// do acts, and waits for the page to settle.
func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
	b.wait("!document.body || "+webtest.Settled+".then(String)", "true", func(got string) bool { return got == "true" })
}

// wait evaluates an expression until its text is right. It may fail while the page reloads.
func (b tab) wait(expression, want string, right func(string) bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got, err := evaluate[string](b, "Promise.resolve("+expression+").then(String)")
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
	point, err := evaluate[[3]float64](b, fmt.Sprintf("probe.point(%q, %q)", selector, text))
	b.must(err)
	return point[0], point[1], point[2]
}

func (b tab) click(selector, text string) {
	b.Helper()
	x, y, _ := b.find(selector, text)
	b.do(chromedp.MouseClickXY(x, y))
}

func (b tab) doubleClick(selector, text string) {
	b.Helper()
	x, y, _ := b.find(selector, text)
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

func (b tab) hover(selector, text string) {
	b.Helper()
	x, y, _ := b.find(selector, text)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

// press types keys, letting the page settle after each.
func (b tab) press(keys string) {
	b.Helper()
	for _, key := range keys {
		b.do(chromedp.KeyEvent(string(key)))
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
		if text, _ := evaluate[string](b, "probe.text('.choice')"); strings.Contains(text, button) {
			b.click(".choice button", button)
			something(".toolbar .legend, .empty")
		}
	}
	for _, key := range "345" {
		b.press(string(key))
		something(".window, .empty")
	}
	b.press("1")
	b.shows(".card h2", "Recording")
}
