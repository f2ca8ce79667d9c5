package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jsprof/jsprof/internal/view/web/webtest"
)

// interactions times keys from their press to the painting of the last answer that they ask for.
func interactions(browser context.Context) error {
	// These select halves and quarters of the recording.
	const selects, zooms = "] , . [ , .", "w w w w s s"
	cases := []struct{ name, fragment, keys string }{
		{"select a time: overview", "view=overview", selects},
		{"select a time: merged graph", "view=flame", selects},
		{"select a time: inverted graph", "view=flame&mode=inverted", selects},
		{"select a time: graph in time order", "view=flame&mode=time", selects},
		{"select a time: functions", "view=functions", selects},
		{"select a time: source", "view=source", selects},
		{"zoom: merged graph", "view=flame", zooms},
		{"zoom: inverted graph", "view=flame&mode=inverted", zooms},
		{"zoom: graph in time order", "view=flame&mode=time", zooms},
		{"select a box", "view=flame", strings.Repeat("ArrowDown ", 6)},
		{"select a function", "view=functions", strings.Repeat("ArrowDown ", 6)},
	}
	fmt.Printf("\n%-36s %8s %8s\n", "answer to a key", "median", "slowest")
	return ours("jsprof", "").inNewTab(browser, func(tab context.Context, _ time.Duration) error {
		for _, c := range cases {
			err := await(tab, `new Promise((resolve) => { onhashchange = () => resolve(); location.hash = '`+c.fragment+`' }).then(() => `+webtest.Settled+`)`)
			if err != nil {
				return err
			}
			times, err := press(tab, strings.Fields(c.keys))
			if err != nil {
				return err
			}
			fmt.Printf("%-36s %5d ms %5d ms\n", c.name, median(times).Milliseconds(), slices.Max(times).Milliseconds())
		}
		return nil
	})
}

func press(tab context.Context, keys []string) ([]time.Duration, error) {
	var times []time.Duration
	for _, key := range keys {
		milliseconds, err := chromedp.Run(tab, chromedp.Evaluate[float64](`(async () => {
			await new Promise((resolve) => setTimeout(resolve, 100));
			const start = performance.now();
			document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key: '`+key+`', bubbles: true }));
			await `+webtest.Settled+`;
			await `+when("true")+`;
			return performance.now() - start;
		})()`, chromedp.EvalAwaitPromise))
		if err != nil {
			return nil, err
		}
		times = append(times, time.Duration(milliseconds*float64(time.Millisecond)))
	}
	return times, nil
}
