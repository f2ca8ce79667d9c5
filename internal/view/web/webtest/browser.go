// Package webtest drives headless Chromium and Firefox for the viewer's tests and benchmark.
package webtest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
)

// The size of a laptop's browser window, inside its frame.
const (
	Width  = 1440
	Height = 810
)

// StartBrowser starts the chromium on PATH. Tabs are opened with chromedp.NewContext.
func StartBrowser(more ...chromedp.ExecAllocatorOption) (browser context.Context, stop func(), err error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, fmt.Errorf("%w; run scripts/setup", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(Width, Height), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	browser, stopBrowser := chromedp.NewContext(allocator)
	stop = func() {
		stopBrowser()
		stopAllocator()
	}
	if err := chromedp.Do(browser); err != nil {
		stop()
		return nil, nil, fmt.Errorf("starting Chromium: %w", err)
	}
	return browser, stop, nil
}

// View starts jsprof view, and returns the URL that it prints.
func View(jsprof string, args ...string) (url string, stop func(), err error) {
	command := exec.Command(jsprof, append([]string{"view", "--no-open"}, args...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("jsprof view printed no URL: %s", &stderr)
	}
	return strings.TrimSpace(line), stop, nil
}

// Settled is an expression whose promise resolves once the page has drawn all that it asked for.
const Settled = `new Promise(function check(resolve) {
	if (document.body?.ariaBusy === 'false') resolve(true);
	else new MutationObserver((_, observer) => {
		observer.disconnect();
		check(resolve);
	}).observe(document, { subtree: true, attributeFilter: ['aria-busy'] });
})`
