// Command viewer times jsprof's viewer beside speedscope and cpupro, in one
// Chromium and on one .cpuprofile, and then times its answers to zooming and selecting.
//
//	go run ./bench/viewer [-samples 1000000] [-runs 3] [-file FILE]
//
// jsprof is timed from the start of its process. The others are timed from the start of
// their page, so the time that their commands take to prepare it is not counted.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jsprof/jsprof/bench/internal/synthetic"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/web/webtest"
)

var (
	samples = flag.Int("samples", 1_000_000, "samples in the generated profile")
	runs    = flag.Int("runs", 3, "times to open each viewer")
	file    = flag.String("file", "", "a .cpuprofile to use in place of the generated one")
	jsprof  = flag.String("jsprof", "", "the binary to time; built if not given")
	peers   = flag.Bool("peers", true, "also time speedscope and cpupro")
	shots   = flag.String("screenshots", "", "a folder for what each viewer shows when its time is taken")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "jsprof-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := prepare(dir); err != nil {
		return err
	}
	// speedscope draws with WebGL, which a machine with no GPU has only in software.
	browser, stop, err := webtest.StartBrowser(chromedp.Flag("enable-unsafe-swiftshader", true))
	if err != nil {
		return err
	}
	defer stop()
	if err := firstPictures(browser, dir); err != nil {
		return err
	}
	return interactions(browser)
}

func prepare(dir string) error {
	var commands []*exec.Cmd
	if *file == "" {
		*file = filepath.Join(dir, "generated.cpuprofile")
		if err := format.WriteFile(*file, synthetic.Profile(*samples), "cpuprofile", format.Options{}); err != nil {
			return err
		}
	}
	if *jsprof == "" {
		*jsprof = filepath.Join(dir, "jsprof")
		commands = append(commands, exec.Command("go", "build", "-o", *jsprof, testenv.Root("cmd", "jsprof")))
	}
	if *peers {
		node := testenv.Root(".tools", "conda", "node24", "bin", "node")
		commands = append(commands, exec.Command(node, module("cpupro/bin/cpupro"), *file, "--no-open", "-o", dir, "-f", "cpupro.html"))
	}
	for _, command := range commands {
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, out)
		}
	}
	p, err := format.ReadFile(*file)
	if err == nil {
		fmt.Printf("%d samples, %d stacks, %d functions\n\n", p.Samples.Len(), len(p.Stacks), len(p.Functions))
	}
	return err
}

func module(path string) string { return testenv.Root(".tools/npm/viewers/node_modules", path) }

// viewer is one way to open the file.
type viewer struct {
	name string
	open func() (url string, stop func(), err error)
	// shows is an expression that is true once the first picture is in the document.
	shows string
}

func ours(name, fragment string) viewer {
	return viewer{name, func() (string, func(), error) {
		url, stop, err := webtest.View(*jsprof, *file)
		return url + fragment, stop, err
	}, `document.body?.ariaBusy === 'false'`}
}

func firstPictures(browser context.Context, dir string) error {
	files := http.NewServeMux()
	files.Handle("/speedscope/", http.StripPrefix("/speedscope", http.FileServer(http.Dir(module("speedscope/dist/release")))))
	files.HandleFunc("/profile.cpuprofile", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, *file) })
	files.Handle("/", http.FileServer(http.Dir(dir)))
	server := httptest.NewServer(files)
	defer server.Close()
	served := func(path string) func() (string, func(), error) {
		return func() (string, func(), error) { return server.URL + path, func() {}, nil }
	}
	viewers := []viewer{ours("jsprof", ""), ours("jsprof, flame graph", "#view=flame")}
	if *peers {
		viewers = append(viewers,
			viewer{"speedscope", served("/speedscope/#profileURL=/profile.cpuprofile"), `document.querySelectorAll('canvas').length > 1`},
			viewer{"cpupro", served("/cpupro.html"), `[...document.body?.children ?? []].some((e) => e.shadowRoot?.querySelector('.view-table-row'))`})
	}
	times := make([][]time.Duration, len(viewers))
	for range *runs {
		for i, v := range viewers {
			took, err := v.firstPicture(browser)
			if err != nil {
				return fmt.Errorf("%s: %w", v.name, err)
			}
			times[i] = append(times[i], took)
		}
	}
	fmt.Printf("%-36s %8s %8s\n", "first picture", "median", "ratio")
	for i, v := range viewers {
		fmt.Printf("%-36s %5d ms %7.1fx\n", v.name, median(times[i]).Milliseconds(), float64(median(times[i]))/float64(median(times[0])))
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// painted resolves after the next frame has been painted.
const painted = `new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))`

func openTab(browser context.Context) (context.Context, func(), error) {
	tab, closeTab := chromedp.NewContext(browser)
	return tab, closeTab, chromedp.Do(tab, chromedp.EmulateViewport(webtest.Width, webtest.Height))
}

func (v *viewer) show(tab context.Context) (stop func(), err error) {
	url, stop, err := v.open()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(tab, 2*time.Minute)
	defer cancel()
	if err = chromedp.Do(ctx, chromedp.Navigate(url)); err == nil {
		wait := `new Promise(function check(resolve) { (` + v.shows + `) ? resolve(` + painted + `) : setTimeout(check, 5, resolve) })`
		_, err = chromedp.Run(ctx, chromedp.Evaluate[any](wait, chromedp.EvalAwaitPromise))
	}
	if err != nil {
		stop()
	}
	return stop, err
}

func (v *viewer) firstPicture(browser context.Context) (time.Duration, error) {
	tab, closeTab, err := openTab(browser)
	defer closeTab()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	stop, err := v.show(tab)
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	defer stop()
	if *shots == "" {
		return took, nil
	}
	picture, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*shots, v.name+".png"), picture, 0o600)
	}
	return took, err
}
