package agent

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// service spends three quarters of its time in heavy and the rest in light, until it is killed.
const service = `// CANARY in the source
function heavy(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
function light(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
function request() { const n = 1e5 * (1 + Math.random()) | 0; return heavy(3 * n) + light(n); }
console.log('ready');
for (;;) globalThis.sink = request();
`

// child is a process whose output can be read while it runs.
type child struct {
	*exec.Cmd
	t    *testing.T
	path string
}

func start(t *testing.T, env []string, args ...string) child {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	c := child{exec.Command(args[0], args[1:]...), t, out.Name()}
	c.Stdout, c.Stderr, c.Dir, c.Env = out, out, t.TempDir(), append([]string{}, env...)
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.kill)
	return c
}

func (c child) kill()       { _ = c.Process.Kill(); _ = c.Wait() }
func (c child) pid() string { return strconv.Itoa(c.Process.Pid) }

func (c child) output() string {
	text, _ := os.ReadFile(c.path)
	return string(text)
}

func (c child) await(what string, happened func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s; output:\n%s", what, c.output())
		}
	}
}

func (c child) awaitOutput(pattern string) []string {
	c.t.Helper()
	wanted := regexp.MustCompile(pattern)
	c.await(pattern, func() bool { return wanted.MatchString(c.output()) })
	return wanted.FindStringSubmatch(c.output())
}

func (c child) stop() {
	c.t.Helper()
	_ = c.Process.Signal(syscall.SIGTERM)
	if err := c.Wait(); err != nil {
		c.t.Fatalf("%v\n%s", err, c.output())
	}
}

func (c child) get(path string) string {
	c.t.Helper()
	response, err := http.Get(c.awaitOutput(`(http://\S+)/metrics`)[1] + path)
	if err != nil {
		c.t.Fatalf("%v\n%s", err, c.output())
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func (c child) metric(name string) float64 {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.get("/metrics"), "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	if err != nil {
		c.t.Fatalf("metric %s: %v", name, err)
	}
	return value
}

func (c child) awaitMetric(name string, atLeast float64) {
	c.t.Helper()
	c.await(fmt.Sprint(name, " to reach ", atLeast), func() bool { return c.metric(name) >= atLeast })
}

func startService(t *testing.T, name string, env ...string) child {
	t.Helper()
	dir := t.TempDir()
	for file, text := range map[string]string{"server.js": service, "package.json": fmt.Sprintf(`{"name": %q, "version": "1.2.3"}`, name)} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := start(t, append(env, "TOKEN=CANARY"), testenv.Node(t, "24"), "--no-turbo-inlining", "--no-maglev-inlining", filepath.Join(dir, "server.js"), "--password=CANARY")
	c.awaitOutput("ready")
	return c
}

func startAgent(t *testing.T, env []string, args ...string) child {
	t.Helper()
	defaults := []string{testenv.Binary(t), "agent", "--interval=1s", "--listen=:0", "--cpu-budget=200", "--spool", t.TempDir()}
	return start(t, env, append(defaults, args...)...)
}

func cpuTime(t *testing.T, c child) time.Duration {
	text, _ := os.ReadFile("/proc/" + c.pid() + "/schedstat")
	var running time.Duration
	if _, err := fmt.Sscan(string(text), &running); err != nil {
		t.Fatal(err)
	}
	return running
}

// backendFlags are the agent's flags for the servers of testbackends.
var backendFlags = map[string]string{"collector": "--otlp", "pyroscope": "--pyroscope"}

func startBackend(t *testing.T, kind string) (server child, url string) {
	t.Helper()
	testenv.Needs(t, "builds of the Collector and Pyroscope")
	backends := testenv.Root("dist", "test", "testbackends")
	build := exec.Command("go", "build", "-o", backends, ".")
	build.Dir = "testbackends"
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	return start(t, nil, backends, kind, free.Addr().String()), "http://" + free.Addr().String()
}

func TestRealBackEndsGetTheRightStacksWeightsAndLabels(t *testing.T) {
	host, _ := os.Hostname()
	for kind, flag := range backendFlags {
		t.Run(kind, func(t *testing.T) {
			server, url := startBackend(t, kind)
			target := startService(t, "shop")
			// The program gets no time but what the agent can see.
			_ = target.Process.Signal(syscall.SIGSTOP)
			agent := startAgent(t, []string{"OTEL_RESOURCE_ATTRIBUTES=k8s.pod.name=shop-1"}, flag, url, "--rate=500", "--pid", target.pid())
			agent.awaitMetric("jsprof_processes", 1)
			before := cpuTime(t, target)
			_ = target.Process.Signal(syscall.SIGCONT)
			agent.awaitMetric("jsprof_delivered_samples_total", 1500)
			used := cpuTime(t, target) - before
			target.kill()
			if err := agent.Wait(); err != nil {
				t.Fatalf("%v\n%s", err, agent.output())
			}

			var total time.Duration
			byLeaf := map[string]time.Duration{}
			for line := range strings.Lines(server.output()) {
				var s struct {
					Labels     map[string]string
					Type, Unit string
					Start      int64
					Stack      []string
					Value      time.Duration
				}
				if err := json.Unmarshal([]byte(line), &s); err != nil {
					t.Fatalf("%v in %s", err, line)
				}
				for key, want := range map[string]string{"service.name": "shop", "service.version": "1.2.3", "host.name": host, "k8s.pod.name": "shop-1"} {
					if s.Labels[key]+s.Labels[strings.ReplaceAll(key, ".", "_")] != want || time.Since(time.Unix(0, s.Start)).Abs() > 10*time.Minute {
						t.Fatalf("want %s=%s and a recent start in %s", key, want, line)
					}
				}
				if s.Type == "cpu" && s.Unit == "nanoseconds" {
					if total += s.Value; len(s.Stack) > 1 && s.Stack[1] == "request" {
						byLeaf[s.Stack[0]] += s.Value
					}
				}
			}
			// One standard deviation of a share is 1.1 points. The two clocks differ by what a hypervisor takes.
			heavy, light := byLeaf["heavy"].Seconds()/total.Seconds(), byLeaf["light"].Seconds()/total.Seconds()
			if heavy < 0.65 || heavy > 0.82 || light < 0.18 || light > 0.32 || total < used*2/3 || total > used*3/2 {
				t.Errorf("heavy %.2f and light %.2f of %v; want 0.75 and 0.25 of %v\n%s", heavy, light, total, used, agent.output())
			}
		})
	}
}

// collector answers with a status that the test sets, and keeps what it accepts.
type collector struct {
	*httptest.Server
	mutex    sync.Mutex
	status   int
	accepted [][]byte
}

func newCollector(t *testing.T, status int) *collector {
	c := &collector{status: status}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reader, err := gzip.NewReader(r.Body)
		if err != nil {
			return // the agent was killed
		}
		body, err := io.ReadAll(reader)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if w.WriteHeader(c.status); c.status == http.StatusOK && err == nil {
			c.accepted = append(c.accepted, body)
		}
		fmt.Fprint(w, r.Header)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *collector) answer(status int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.status = status
}

func (c *collector) bodies() [][]byte {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.accepted)
}

func (c *collector) saw(text string) bool {
	return bytes.Contains(bytes.Join(c.bodies(), nil), []byte(text))
}

func TestAnOutageAndAKillLoseOnlyTheIntervalInProgress(t *testing.T) {
	server, target := newCollector(t, http.StatusServiceUnavailable), startService(t, "shop")
	env, args := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_HEADERS=X-Key=CANARY"}, []string{"--pid", target.pid(), "--spool", t.TempDir()}
	first := startAgent(t, env, args...)
	first.awaitMetric("jsprof_spool_requests", 3)
	if health := first.get("/healthz"); health != "ok\n" {
		t.Errorf("health: %s", health)
	}
	taken := first.metric("jsprof_samples_total")
	first.awaitMetric("jsprof_spool_requests", first.metric("jsprof_spool_requests")+2)
	first.kill()
	killed := time.Now()

	second := startAgent(t, env, args...)
	second.awaitMetric("jsprof_retries_total", 1)
	server.answer(http.StatusOK)
	second.await("an empty spool", func() bool { return second.metric("jsprof_spool_requests") == 0 })
	second.stop()

	var weight, end time.Duration
	var origin time.Time
	for i, body := range server.bodies() {
		p, err := format.Read(bytes.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			origin = p.Meta.Start
		}
		if p.Meta.Start.After(killed) {
			break
		}
		if p.Meta.Start.Sub(origin) < end-100*time.Millisecond {
			t.Errorf("request %d repeats an interval", i)
		}
		end = p.Meta.Start.Sub(origin) + p.Meta.Duration
		for _, value := range p.Column(profile.SampleCount) {
			weight += time.Duration(value) * p.Meta.Period
		}
	}
	if want := time.Duration(taken) * 10 * time.Millisecond; weight < want {
		t.Errorf("%v arrived from before the kill, want at least %v", weight, want)
	}
	if logs := first.output() + second.output(); server.saw("CANARY") || strings.Contains(logs, "CANARY") || !server.saw("heavy") {
		t.Errorf("a secret was sent or logged, or no function was:\n%s", logs)
	}
}

func TestRefusedSamplesAreCounted(t *testing.T) {
	server, target := newCollector(t, http.StatusBadRequest), startService(t, "shop")
	agent := startAgent(t, nil, "--otlp", server.URL, "--pid", target.pid())
	agent.awaitMetric(`jsprof_dropped_samples_total{reason="refused"}`, 1)
	if retries := agent.metric("jsprof_retries_total"); retries != 0 {
		t.Errorf("%v retries", retries)
	}
	agent.stop()
	if !regexp.MustCompile(`samples taken, 0 delivered.* dropped \(refused\)\n`).MatchString(agent.output()) {
		t.Error(agent.output())
	}
}

func TestProcessesAreFoundAsTheyComeAndGo(t *testing.T) {
	if !testenv.OwnPIDNamespace(t) {
		return
	}
	server, early := newCollector(t, http.StatusOK), startService(t, "early-service")
	start(t, nil, "/bin/sleep", "600")
	agent := startAgent(t, nil, "--otlp", server.URL)
	agent.await("the first service", func() bool { return server.saw("early-service") })
	early.kill()
	agent.await("its end", func() bool { return agent.metric("jsprof_processes") == 0 })
	startService(t, "unused-name", "OTEL_SERVICE_NAME=late-service")
	agent.await("the second service", func() bool { return server.saw("late-service") })
	if agent.stop(); server.saw("unused-name") || server.saw("sleep") {
		t.Error("a wrong name was sent")
	}
}

func TestTheRateFallsToMeetTheBudgetAndSamplingGoesOn(t *testing.T) {
	for _, sampler := range []string{"perf", "ptrace"} {
		dir, target := t.TempDir(), startService(t, "shop")
		agent := startAgent(t, nil, "--dir", dir, "--pid", target.pid(), "--sampler", sampler, "--rate=5000", "--cpu-budget=0.2")
		agent.await("a lower rate", func() bool { return agent.metric("jsprof_sample_rate_hertz") <= 500 })
		agent.await("samples that weigh more", func() bool {
			paths, _ := filepath.Glob(filepath.Join(dir, "*"))
			p, err := format.ReadFile(paths[0])
			return err == nil && p.Samples.Len() > 0 && p.Samples.Values[0][p.Samples.Len()-1] >= int64(1500*time.Microsecond)
		})
		agent.stop()
		target.kill()
	}
}

func TestAHistoryIsReadAsOneProfileByClockTime(t *testing.T) {
	dir, target := t.TempDir(), startService(t, "shop")
	var middle string
	for range 3 {
		agent := startAgent(t, nil, "--dir", dir, "--pid", target.pid())
		agent.awaitMetric("jsprof_delivered_samples_total", 20)
		middle = time.Now().Format(time.RFC3339Nano)
		agent.awaitMetric("jsprof_delivered_samples_total", agent.metric("jsprof_samples_total")+60)
		agent.stop()
	}
	report := func(args ...string) (r struct{ Samples int }) {
		out := testenv.JSProf(t, append([]string{"report", dir, "--json"}, args...)...).Stdout
		if err := json.Unmarshal([]byte(out), &r); err != nil || !strings.Contains(out, `"heavy"`) {
			t.Fatalf("%v\n%s", err, out)
		}
		return r
	}
	files, _ := os.ReadDir(dir)
	all, before, after := report().Samples, report("--to", middle).Samples, report("--from", middle).Samples
	if len(files) != 3 || before+after != all {
		t.Fatalf("%d files hold %d samples: %d before %s and %d after", len(files), all, before, middle, after)
	}
	if recent, last := report("--from", "-5m").Samples, report("--from", "-500ms").Samples; recent != all || 2*last >= all {
		t.Errorf("the last five minutes hold %d of %d samples, and the last half second %d", recent, all, last)
	}
	oldest := filepath.Join(dir, files[0].Name())
	if err := errors.Join(os.WriteFile(oldest, []byte{0}, 0o600), os.Chtimes(oldest, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
		t.Fatal(err)
	}
	if got := report("--from", middle).Samples; got != after {
		t.Errorf("%d samples, want %d whatever is in a file from long before", got, after)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	notJavaScript := start(t, nil, "/bin/sleep", "600")
	const nobody = "--pid=2147483647"
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{nobody}, 2, "give one of"},
		{[]string{nobody, "--dir=d", "--otlp=http://127.0.0.1:1"}, 2, "give one of"},
		{[]string{nobody, "--otlp=127.0.0.1:1"}, 2, "must be a URL"},
		{[]string{nobody, "--dir=d", "--interval=0s"}, 2, "--interval"},
		{[]string{nobody, "--dir=/dev/null/d"}, 1, "not a directory"},
		{[]string{nobody, "--dir=d"}, 1, "no process"},
		{[]string{"--pid", notJavaScript.pid(), "--dir=d"}, 1, "no Node.js"},
	} {
		command := exec.Command(testenv.Binary(t), append([]string{"agent"}, c.args...)...)
		command.Dir, command.Env = t.TempDir(), []string{}
		if got := testenv.Run(t, command); got.Status != c.status || !strings.Contains(got.Stderr, c.says) {
			t.Errorf("%q: %+v", c.args, got)
		}
	}
}

func TestUploadsHoldNothingThatWasMadeAtRunTime(t *testing.T) {
	const secret = "zq7Kx9vw"
	server := newCollector(t, http.StatusOK)
	script := testenv.Root("internal", "share", "testdata", "secrets.mjs")
	target := start(t, []string{"SECRET=" + secret, "WAIT=1"}, testenv.Node(t, "24"), script)
	target.awaitOutput("ready")
	agent := startAgent(t, nil, "--otlp", server.URL, "--rate=500", "--pid", target.pid())
	agent.awaitMetric("jsprof_processes", 1)
	_ = target.Process.Signal(syscall.SIGUSR2)
	if err := errors.Join(target.Wait(), agent.Wait()); err != nil {
		t.Fatalf("%v\n%s%s", err, target.output(), agent.output())
	}
	for text, want := range map[string]bool{secret: false, "builtPattern": true, "RegExp: (hidden ": true, "RegExp: (?:spelled": true, "spelledWasm": true} {
		if server.saw(text) != want {
			t.Errorf("%q was sent: %v, want %v", text, !want, want)
		}
	}
}

func TestUploadsOfOwnFramesLeaveOutDependencies(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"node_modules/dep/index.js": {Data: []byte(`module.exports = function theirLoop() { for (let i = 0; i < 1e7; i++); };`)},
		"app.js":                    {Data: []byte(`const dep = require('dep'); console.log('ready'); setInterval(function ourCaller() { dep(); });`)},
	}); err != nil {
		t.Fatal(err)
	}
	target := start(t, nil, testenv.Node(t, "24"), filepath.Join(dir, "app.js"))
	target.awaitOutput("ready")
	for frames, theirs := range map[string]bool{"js": true, "own": false} {
		server := newCollector(t, http.StatusOK)
		agent := startAgent(t, nil, "--otlp", server.URL, "--rate=200", "--frames", frames, "--pid", target.pid())
		agent.awaitMetric("jsprof_delivered_samples_total", 50)
		agent.stop()
		if !server.saw("ourCaller") || server.saw("theirLoop") != theirs {
			t.Errorf("--frames %s sent our function: %v, and theirs: %v", frames, server.saw("ourCaller"), server.saw("theirLoop"))
		}
	}
}
