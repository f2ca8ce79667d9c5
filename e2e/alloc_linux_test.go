package e2e

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// allocations returns the recording by its bytes, which then are the samples' weights.
func (r *recording) allocations() *recording {
	column := slices.Index(r.Meta.ValueTypes, profile.AllocBytes)
	if column < 0 {
		// A file that has just been begun has no columns.
		return &recording{Profile: r.Profile}
	}
	return recordingOf(r.WeighedBy(column))
}

// gated is a recording of allocations.js, whose work begins and ends when the test says so.
type gated struct {
	gate, path string
	// program prints the truth.
	program, recorder *process
	threads           int
}

func newGated(t *testing.T, threads int) *gated {
	t.Helper()
	folder := scratch(t)
	return &gated{gate: filepath.Join(folder, "gate"), path: filepath.Join(folder, "out.jsprof"), threads: threads}
}

func (g *gated) start(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	command.Env = append(command.Environ(), "GATE="+g.gate)
	return start(t, command)
}

func (g *gated) launch(t *testing.T, s setting, args ...string) {
	t.Helper()
	g.recorder = g.start(t, s.jsprof(t, append([]string{"record", "--alloc", "-o", g.path, "--"}, args...)...))
	g.program = g.recorder
}

// await waits until each thread has some samples of bytes in a function.
func (g *gated) await(t *testing.T, function string, samples int) {
	t.Helper()
	var size int64
	await(t, "allocations in "+function, func() bool {
		// Reading it again and again would take the CPU that jsprof needs.
		info, err := os.Stat(g.path)
		if err != nil || info.Size() == size {
			return false
		}
		size = info.Size()
		p, err := format.ReadFile(g.path)
		if err != nil {
			return false
		}
		counts, enough := map[int]int{}, 0
		for _, s := range (&recording{Profile: p}).allocations().samples {
			if s.has(function) {
				if counts[s.thread.TID]++; counts[s.thread.TID] == samples {
					enough++
				}
			}
		}
		return enough == g.threads
	})
}

func (g *gated) open(t *testing.T) {
	t.Helper()
	g.await(t, "ready", 1)
	if err := os.WriteFile(g.gate, nil, 0o644); err != nil {
		t.Fatal(err)
	}
}

// finish returns the recording, and the bytes that the program says it has allocated.
func (g *gated) finish(t *testing.T) (r *recording, truth float64) {
	t.Helper()
	if err := os.Remove(g.gate); err != nil {
		t.Fatal(err)
	}
	for range g.threads {
		truth += float64(g.program.number(t))
	}
	if status := g.recorder.status(); status != 0 {
		t.Fatalf("exit status %d:\n%s", status, g.recorder.stderr.String())
	}
	return load(t, g.path), truth
}

// checkAllocations holds a recording against the truth of allocations.js, to within some points of each share.
func checkAllocations(t *testing.T, r *recording, mode string, truth, points float64) {
	t.Helper()
	bytes := r.allocations()
	// A frame that was read too late has no name, which says nothing of the count of bytes.
	total := float64(bytes.weight() - bytes.weight("ready"))
	if math.Abs(total/truth-1) > 0.15 {
		t.Errorf("%s allocated %.0f MB, want %.0f", mode, total/1e6, truth/1e6)
	}
	named := bytes.weight("small") + bytes.weight("medium") + bytes.weight("big")
	for name, want := range map[string]float64{"small": 10, "medium": 30, "big": 60} {
		got := percent(bytes.weight(name), named)
		t.Logf("%s: %.1f%% of %.3f times the truth, in %d samples", name, got, total/truth, len(bytes.samples))
		if math.Abs(got-want) > points {
			t.Errorf("%s in %s has %.1f%% of the bytes, want %.0f%% ± %.0f", name, mode, got, want, points)
		}
	}
	for _, s := range recordingOf(r.WeighedBy(0)).samples {
		if s.weight == 0 {
			t.Fatalf("a sample of time weighs nothing: %v", names(s.frames))
		}
	}
}

// Inlined code shares one allocation, and V8 does not keep its lines apart.
var apart = []string{"--no-turbo-inlining"}

func allocator(t *testing.T, s setting, args ...string) []string {
	t.Helper()
	return slices.Concat([]string{s.node(t)}, apart, []string{workload(t, "allocations.js")}, args)
}

// Without its probes, a steady loop gives one function nothing, or nearly all. The unit tests and bench/alloc have sharper bounds.
func TestAllocationsOfASteadyLoop(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		g := newGated(t, 1)
		g.launch(t, s, allocator(t, s, "steady", "50")...)
		g.open(t)
		g.await(t, "steady", 600)
		r, truth := g.finish(t)
		checkAllocations(t, r, "steady", truth, 15)
		if r.allocations().weight("small") == 0 {
			t.Error("the smallest part was never seen")
		}
	}, sharedBuild)
}

func TestAllocationsInEachSpace(t *testing.T) {
	for _, c := range []struct {
		mode, space string
		setting
	}{
		{mode: "interleaved", space: "young", setting: unprivileged.of("20")},
		{mode: "sizes", space: "large", setting: staticBuild.of("22")},
		{mode: "retained", space: "old", setting: staticBuild.of("24")},
		{mode: "buffers", space: "buffer", setting: unprivileged.of("26")},
	} {
		t.Run(c.mode, func(t *testing.T) {
			g := newGated(t, 1)
			g.launch(t, c.setting, allocator(t, c.setting, c.mode, "64")...)
			g.open(t)
			g.await(t, "big", 600)
			r, truth := g.finish(t)
			checkAllocations(t, r, c.mode, truth, 12)
			inSpace := testenv.Run(t, c.jsprof(t, "report", g.path, "--value", "alloc", "--label", "space="+c.space, "--json"))
			if !strings.Contains(inSpace.Stdout, `"bytes"`) || !strings.Contains(inSpace.Stdout, `"big"`) {
				t.Errorf("big allocates nothing in the %s space:\n%s%s", c.space, inSpace.Stdout, inSpace.Stderr)
			}
		})
	}
}

func TestAllocationsOfWorkersAndChildrenWhenAttached(t *testing.T) {
	s := staticBuild.of("24")
	g := newGated(t, 3)
	script := `"$@" 1 & "$@" 0; wait`
	parent := `require('child_process').spawnSync('sh', ['-c', process.argv[1], 'sh', ...process.argv.slice(2)], { stdio: 'inherit' })`
	g.program = g.start(t, s.command(t, append([]string{s.node(t), "-e", "console.log(0);" + parent, "--", script}, allocator(t, s, "interleaved", "50")...)...))
	g.program.line(t)
	g.recorder = start(t, s.jsprof(t, "record", "--alloc", "-o", g.path, "--pid", g.program.pid()))
	g.open(t)
	g.await(t, "big", 500)
	r, truth := g.finish(t)
	checkAllocations(t, r, "interleaved", truth, 12)
}

func cpuTime(p *process) time.Duration { return proc.PID(p.Process.Pid).CPUTime() }

func TestAllocationsAddUpThoughJSProfWasStopped(t *testing.T) {
	s := staticBuild.of("22")
	g := newGated(t, 1)
	g.program = g.start(t, s.command(t, allocator(t, s, "interleaved", "50")...))
	await(t, "Node.js to start", func() bool { return cpuTime(g.program) > 20*time.Millisecond })
	g.recorder = start(t, s.jsprof(t, "record", "--alloc", "-o", g.path, "--pid", g.program.pid()))
	g.open(t)
	g.await(t, "big", 1000)
	// The program does more than half of its work unseen, which overflows every ring.
	used := cpuTime(g.program)
	_ = g.recorder.Process.Signal(syscall.SIGSTOP)
	await(t, "the program to go on", func() bool { return cpuTime(g.program) > 2*used })
	_ = g.recorder.Process.Signal(syscall.SIGCONT)
	r, truth := g.finish(t)
	checkAllocations(t, r, "interleaved", truth, 15)
}

func TestAllocationsWithLittleLockedMemory(t *testing.T) {
	s := unprivileged.of("24")
	g := newGated(t, 1)
	command := s.jsprof(t, append([]string{"record", "--alloc", "-o", g.path, "--"}, allocator(t, s, "interleaved", "1")...)...)
	command = s.command(t, append([]string{"sh", "-c", `ulimit -l 64 && exec "$@"`, "sh"}, command.Args...)...)
	if user := command.SysProcAttr.Credential; user != nil {
		// The kernel's free share is for all of a user's processes together.
		user.Uid -= 7
	}
	g.start(t, command)
	g.await(t, "ready", 1)
}

func TestAllocationsAreRefusedWithoutBreakpoints(t *testing.T) {
	s := withoutPerf.of("22")
	result := testenv.Run(t, s.jsprof(t, "record", "--alloc", "-o", filepath.Join(scratch(t), "out.jsprof"), "--", s.node(t), "-p", "'it ran'"))
	if result.Status != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, "--cap-add PERFMON") {
		t.Errorf("exit status %d, want 1 and the fix before the program starts:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
}

func TestDeoptimizationsAreRecordedBesideAllocations(t *testing.T) {
	s := staticBuild.of("24")
	const program = `
for (let i = 0; !require('fs').existsSync(process.argv[1]); i++) {
  const f = new Function('o', 'return o.x + ' + i);
  %PrepareFunctionForOptimization(f); f({ x: 1 }); %OptimizeFunctionOnNextCall(f); f({ x: 1 }); f({ y: 1, x: 1 });
}`
	g := newGated(t, 1)
	g.launch(t, s, s.node(t), "--allow-natives-syntax", "-e", program, g.gate)
	await(t, "a deoptimization and an allocation", func() bool {
		p, err := format.ReadFile(g.path)
		r := &recording{Profile: p}
		return err == nil && len(r.markers(profile.MarkerDeopt)) > 0 && len(r.allocations().samples) > 0
	})
}
