// Engines times each of jsprof's routes beside the runtime's own profiler, and the
// reading of a V8 log beside node --prof-process. Runs are interleaved, and medians compared.
//
//	go run ./bench/engines [-rounds 5] [-only REGEXP] [-jsprof PATH]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

// race is one job, done by a peer and by jsprof.
type race struct {
	name, peerName string
	// prepare, if set, runs once beforehand.
	prepare, peer, ours []string
	peerEnv             []string
}

func tool(path string) string { return testenv.Root(".tools", path) }

func races(jsprof string) []race {
	record := func(flags string, command ...[]string) []string {
		return slices.Concat([]string{jsprof, "record", "-o", "out.jsprof"}, strings.Fields(flags), []string{"--"}, slices.Concat(command...))
	}
	with := func(program, flags string) []string { return append([]string{program}, strings.Fields(flags)...) }
	node, bun, deno := tool("npm/nodes/node_modules/node24/bin/node"), tool(testenv.BunPath), tool(testenv.DenoPath)
	newerDeno := tool(testenv.NewerDenoPath)
	tsc := []string{tool("npm/programs/node_modules/typescript/lib/_tsc.js"), "--noEmit", "--lib", "es2022,dom", "empty.ts"}

	var list []race
	for _, job := range []struct {
		name string
		args []string
	}{{"loop", []string{"loop.js"}}, {"tsc", tsc}} {
		for _, own := range []string{"--prof", "--cpu-prof"} {
			list = append(list, race{
				name: "node/" + job.name, peerName: "node " + own,
				peer: slices.Concat(with(node, own), job.args), ours: record("--sampler engine", with(node, ""), job.args),
			})
		}
		list = append(list, race{
			name: "bun/" + job.name, peerName: "bun --cpu-prof",
			peer: slices.Concat(with(bun, "--cpu-prof"), job.args), ours: record("", with(bun, ""), job.args),
		}, race{
			name: "deno/" + job.name, peerName: "deno --cpu-prof",
			peer: slices.Concat(with(deno, "run -A --cpu-prof"), job.args), ours: record("", with(deno, "run -A"), job.args),
		}, race{
			name: "deno2/" + job.name, peerName: "deno --cpu-prof",
			peer: slices.Concat(with(newerDeno, "run -A --cpu-prof"), job.args), ours: record("", with(newerDeno, "run -A"), job.args),
		})
	}
	chromium := append(testenv.Chromium("chromium"), "--no-sandbox", "--dump-dom", "page.html")
	firefox := strings.Fields("firefox-esr --headless --new-instance --profile firefox closing.html")
	return append(list,
		race{name: "jsc/loop", peerName: "jsc --sample", peer: with("jsc", "--sample loop.js"), ours: record("", with("jsc", "loop.js"))},
		race{
			name: "chromium/loop", peerName: "--trace-startup", prepare: chromium, ours: record("", chromium),
			peer: slices.Insert(slices.Clone(chromium), 1, strings.Fields("--trace-startup=-*,disabled-by-default-v8.cpu_profiler "+
				"--trace-startup-format=json --trace-startup-file=trace.json --trace-startup-duration=0")...),
		},
		race{
			name: "firefox/loop", peerName: "MOZ_PROFILER_STARTUP", prepare: firefox, peer: firefox, ours: record("", firefox),
			peerEnv: []string{"MOZ_PROFILER_STARTUP=1", "MOZ_PROFILER_SHUTDOWN=gecko.json"},
		},
		race{
			name: "read/tsc", peerName: "node --prof-process", prepare: slices.Concat(with(node, "--prof --no-logfile-per-isolate --logfile=tsc.log"), tsc),
			peer: with(node, "--prof-process tsc.log"), ours: with(jsprof, "report tsc.log"),
		},
	)
}

// cost includes jsprof's own time, and that of every process that was waited for.
type cost struct{ wall, cpu []time.Duration }

func (c *cost) run(dir string, args, env []string) error {
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = dir, slices.Concat(os.Environ(), []string{"HOME=" + dir, "XDG_CACHE_HOME=" + dir, "DENO_NO_UPDATE_CHECK=1"}, env)
	start := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	c.wall = append(c.wall, time.Since(start))
	c.cpu = append(c.cpu, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
	return nil
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func (r *race) run(dir string, rounds int) (err error) {
	var peer, ours cost
	if r.prepare != nil {
		err = new(cost).run(dir, r.prepare, nil)
	}
	for round := 0; round < rounds && err == nil; round++ {
		if err = peer.run(dir, r.peer, r.peerEnv); err == nil {
			err = ours.run(dir, r.ours, nil)
		}
	}
	if err == nil {
		fmt.Printf("%-14s %-21s %6.2f %6.2f %8.2f %6.2f %9.3f %6.3f\n", r.name, r.peerName, median(peer.wall), median(peer.cpu),
			median(ours.wall), median(ours.cpu), median(ours.wall)/median(peer.wall), median(ours.cpu)/median(peer.cpu))
	}
	return err
}

func writeInputs(dir string) error {
	inlined, err := os.ReadFile(testenv.Workload("inlined.js"))
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(dir, "firefox"), 0o700); err != nil {
		return err
	}
	const discardPort = "9"
	// Firefox aborts if it is made to quit while it is still starting, so its page waits.
	for name, text := range map[string]string{
		"loop.js":         strings.Replace(string(inlined), "const end = Date.now() + 3000; Date.now() < end; ", "let i = 0; i < 1000; i++", 1),
		"page.html":       `<script src="loop.js"></script>`,
		"closing.html":    `<script src="loop.js"></script><script>setTimeout(() => close(), 2000)</script>`,
		"empty.ts":        "",
		"firefox/user.js": testenv.FirefoxPreferences(discardPort) + `user_pref("dom.allow_scripts_to_close_windows", true);`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func run(rounds int, only *regexp.Regexp, jsprof string) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if jsprof == "" {
		jsprof = filepath.Join(dir, "bin", "jsprof")
		if output, err := exec.Command("go", "build", "-C", testenv.Root(), "-o", jsprof, "./cmd/jsprof").CombinedOutput(); err != nil {
			return fmt.Errorf("building jsprof: %w\n%s", err, output)
		}
	}
	if err := writeInputs(dir); err != nil {
		return err
	}
	fmt.Printf("%-14s %-21s %6s %6s %8s %6s %9s %6s\n", "seconds", "peer", "wall", "CPU", "jsprof", "CPU", "ratio", "CPU")
	for _, r := range races(jsprof) {
		if only.MatchString(r.name + " " + r.peerName) {
			if err := r.run(dir, rounds); err != nil {
				return err
			}
		}
	}
	return nil
}

func main() {
	rounds := flag.Int("rounds", 5, "runs of each command")
	only := flag.String("only", "", "run only the rows that match this regular expression")
	jsprof := flag.String("jsprof", "", "the binary to measure, by its full path (default: build one)")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err == nil {
		err = run(max(*rounds, 1), pattern, *jsprof)
	}
	if err != nil {
		log.Fatal(err)
	}
}
