package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// decode runs jsprof with --json.
func (s setting) decode(t *testing.T, into any, args ...string) {
	t.Helper()
	got := testenv.Run(t, s.jsprof(t, append(args, "--json")...))
	if err := json.Unmarshal([]byte(got.Stdout), into); err != nil {
		t.Fatalf("jsprof %q: %v\n%s", args, err, got.Stderr)
	}
}

// marked returns a frame's name if its line of a workload ends with that name, and else says where it is.
func marked(t *testing.T, f dumpedFrame) string {
	t.Helper()
	text, err := os.ReadFile(f.File)
	if lines := strings.Split(string(text), "\n"); err == nil && f.Line > 0 && f.Line <= len(lines) && strings.HasSuffix(lines[f.Line-1], "// "+f.Name) {
		return f.Name
	}
	return fmt.Sprintf("%s:%d", f.Name, f.Line)
}

// waits returns what dump --async counts, each as one line of text.
func (s setting) waits(t *testing.T, pid string) map[string]int {
	t.Helper()
	var dump struct {
		Pending, Handles []struct {
			Count        int
			Kind, Detail string
			Delay        float64
			Frames       []dumpedFrame
		}
	}
	s.decode(t, &dump, "dump", "--async", "--pid", pid)
	counts := map[string]int{}
	for _, wait := range slices.Concat(dump.Pending, dump.Handles) {
		words := []string{wait.Kind, wait.Detail}
		if wait.Delay != 0 {
			words = append(words, fmt.Sprint(wait.Delay/1000))
		}
		for _, f := range wait.Frames {
			words = append(words, marked(t, f))
		}
		key := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
		if counts[key] != 0 {
			t.Errorf("%q is listed twice", key)
		}
		counts[key] = wait.Count
	}
	return counts
}

func TestDumpSaysWhatAHungProcessWaitsFor(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		target := start(t, s.command(t, s.node(t), "--expose-gc", workload(t, "hung.js")))
		address := "127.0.0.1:" + target.line(t)
		want := map[string]int{
			"take transfer handle": 300, "nap sleepers": 3, "lines reader": 1, "left right": 1, "stranded:3": 1,
			"timer 3600 nap sleepers": 3, "timer 100000 stranded:3": 1, "interval unref'd 7200 neverCalled:50": 1,
			"tcp listening on " + address: 1, "tcp accepted on " + address: 2, "tcp to " + address: 2,
			"wakeup by a worker, a message port or an addon": 1,
		}
		s.awaitFrame(t, target.pid(), profile.NameIdle)
		got := s.waits(t, target.pid())
		got["left right"] += got["right left"]
		delete(got, "right left")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got)\n%s", diff)
		}
	}, sharedBuild, withoutPerf)
}

// counts returns when a recording has counted the suspended functions, within a span since its start.
func (r *recording) counts(from, to time.Duration) (times []time.Duration) {
	for i, awaited := range r.Column(profile.AwaitTime) {
		// The samples of one count lie closer together than this, and two counts further apart.
		if at := r.samples[i].time; awaited > 0 && at >= from && at < to && (times == nil || at-times[len(times)-1] > 5*time.Millisecond) {
			times = append(times, at)
		}
	}
	return times
}

// checkAwaited attaches to a process, and holds each line's share of the awaited time against what the process measures.
// It returns the file of the recording, which goes on.
func (s setting) checkAwaited(t *testing.T, pid string, truth func() []byte, flags ...string) (path string) {
	t.Helper()
	const counts, points = 40, 5
	path = filepath.Join(scratch(t), "out.jsprof")
	start(t, s.jsprof(t, append([]string{"record", "--async", "-o", path, "--pid", pid}, flags...)...))
	awaitCounts := func(from time.Duration, times int) *recording {
		return awaitRecording(t, path, "counts of suspended functions", func(r *recording) bool { return len(r.counts(from, math.MaxInt64)) >= times })
	}
	began := awaitCounts(0, 1).Meta.Start
	read := func() (sums map[string]float64, at time.Duration) {
		if err := json.Unmarshal(truth(), &sums); err != nil {
			t.Fatal(err)
		}
		return sums, time.Since(began)
	}
	before, from := read()
	awaitCounts(from, counts)
	after, to := read()
	r := awaitCounts(to, 1)

	var report struct {
		Weight float64
		Rows   []struct {
			dumpedFrame
			Self float64
		}
	}
	s.decode(t, &report, "report", path, "--value", "await", "--by", "line", "--from", from.String(), "--to", to.String())
	got, whole := map[string]float64{}, 0.0
	for _, row := range report.Rows {
		got[marked(t, row.dumpedFrame)] += row.Self
	}
	for name := range after {
		whole += after[name] - before[name]
	}
	for name := range after {
		share, want := 100*got[name]/report.Weight, 100*(after[name]-before[name])/whole
		if t.Logf("%s: %.1f%%, and %.1f%% in truth", name, share, want); !(math.Abs(share-want) < points) {
			t.Errorf("%s is not within %d points; by line: %v", name, points, got)
		}
	}
	// A count stands for the time since the one before it.
	covered := slices.Max(r.counts(0, to)) - slices.Max(r.counts(0, from))
	waiting, want := report.Weight/covered.Seconds()/1000, whole/(to-from).Seconds()/1000
	if t.Logf("%.1f were waiting on average, and %.1f in truth", waiting, want); math.Abs(waiting/want-1) > 0.2 {
		t.Error("the whole is far from the truth")
	}
	return path
}

func TestAwaitedTimeOfABusyLoop(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		// A small young space makes for many collections, and cheap counts.
		command := s.command(t, s.node(t), "--max-semi-space-size=2", workload(t, "awaits.js"))
		input, err := command.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		target := start(t, command)
		truth := func() []byte {
			fmt.Fprintln(input)
			return []byte(target.line(t))
		}
		truth()
		s.checkAwaited(t, target.pid(), truth)
	}, unprivileged)
}

// startPostgres returns the folder of a new server's socket.
func startPostgres(t *testing.T) string {
	t.Helper()
	// It does not run as root, and another user may be unable to read the checkout.
	folder := scratch(t)
	bin, data := filepath.Join(folder, "postgres", "bin"), filepath.Join(folder, "data")
	for _, command := range []*exec.Cmd{
		exec.Command("cp", "-RH", testenv.Tool(t, "conda/postgres"), filepath.Dir(bin)),
		exec.Command("chmod", "-R", "a+rX", filepath.Dir(bin)),
		unprivileged.command(t, filepath.Join(bin, "initdb"), "--no-sync", "--no-locale", "--auth=trust", "--username=shop", data),
	} {
		if got := testenv.Run(t, command); got.Status != 0 {
			t.Fatalf("%s: %s", command, got.Stderr)
		}
	}
	server := start(t, unprivileged.command(t, filepath.Join(bin, "postgres"), "-D", data, "-k", folder, "-F", "-c", "listen_addresses=", "-c", "dynamic_shared_memory_type=mmap"))
	t.Cleanup(func() {
		// Its children are in groups of their own, and a kill would leave its shared memory behind.
		_ = server.Process.Signal(syscall.SIGQUIT)
		server.status()
	})
	await(t, "PostgreSQL", func() bool {
		return testenv.Run(t, unprivileged.command(t, filepath.Join(bin, "pg_isready"), "--host", folder, "--username=shop", "--dbname=postgres")).Status == 0
	})
	return folder
}

func TestTheTroublesOfAServiceOnPostgresAreNamed(t *testing.T) {
	s := staticBuild.of("24")
	service := start(t, s.command(t, s.node(t), workload(t, "shop.js"), testenv.Tool(t, "npm/services"), startPostgres(t)))
	address := "http://127.0.0.1:" + service.line(t)
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer cancel()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	get := func(path string) (body []byte) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address+path, nil)
		response, err := client.Do(request)
		if err == nil {
			defer response.Body.Close()
			body, err = io.ReadAll(response.Body)
		}
		if ctx.Err() == nil && (err != nil || response.StatusCode != http.StatusOK) {
			t.Errorf("GET %s: %v %s", path, err, body)
			cancel()
		}
		return body
	}
	for path, count := range map[string]int{"/reports/7": 6, "/orders": 3, "/login": 12, "/transfer": 4, "/export": 1} {
		for range count {
			clients.Go(func() {
				for ctx.Err() == nil {
					if get(path); path == "/export" {
						time.Sleep(time.Second)
					}
				}
			})
		}
	}
	await(t, "the lock's waiters, and a full pool", func() bool {
		waits := s.waits(t, service.pid())
		return waits["locked transfer:71"] == 4 && waits["pool running, on 4 threads"] == 4 && waits["pool waiting for a thread"] > 0
	})

	path := s.checkAwaited(t, service.pid(), func() []byte { return get("/truth") }, "--requests")
	routes := map[string]string{"slowQuery": "GET /reports/:id", "manyQueries": "GET /orders", "hashing": "GET /login", "locked": "GET /transfer"}
	r := awaitRecording(t, path, "a stall that names the synchronous call", func(r *recording) bool {
		return slices.ContainsFunc(r.markers(profile.MarkerStall), func(m profile.Marker) bool {
			return slices.ContainsFunc(framesOf(r.Profile, m.Stack), func(f frame) bool { return strings.HasSuffix(r.lineOf(f), "// synchronous") })
		})
	})
	var whole, labelled int64
	for i, awaited := range r.Column(profile.AwaitTime) {
		sample := &r.samples[i]
		if awaited == 0 || routes[sample.frames[0].name] == "" {
			continue
		}
		whole += awaited
		if slices.Contains(sample.attrs, profile.Attr{Key: profile.AttrRoute, Value: routes[sample.frames[0].name]}) {
			labelled += awaited
		} else if len(sample.attrs) > 0 {
			t.Fatalf("%q has the labels %v", names(sample.frames), sample.attrs)
		}
	}
	if t.Logf("%d of %d ns have their route", labelled, whole); labelled < whole*95/100 {
		t.Error("too little of the awaited time has its route")
	}
}
