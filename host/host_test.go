package host_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/internal/hosttest"
	"github.com/jsprof/jsprof/profile"
)

// fakeEngine has a stack of names that a test sets.
type fakeEngine struct {
	mu      sync.Mutex
	stack   []string
	broken  bool
	samples atomic.Int64
}

func (e *fakeEngine) Name() profile.Engine { return "fake" }

func (e *fakeEngine) Depth() int { return len(e.stack) }

func (e *fakeEngine) Sample(frames []host.Frame) ([]host.Frame, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.samples.Add(1)
	for i, name := range e.stack {
		frames = append(frames, host.Frame{Code: name, Depth: i + 1})
	}
	return frames, !e.broken
}

var fakeSource = &profile.Source{URL: "fake.js", Text: "function main() { secret }"}

func (e *fakeEngine) NewResolver() func(host.Frame) host.Location {
	return func(f host.Frame) host.Location {
		at := host.Location{Function: &host.Function{Name: f.Code.(string), Kind: profile.KindJS, Source: fakeSource}}
		if f.Code == "loop" {
			at.Frame = profile.Frame{Tier: profile.TierOptimized, Flags: profile.OSR}
		}
		return at
	}
}

func (e *fakeEngine) set(stack ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stack = stack
}

// await returns once the present stack has been sampled.
func (e *fakeEngine) await() {
	for until := e.samples.Load() + 3; e.samples.Load() < until; {
		time.Sleep(time.Millisecond)
	}
}

func attach(t *testing.T, p *host.Profiler, options host.Options, stack ...string) (*host.Runtime, *fakeEngine) {
	engine := &fakeEngine{stack: stack}
	r := p.Attach(engine, options)
	t.Cleanup(r.Close)
	return r, engine
}

func wantPaths(t *testing.T, p *profile.Profile, want ...string) {
	t.Helper()
	if err := p.Validate(); err != nil {
		t.Fatal(err)
	}
	var got []string
	for path := range hosttest.Weigh(p, profile.WallTime, "") {
		got = append(got, path)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("stacks are %q, want %q", got, want)
	}
}

// look returns a profile of the present stack.
func look(r *host.Runtime, engine *fakeEngine) *profile.Profile {
	session := r.Start("", host.Sample)
	engine.await()
	return session.Stop()
}

func TestLabelsMergeWithFramesInCallOrder(t *testing.T) {
	r, engine := attach(t, &host.Profiler{}, host.Options{})
	r.Push(host.Label{Name: "request " + strconv.Itoa(7), Line: 12, Category: profile.CategoryNetwork})
	engine.set("main", "query")
	r.Push(host.Label{Name: "database", Category: profile.CategoryStorage})
	r.Push(host.Label{Name: "rows"})
	engine.set("main", "query", "loop")

	p := look(r, engine) // the labels were pushed while it was off
	wantPaths(t, p, "request 7 > main > query > database > rows > loop")
	frames := p.AppendFrames(nil, p.Samples.Stack[0])
	if root := p.Frames[frames[5]]; root.Line != 12 || root.Category != profile.CategoryNetwork || p.Functions[root.Function].Kind != profile.KindLabel {
		t.Errorf("the label's frame is %+v", root)
	}
	if leaf := p.Frames[frames[0]]; leaf.Flags != profile.OSR || leaf.Tier != profile.TierOptimized {
		t.Errorf("the frame that was entered in mid-loop is %+v", leaf)
	}

	engine.set("main")
	wantPaths(t, look(r, engine), "request 7 > main")
}

func TestPushesPastTheCapacityStillBalance(t *testing.T) {
	r, engine := attach(t, &host.Profiler{}, host.Options{})
	var pushed []host.Pushed
	for range host.MaxLabels + 50 {
		pushed = append(pushed, r.Push(host.Label{Name: "a"}))
	}
	wantPaths(t, look(r, engine), strings.Repeat("a > ", host.MaxLabels)+profile.NameTruncated)
	for i, label := range slices.Backward(pushed[2:]) {
		if label.Pop(); r.Labels() != i+2 {
			t.Fatalf("%d labels are left, want %d", r.Labels(), i+2)
		}
	}
	wantPaths(t, look(r, engine), "a > a")
	pushed[0].Pop()
	if pushed[1].Pop(); r.Labels() != 0 {
		t.Errorf("%d labels are left after pops out of order", r.Labels())
	}
}

func TestNoSampleSeesAHalfWrittenLabel(t *testing.T) {
	nameFor := func(line int32) string { return "0123456789abcdef"[line : 2*line+1] }
	r, engine := attach(t, &host.Profiler{Rate: host.MaxRate}, host.Options{})
	session := r.Start("", host.Sample)
	for engine.samples.Load() < 10_000 {
		for i := range int32(8) {
			name := nameFor(i)
			outer := r.Push(host.Label{Name: name, Line: i})
			r.Push(host.Label{Name: name, Line: i}).Pop()
			outer.Pop()
		}
	}
	p := session.Stop()
	for _, stack := range p.Stacks[1:] {
		frame := p.Frames[stack.Frame]
		i, name := frame.Line, p.Functions[frame.Function].Name
		if name != profile.NameUnknown && name != nameFor(i) || stack.Parent != 0 && p.Stacks[stack.Parent].Frame != stack.Frame {
			t.Errorf("saw %q at line %d below %q", name, i, hosttest.Path(p, stack.Parent))
		}
	}
	if len(p.Stacks) == 1 {
		t.Error("no label was sampled")
	}
}

func TestLabelsAllocateNothing(t *testing.T) {
	r, _ := attach(t, &host.Profiler{Rate: 1}, host.Options{})
	r.Start("", host.Sample)
	if n := testing.AllocsPerRun(10_000, func() { defer r.Push(host.Label{Name: "a"}).Pop() }); n != 0 {
		t.Errorf("a push and a pop allocate %v times", n)
	}
}

func TestMarkers(t *testing.T) {
	r, _ := attach(t, &host.Profiler{}, host.Options{Name: "page"}, "main")
	r.Mark("too early", profile.CategoryOther)
	session := r.Start("", host.Sample)
	time.Sleep(20 * time.Millisecond) // a tick of Windows' clock
	r.Mark("click", profile.CategoryEvents)
	p := session.Stop()
	if len(p.Markers) != 1 {
		t.Fatalf("markers are %+v", p.Markers)
	}
	if m := p.Markers[0]; m.Name != "click" || m.Category != profile.CategoryEvents || hosttest.Path(p, m.Stack) != "main" ||
		p.Threads[m.Thread].Name != "page" || m.Time <= 0 || m.Time > p.Meta.Duration {
		t.Errorf("the marker is %+v", m)
	}
}

func TestPauseResumeAndClear(t *testing.T) {
	var profiler host.Profiler
	r, engine := attach(t, &profiler, host.Options{}, "cleared")
	all, session := profiler.Start("", host.Sample), r.Start("", host.Sample)
	engine.await()
	engine.set("before")
	session.Clear()
	engine.await()
	session.Pause()
	engine.set("paused")
	engine.await()
	engine.set("after")
	session.Resume()
	engine.await()
	p := session.Stop()
	wantPaths(t, p, "after", "before")
	wantPaths(t, all.Stop(), "after", "before", "cleared", "paused")
	if len(p.Markers) != 1 || p.Markers[0].Kind != profile.MarkerPause {
		t.Fatalf("markers are %+v", p.Markers)
	}
	if w := hosttest.Weigh(p, profile.WallTime, ""); time.Duration(w["before"]+w["after"]) > p.Meta.Duration-p.Markers[0].Duration {
		t.Errorf("samples %v cover some of the pause of %v in %v", w, p.Markers[0].Duration, p.Meta.Duration)
	}
}

func TestAFailedWalkIsCounted(t *testing.T) {
	r, engine := attach(t, &host.Profiler{}, host.Options{}, "main")
	engine.broken = true
	p := look(r, engine)
	if wantPaths(t, p, profile.NameUnknown); p.FunctionOf(p.Samples.Stack[0]).Kind != profile.KindUnknown {
		t.Error("the frame's kind is not unknown")
	}
}

func TestTitledProfilesOverlap(t *testing.T) {
	var profiler host.Profiler
	r, engine := attach(t, &profiler, host.Options{}, "1")
	other, _ := attach(t, &profiler, host.Options{})
	a := r.Start("a", host.Sample)
	engine.await()
	engine.set("2")
	b, c := r.Start("b", host.Sample), r.Start("c", host.Sample)
	if r.Start("a", host.Sample) != a || other.Start("a", host.Sample) == a || a.ID() == b.ID() || b.Title() != "b" {
		t.Error("a title must name one profile in each runtime, with an id of its own")
	}
	engine.await()
	if r.Stop("missing") != nil || r.Stop("b") != b.Stop() || r.Stop("") != c.Stop() {
		t.Error("a title must stop its profile, and no title the latest")
	}
	wantPaths(t, b.Stop(), "2")
	engine.set("3")
	engine.await()
	if r.Close(); r.Stop("") != nil || other.Stop("a") == nil {
		t.Error("a runtime that closes must end its own profiles, and no others")
	}
	wantPaths(t, a.Stop(), "1", "2", "3")
	if w := hosttest.Weigh(a.Stop(), profile.WallTime, "b"); len(w) != 1 || w["2"] == 0 {
		t.Errorf("the title b selects %v", w)
	}
	var spans []string
	for _, m := range a.Stop().Markers {
		spans = append(spans, fmt.Sprint(m.Kind, " ", m.Name, " ", m.Count))
	}
	if want := []string{"profile b 2", "profile c 3", "profile a 1"}; !slices.Equal(spans, want) {
		t.Errorf("spans are %q, want %q", spans, want)
	}
}

func TestAProfileSeesItsGroup(t *testing.T) {
	var profiler host.Profiler
	first, _ := attach(t, &profiler, host.Options{Group: "g"}, "first")
	alone, _ := attach(t, &profiler, host.Options{}, "alone")
	attach(t, &profiler, host.Options{}, "also alone")
	attach(t, &profiler, host.Options{Group: "h"}, "stranger")
	group, single := first.Start("", host.Sample), alone.Start("", host.Sample)
	profiler.Start("all", host.Sample)
	_, engine := attach(t, &profiler, host.Options{Group: "g"}, "later")
	engine.await()
	wantPaths(t, group.Stop(), "first", "later")
	wantPaths(t, single.Stop(), "alone")
	wantPaths(t, profiler.Stop("all"), "alone", "also alone", "first", "later", "stranger")
}

func TestScriptsGetOnlyWhatTheHostAllows(t *testing.T) {
	var profiler host.Profiler
	r, engine := attach(t, &profiler, host.Options{}, "main")
	r.StartFromScript("unasked")
	if time.Sleep(20 * time.Millisecond); engine.samples.Load() != 0 {
		t.Error("a script started the sampler")
	}
	own := r.Start("the host's", host.Sample)
	r.StopFromScript("the host's")
	if engine.await(); r.Stop("") != own.Stop() {
		t.Error("a script ended the host's profile")
	}

	var titles []string
	r, _ = attach(t, &profiler, host.Options{OnProfile: func(title string, _ *profile.Profile) { titles = append(titles, title) }})
	for range 2 * host.MaxScriptProfiles {
		r.StartFromScript("")
	}
	if r.Close(); len(titles) != host.MaxScriptProfiles || titles[len(titles)-1] != "Profile 1" {
		t.Errorf("got %d profiles, the last of them %q", len(titles), titles[len(titles)-1])
	}
}

func TestDrainingMovesEachSampleOnce(t *testing.T) {
	r, engine := attach(t, &host.Profiler{}, host.Options{}, "a")
	b := profile.NewBuilder(profile.Meta{Start: time.Now(), ValueTypes: host.Sample.ValueTypes()})
	session := r.Start("", host.Sample)
	engine.await()
	engine.set("b")
	session.Drain(host.Sink{Builder: b})
	engine.await()
	session.End()
	session.Drain(host.Sink{Builder: b})
	wantPaths(t, b.Profile, "a", "b")
	wantPaths(t, session.Stop())
	if n := engine.samples.Load(); int64(b.Samples.Len()) != n || !slices.IsSorted(b.Samples.Time) {
		t.Errorf("%d samples became %d, at %v", n, b.Samples.Len(), b.Samples.Time)
	}
}

func TestHandler(t *testing.T) {
	var profiler host.Profiler
	attach(t, &profiler, host.Options{}, "main")
	server := httptest.NewServer(&profiler)
	defer server.Close()
	get := func(query string) *http.Response {
		response, err := http.Get(server.URL + "?" + query)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { response.Body.Close() })
		return response
	}
	for query, text := range map[string]string{"": "", "format=cpuprofile": "", "format=jsprof": "", "format=jsprof&sources=1": fakeSource.Text} {
		p, err := format.Read(get("seconds=1&" + query).Body)
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		if !slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Name == "main" && p.Sources[f.Source].Text == text }) {
			t.Errorf("%s: sampled %+v in %+v", query, p.Functions, p.Sources)
		}
	}
	for _, query := range []string{"seconds=0", "seconds=NaN", "seconds=1e9", "seconds=soon", "mode=guess", "format=<b>"} {
		response := get(query)
		name, _, _ := strings.Cut(query, "=")
		if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusBadRequest || !strings.HasPrefix(string(body), name+" must be") {
			t.Errorf("%s: %s: %s", query, response.Status, body)
		}
	}
}

func TestImportsStayLight(t *testing.T) {
	for pkg, more := range map[string][]string{".": {"goja"}, "./gojaprof": nil} {
		out, err := exec.Command("go", "list", "-deps", pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, heavy := range append(more, "cobra", "bubbletea", "esbuild", "opentelemetry", "websocket", "internal/cli", "internal/outside/sampler") {
			if strings.Contains(string(out), heavy) {
				t.Errorf("%s imports %s", pkg, heavy)
			}
		}
	}
}
