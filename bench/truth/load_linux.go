package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// A crowd is more work at once than the machine has processors for. Each splits its hot loops 75 to 25.
type crowd struct {
	name    string
	command []string
}

func crowds() []crowd {
	workers, tests := testenv.Workload("workers.js"), filepath.Join(scratch, "tests")
	must.Succeed(os.MkdirAll(tests, 0o755))
	text := string(must.Get(os.ReadFile(workers)))
	functions := text[strings.Index(text, "function major"):strings.Index(text, "if (isMainThread)")]
	for i := range 16 {
		must.Succeed(os.WriteFile(filepath.Join(tests, fmt.Sprint(i, ".test.js")),
			[]byte(functions+"test('loops', () => { for (let i = 0; i < 150; i++) { major(3e5); minor(1e5); } }, 1e6);"), 0o644))
	}
	return []crowd{
		{name: "32 workers", command: []string{node(0), workers, "32"}},
		{name: "100 workers", command: []string{node(0), workers, "100"}},
		{name: "16 processes", command: []string{"sh", "-c", `for i in $(seq 16); do "$@" & done; wait`, "sh", node(0), workers, "1"}},
		{name: "Jest, 8 at once", command: []string{
			node(0), testenv.Root(".tools/npm/causes/node_modules/jest/bin/jest.js"), "--silent", "--maxWorkers=8", "--no-cache",
			"--config", fmt.Sprintf(`{"rootDir": %q, "transform": {}, "cacheDirectory": "%s/cache-%d"}`, tests, scratch, os.Getpid()),
		}},
	}
}

// load needs root, to become another user and to make a control group.
func load() {
	quota := must.Get(testenv.Limit(1))
	defer quota.Remove()
	for _, c := range crowds() {
		for _, as := range []struct {
			name   string
			prefix []string
		}{
			{name: "root"},
			{name: "unprivileged", prefix: []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}},
			{name: "under a quota", prefix: quota.Prefix()},
		} {
			if strings.Contains(c.name+", "+as.name, *only) {
				measureCrowd(c, as.name, as.prefix)
			}
		}
	}
}

func measureCrowd(c crowd, setting string, prefix []string) {
	// The shell prints what the kernel charged its children, and jsprof's peak memory.
	const wrapper = `"$@" >/dev/null 2>&1; times; grep VmHWM /proc/$PPID/status`
	var lost, totals, shares, unknown, memory []float64
	for range scaled(3) {
		must.Succeed(os.RemoveAll(filepath.Join(scratch, fmt.Sprint("cache-", os.Getpid()))))
		p, out := record(prefix, slices.Concat([]string{"--", "bash", "-c", wrapper, "bash"}, c.command)...)
		fields := strings.Fields(out)
		charged := must.Get(time.ParseDuration(fields[2])) + must.Get(time.ParseDuration(fields[3]))
		var kilobytes float64
		must.Get(fmt.Sscan(fields[5], &kilobytes))
		sum := analysis.Weigh(p).Totals
		lost = append(lost, 100*float64(sum.Quality.Lost)/float64(sum.Quality.Lost+sum.Samples))
		totals = append(totals, 100*float64(sum.Weight)/float64(charged)*(1-share(p, "(not sampled)")/100))
		shares = append(shares, 100*share(p, "major")/share(p, "major", "minor"))
		unknown, memory = append(unknown, share(p, profile.NameUnknown)), append(memory, kilobytes/1024)
	}
	fmt.Printf("%s, %s: at most %.1f%% lost; samples hold %s%% of the kernel's total; major has %s of a true 75; %s%% has an unknown frame; %.0f MB\n",
		c.name, setting, slices.Max(lost), spread(totals), spread(shares), spread(unknown), slices.Max(memory))
}

// spread gives a mean and its standard error.
func spread(values []float64) string {
	var mean, squares float64
	n := float64(len(values))
	for _, v := range values {
		mean += v / n
	}
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return fmt.Sprintf("%.1f ± %.1f", mean, math.Sqrt(squares/max(n-1, 1)/n))
}
