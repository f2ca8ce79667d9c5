package format_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/internal/view/web/webtest"
	"github.com/jsprof/jsprof/profile"
)

// exported writes a profile whose main thread has 750 ms in heavy, 240 in light
// and 10 in native code, with a pause between them, and whose other threads have 200 and 100.
func exported(t *testing.T, fileName string) string {
	b := analysistest.New()
	b.Meta.Start = time.Unix(1_700_000_000, 0)
	const outer = "(program)@/app/a.js:1:1 line=19;outer@/app/a.js:14:15 line=15 optimized;"
	b.Run(500, outer+"heavy@/app/a.js:7:15 line=8 optimized inlined").Run(10, outer+"deflate kind=native")
	b.Mark(profile.Marker{Kind: profile.MarkerDeopt, Name: "wrong map", Detail: "eager"}, outer+"heavy@/app/a.js:7:15 line=8")
	b.Next.Time += time.Second
	b.Run(240, outer+"light@/app/a.js:3:15 line=4 baseline realm=1").Run(250, outer+"heavy@/app/a.js:7:15 line=9")
	b.Next.Time = 0
	b.On(2, "worker").Run(200, "inWorker@/app/w.js:1:9")
	b.Next.Thread = b.Thread(profile.Thread{PID: 3, TID: 3, Name: "node", Process: "child"})
	b.Run(100, "inChild@/app/c.js:1:9")

	path := filepath.Join(t.TempDir(), fileName)
	name, _ := format.ForPath(path)
	if err := format.WriteFile(path, b.Profile, name, format.Options{}); err != nil {
		t.Fatal(err)
	}
	return path
}

var (
	mainThread = map[string]float64{"heavy": 750, "light": 240, "deflate": 10}
	allThreads = map[string]float64{"heavy": 750, "light": 240, "deflate": 10, "inWorker": 200, "inChild": 100}
)

// shows allows for viewers that guess the length of a thread's last sample.
func shows(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for name, ms := range want {
		if math.Abs(got[name]-ms) > 2 {
			t.Errorf("%s has %g ms, want %g; all: %v", name, got[name], ms, got)
		}
	}
}

func output(t *testing.T, command *exec.Cmd) []byte {
	t.Helper()
	result := testenv.Run(t, command)
	if result.Status != 0 {
		t.Fatalf("%s: %s%s", command, result.Stdout, result.Stderr)
	}
	return []byte(result.Stdout)
}

func devTools(t *testing.T, path string) (self map[string]float64) {
	engine := testenv.Tool(t, "npm/importers/node_modules/@paulirish/trace_engine")
	if err := json.Unmarshal(output(t, exec.Command(testenv.Node(t, "24"), "testdata/devtools.mjs", engine, path)), &self); err != nil {
		t.Fatal(err)
	}
	return self
}

func TestDevToolsLoadsExports(t *testing.T) {
	for _, fileName := range []string{"a.cpuprofile", "a.trace.json"} {
		t.Run(fileName, func(t *testing.T) { shows(t, devTools(t, exported(t, fileName)), allThreads) })
	}
}

func TestDevToolsLoadsALongTrace(t *testing.T) {
	p := analysistest.New().Run(150_000, "first@/a.js:1:9 line=2").Run(50_000, "second@/a.js:5:9").Profile
	path := testenv.WriteFile(t, filepath.Join(t.TempDir(), "long.json"), string(export(t, p, "chrome-trace")))
	want := map[string]float64{"first": 150_000, "second": 50_000}
	shows(t, devTools(t, path), want)
	if back := summarise(must(format.ReadFile(path))).self; !maps.Equal(back, map[string]float64{"first": 150e9, "second": 50e9}) {
		t.Errorf("read back as %v", back)
	}
}

// firefoxProfiler loads a file, and returns a function that decodes the answer to a query.
func firefoxProfiler(t *testing.T, path string) func(answer any, query ...string) {
	// The folder holds a socket, whose path must be short.
	sessions, err := os.MkdirTemp("", "fx")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(sessions) })
	symbols := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(symbols.Close)
	cli := func(args ...string) *exec.Cmd {
		command := exec.Command(testenv.Node(t, "24"), testenv.Tool(t, "npm/importers/node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js"))
		command.Args = append(append(command.Args, args...), "--session", "s")
		command.Env = append(os.Environ(), "PROFILER_CLI_SESSION_DIR="+sessions)
		return command
	}
	// Its own load command detaches the daemon, and waits only half a second for it.
	daemon := cli("--daemon", path, "--symbol-server", symbols.URL)
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		// A client that comes before the daemon has written this removes the daemon's socket.
		var result testenv.Result
		if _, err := os.Stat(filepath.Join(sessions, "current.txt")); err == nil {
			result = testenv.Run(t, cli("profile", "info", "--json"))
			if result.Status == 0 {
				break
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf("the profile did not load: %s%s", result.Stdout, result.Stderr)
		}
	}
	return func(answer any, query ...string) {
		if err := json.Unmarshal(output(t, cli(append(query, "--json")...)), answer); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFirefoxProfilerLoadsExports(t *testing.T) {
	for _, fileName := range []string{"a.firefox.json.gz", "a.gecko.json"} {
		t.Run(fileName, func(t *testing.T) {
			ask, self := firefoxProfiler(t, exported(t, fileName)), map[string]float64{}
			for thread := range 3 {
				var answer struct {
					Functions []struct {
						Name        string
						SelfSamples float64
					}
				}
				ask(&answer, "thread", "functions", "--thread", fmt.Sprint("t-", thread), "--include-idle")
				for _, f := range answer.Functions {
					self[f.Name] += f.SelfSamples
				}
			}
			shows(t, self, allThreads)
			var markers struct{ ByType []struct{ MarkerName string } }
			if ask(&markers, "thread", "markers", "--thread", "t-0"); fmt.Sprint(markers.ByType) != "[{wrong map}]" {
				t.Errorf("markers %v", markers.ByType)
			}
		})
	}
}

func TestSpeedscopeLoadsExports(t *testing.T) {
	testenv.Installed(t, "chromium")
	// It draws with WebGL, which a machine with no GPU has only in software.
	browser, stop, err := webtest.StartBrowser(chromedp.Flag("enable-unsafe-swiftshader", true))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	for fileName, want := range map[string]map[string]float64{"a.speedscope.json": mainThread, "a.cpuprofile": allThreads} {
		t.Run(fileName, func(t *testing.T) {
			path := exported(t, fileName)
			files := http.NewServeMux()
			files.Handle("/", http.FileServer(http.Dir(testenv.Tool(t, "npm/viewers/node_modules/speedscope/dist/release"))))
			files.HandleFunc("/"+fileName, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) })
			server := httptest.NewServer(files)
			defer server.Close()
			tab, closeTab := chromedp.NewContext(browser)
			defer closeTab()
			tab, cancel := context.WithTimeout(tab, 3*time.Minute)
			defer cancel()
			if err := chromedp.Do(tab, chromedp.Navigate(server.URL+"/#view=sandwich&profileURL=/"+fileName)); err != nil {
				t.Fatal(err)
			}
			const table = `new Promise(function check(resolve) {
				const text = [...document.querySelectorAll('tr')].map((row) => [...row.cells].map((cell) => cell.textContent).join('|')).join('\n');
				text.includes('deflate') ? resolve(text) : setTimeout(check, 50, resolve);
			})`
			text, err := chromedp.Run(tab, chromedp.Evaluate[string](table, chromedp.EvalAwaitPromise))
			if err != nil {
				t.Fatal(err)
			}
			shows(t, selfTimes(`\|([\d.]+)ms \(.*\|(\w+)`, text), want)
		})
	}
}

func TestPprofLoadsExports(t *testing.T) {
	top := output(t, exec.Command("go", "tool", "pprof", "-symbolize=none", "-unit=ms", "-top", exported(t, "a.pb.gz")))
	shows(t, selfTimes(`(?m)^ *(\d+)ms .*% +(\w+)`, string(top)), allThreads)
}

// selfTimes reads a table by a pattern that captures milliseconds and then a name.
func selfTimes(pattern, table string) map[string]float64 {
	self := map[string]float64{}
	for _, row := range regexp.MustCompile(pattern).FindAllStringSubmatch(table, -1) {
		ms, _ := strconv.ParseFloat(row[1], 64)
		self[row[2]] += ms
	}
	return self
}
