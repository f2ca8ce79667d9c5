package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jsprof/jsprof/internal/web/webtest"
)

// interactions times keys from their press to the painting of the last answer that they ask for.
func interactions(browser context.Context) error {
	// Each of these selects half of the recording, or a quarter.
	const select6, zoom6 = "] , . Escape [ ]", "w w w w s s"
	cases := []struct{ name, fragment, keys string }{
		{"select a time: overview", "view=overview", select6},
		{"select a time: merged graph", "view=flame", select6},
		{"select a time: inverted graph", "view=flame&mode=inverted", select6},
		{"select a time: graph in time order", "view=flame&mode=time", select6},
		{"select a time: functions", "view=functions", "] , . [ ] ."},
		{"select a time: source", "view=source", select6},
		{"zoom: merged graph", "view=flame", zoom6},
		{"zoom: inverted graph", "view=flame&mode=inverted", zoom6},
		{"zoom: graph in time order", "view=flame&mode=time", zoom6},
		{"select a box", "view=flame", strings.Repeat("ArrowDown ", 6)},
		{"select a function", "view=functions", strings.Repeat("ArrowDown ", 6)},
	}
	tab, closeTab, err := openTab(browser)
	defer closeTab()
	if err != nil {
		return err
	}
	fmt.Printf("\n%-36s %8s %8s\n", "answer to a key", "median", "slowest")
	for _, c := range cases {
		v := ours(c.name, "#"+c.fragment)
		stop, err := v.show(tab)
		if err != nil {
			return err
		}
		times, err := press(tab, strings.Fields(c.keys))
		if stop(); err != nil {
			return err
		}
		fmt.Printf("%-36s %5d ms %5d ms\n", c.name, median(times).Milliseconds(), slices.Max(times).Milliseconds())
	}
	return nil
}

func press(tab context.Context, keys []string) ([]time.Duration, error) {
	var times []time.Duration
	for _, key := range keys {
		// The page clears aria-busy while it draws a frame, so the next task follows that frame's painting.
		milliseconds, err := chromedp.Run(tab, chromedp.Evaluate[float64](`(async () => {
			await new Promise((resolve) => setTimeout(resolve, 100));
			const start = performance.now();
			document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key: '`+key+`', bubbles: true }));
			await `+webtest.Settled+`;
			await new Promise((resolve) => setTimeout(resolve));
			return performance.now() - start;
		})()`, chromedp.EvalAwaitPromise))
		if err != nil {
			return nil, err
		}
		times = append(times, time.Duration(milliseconds*float64(time.Millisecond)))
	}
	return times, nil
}
