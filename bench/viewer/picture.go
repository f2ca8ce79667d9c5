package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
)

// viewer opens the file in a tab, and returns when its clock started. Its first picture is
// in the document once the expression shows is true.
type viewer struct {
	name  string
	open  func(tab context.Context) (start time.Time, stop func(), err error)
	shows string
}

func ours(name, fragment string) viewer {
	return viewer{name, func(tab context.Context) (time.Time, func(), error) {
		start := time.Now()
		url, stop, err := webtest.View(*jsprof, *file)
		if err != nil {
			return start, func() {}, err
		}
		return start, stop, chromedp.Do(tab, chromedp.Navigate(url+fragment))
	}, `document.body?.ariaBusy === 'false'`}
}

func speedscope(origin string) viewer {
	return viewer{"speedscope", func(tab context.Context) (time.Time, func(), error) {
		return time.Now(), func() {}, chromedp.Do(tab, chromedp.Navigate(origin+"/speedscope/dist/release/#profileURL=/profile.cpuprofile"))
	}, `document.querySelectorAll('canvas').length > 1`}
}

func cpupro(origin string) viewer {
	const root = `document.querySelector('body > div')?.shadowRoot`
	return viewer{"cpupro", func(tab context.Context) (start time.Time, stop func(), err error) {
		if err = chromedp.Do(tab, chromedp.Navigate(origin+"/cpupro/build/app.html")); err == nil {
			err = await(tab, when(root+`?.querySelector('.page')`)+`.then(async () => {
				globalThis.dropped = new DataTransfer();
				dropped.items.add(new File([await (await fetch('/profile.cpuprofile')).blob()], 'profile.cpuprofile'));
			})`)
		}
		if start = time.Now(); err == nil {
			err = await(tab, root+`.querySelector('.discovery').dispatchEvent(new DragEvent('drop', { dataTransfer: dropped }))`)
		}
		return start, func() {}, err
	}, root + `.querySelector('.view-table-row')`}
}

// when returns a promise of the painting of the first frame in which a condition holds.
func when(condition string) string {
	return `new Promise(function check(resolve) {
		if (` + condition + `) requestAnimationFrame(() => setTimeout(resolve));
		else setTimeout(check, 5, resolve);
	})`
}

func await(tab context.Context, expression string) error {
	ctx, cancel := context.WithTimeout(tab, *patience)
	defer cancel()
	_, err := chromedp.Run(ctx, chromedp.Evaluate[any](expression, chromedp.EvalAwaitPromise))
	return err
}

// inNewTab opens a viewer, and calls use with the time that its first picture took.
func (v viewer) inNewTab(browser context.Context, use func(tab context.Context, took time.Duration) error) error {
	tab, closeTab := chromedp.NewContext(browser)
	defer closeTab()
	// The pause lets the browser finish opening this tab and closing the last.
	if err := chromedp.Do(tab, chromedp.EmulateViewport(webtest.Width, webtest.Height), chromedp.Sleep(time.Second)); err != nil {
		return err
	}
	start, stop, err := v.open(tab)
	defer stop()
	if err == nil {
		err = await(tab, when(v.shows))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", v.name, err)
	}
	return use(tab, time.Since(start))
}

func firstPictures(browser context.Context) error {
	files := http.NewServeMux()
	files.Handle("/", http.FileServer(http.Dir(testenv.Root(".tools/npm/viewers/node_modules"))))
	files.HandleFunc("/profile.cpuprofile", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, *file) })
	server := httptest.NewServer(files)
	defer server.Close()

	viewers := []viewer{ours("jsprof", ""), ours("jsprof, flame graph", "#view=flame"), speedscope(server.URL), cpupro(server.URL)}
	times := make([][]time.Duration, len(viewers))
	for range *runs {
		for i, v := range viewers {
			err := v.inNewTab(browser, func(tab context.Context, took time.Duration) error {
				times[i] = append(times[i], took)
				return screenshot(tab, v.name)
			})
			if err != nil {
				return err
			}
		}
	}
	fmt.Printf("%-36s %8s %8s\n", "first picture", "median", "ratio")
	for i, v := range viewers {
		fmt.Printf("%-36s %5d ms %7.1fx\n", v.name, median(times[i]).Milliseconds(), float64(median(times[i]))/float64(median(times[0])))
	}
	return nil
}

func screenshot(tab context.Context, name string) error {
	if *shots == "" {
		return nil
	}
	picture, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(*shots, name+".png"), picture, 0o600)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
