package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

type dumpedFrame struct {
	Name, File, Kind string
	Line             int
}

// dump returns the frames of the main thread.
func (s setting) dump(t *testing.T, pid string) []dumpedFrame {
	t.Helper()
	got := testenv.Run(t, s.jsprof(t, "dump", "--pid", pid, "--json"))
	var dump struct {
		Threads []struct {
			TID    int
			Frames []dumpedFrame
		}
	}
	if json.Unmarshal([]byte(got.Stdout), &dump) != nil || len(dump.Threads) < 2 || fmt.Sprint(dump.Threads[0].TID) != pid {
		t.Logf("dump: %d threads; %s", len(dump.Threads), got.Stderr)
		return nil
	}
	return dump.Threads[0].Frames
}

func (s setting) awaitFrame(t *testing.T, pid, name string) (frames []dumpedFrame) {
	t.Helper()
	await(t, name+" in a dump", func() bool {
		frames = s.dump(t, pid)
		return slices.ContainsFunc(frames, func(f dumpedFrame) bool { return f.Name == name })
	})
	return frames
}

const stuckPattern = `RegExp: ^([a-z0-9]+)*@example\.com$`

func TestStuckProcess(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		script := workload(t, "stuck.js")
		target := start(t, s.command(t, s.node(t), script))
		want := []dumpedFrame{{stuckPattern, "", "regexp", 0}, {"RegExp.prototype.test", "", "builtin", 0}, {"validateEmail", script, "js", 4}, {"onRequest", script, "js", 7}}
		if got := s.awaitFrame(t, target.pid(), stuckPattern); len(got) < 4 || !slices.Equal(got[:4], want) {
			t.Errorf("dump: %+v", got)
		}
		if text := testenv.Run(t, s.jsprof(t, "dump", "--pid", target.pid())).Stdout; !strings.Contains(text, ".test(address);") {
			t.Errorf("no source line in:\n%s", text)
		}
		r := s.record(t, "--pid", target.pid(), "--duration", "500ms", "--rate", "1000")
		if got := percent(r.weight("onRequest", "validateEmail", stuckPattern), r.weight()); got < 95 || r.Status != 0 || len(r.markers(profile.MarkerStall)) != 1 {
			t.Errorf("%.0f%% of %d samples are in the expression; markers %+v\n%s", got, len(r.samples), r.Markers, r.Stderr)
		}
	}, sharedBuild, withoutPerf)
}

func TestDumpOfAWaitingProcess(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		target := start(t, s.command(t, s.node(t), "-e", "function blocked() {\n require('fs').readFileSync(process.argv[1]);\n}\nblocked()", fifo(t)))
		frames := s.awaitFrame(t, target.pid(), "readFileSync")
		if !slices.Contains(frames, dumpedFrame{"blocked", "[eval]", "js", 2}) {
			t.Errorf("dump: %+v", frames)
		}
	}, sharedBuild, unprivileged)
}

func fifo(t *testing.T) string {
	path := filepath.Join(scratch(t), "fifo")
	if err := unix.Mkfifo(path, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAttachTakesInChildrenOldAndNew(t *testing.T) {
	const program = `
const child = (name) => require('child_process').spawn(process.execPath, ['-e',
  'function ' + name + '() { console.log(1); for (;;); } ' + name + '()'], { stdio: 'inherit' });
child('older');
process.on('SIGUSR2', () => child('younger'));`
	eachSampler(t, func(t *testing.T, s setting) {
		target, path := start(t, s.command(t, s.node(t), "-e", program)), filepath.Join(scratch(t), "out.jsprof")
		target.line(t)
		jsprof := start(t, s.jsprof(t, "record", "-o", path, "--pid", target.pid()))
		awaitSamples(t, path, "older")
		_ = target.Process.Signal(syscall.SIGUSR2)
		awaitSamples(t, path, "younger")
		_ = target.Process.Kill()
		if status := jsprof.status(); status != 0 || !strings.Contains(jsprof.stderr.String(), "exited") {
			t.Errorf("exit status %d after the target's end:\n%s", status, jsprof.stderr.String())
		}
	})
}

func TestWallTimeAndStalls(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.record(t, "--wall", "--", s.node(t), workload(t, "waiting.js"), "measure")
		truth := r.printedTruth(t)
		stalls := map[string]time.Duration{}
		for _, m := range r.markers(profile.MarkerStall) {
			stack := names(framesOf(r.Profile, m.Stack))
			// On a slow machine, the top level is a stall too.
			if step := slices.Index(stack, "next") - 1; step >= 0 {
				stalls[stack[step]] += m.Duration
			}
		}
		took := func(name string) time.Duration { return time.Duration(truth[name] * float64(time.Millisecond)) }
		for _, name := range []string{"sleeper", "shell", "hog"} {
			want := took(name)
			if (r.weight(name)-want).Abs() > want/5 || (stalls[name]-want).Abs() > want/5 {
				t.Errorf("%s has %v and stalls for %v, want %v", name, r.weight(name), stalls[name], want)
			}
		}
		if idle := r.weight(profile.NameIdle); (idle-took("idle")).Abs() > 100*time.Millisecond || len(stalls) != 3 {
			t.Errorf("idle for %v, want %v; stalls %v, want three", idle, took("idle"), stalls)
		}
	}, sharedBuild, withoutPerf)
}

// refusal runs a recording that must fail, briefly and with no file left.
func (s setting) refusal(t *testing.T, wanted string, args ...string) {
	t.Helper()
	path := filepath.Join(scratch(t), "out.jsprof")
	got := testenv.Run(t, s.jsprof(t, append([]string{"record", "-o", path, "--duration", "5s"}, args...)...))
	if _, err := os.Stat(path); err == nil || got.Status != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, wanted) || strings.Count(got.Stderr, "\n") > 2 {
		t.Errorf("%q: want a short error with %q and no file, got %+v", args, wanted, got)
	}
}

func TestWhatCannotBeProfiledIsRefused(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		s.refusal(t, "there is no process", "--pid", "4194305")
		s.refusal(t, "no Node.js", "--pid", start(t, s.command(t, "/bin/sleep", "60")).pid())
		s.refusal(t, "permission denied", "-o", "/usr/out.jsprof", "--", s.node(t), "-p", "'ran'")
		if os.Getuid() == 0 {
			foreign := start(t, staticBuild.command(t, s.node(t), "-e", spinning))
			foreign.line(t)
			s.refusal(t, "jsprof doctor --pid "+foreign.pid(), "--pid", foreign.pid())
			if got := testenv.Run(t, s.jsprof(t, "doctor", "--pid", foreign.pid())); got.Status != 1 || !strings.Contains(got.Stdout, "CAP_SYS_PTRACE") {
				t.Errorf("doctor: %+v", got)
			}
		}
	})
	s := withoutPerf.of("24")
	s.refusal(t, "perf events are not available", "--sampler", "perf", "--", s.node(t), "-p", "'ran'")
}

func TestTargetThatStopsOrExecs(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		s.major = "24"
		target := start(t, s.command(t, s.node(t), "-e",
			`process.on('SIGUSR2', () => process.execve(process.execPath, ['node', '-e', process.argv[1]])); setInterval(function tick() { for (let i = 0; i < 1e7; i++); }, 1); console.log(1)`, spinning))
		target.line(t)
		isStopped := func() bool { return strings.HasPrefix(proc.PID(target.Process.Pid).Status("State"), "T") }
		_ = target.Process.Signal(syscall.SIGSTOP)
		await(t, "the stop", isStopped)
		if r := s.record(t, "--pid", target.pid(), "--duration", "200ms"); r.Status != 0 || !r.noted("was stopped") || !isStopped() {
			t.Errorf("exit status %d, notes %q, still stopped: %v", r.Status, r.Notes, isStopped())
		}
		_ = target.Process.Signal(syscall.SIGCONT)
		path := filepath.Join(scratch(t), "out.jsprof")
		start(t, s.jsprof(t, "record", "-o", path, "--pid", target.pid()))
		awaitSamples(t, path, "tick")
		_ = target.Process.Signal(syscall.SIGUSR2)
		awaitSamples(t, path, "spin")
		if r := load(t, path); !r.noted("replaced its program") {
			t.Errorf("notes %q", r.Notes)
		}
	})
}

func TestProcessHeldByADebugger(t *testing.T) {
	s := withoutPerf.of("24")
	target := start(t, s.command(t, s.node(t), "-e", spinning))
	pid := target.number(t)
	// The thread stays locked, so it ends with the test and lets go.
	runtime.LockOSThread()
	if err := unix.PtraceSeize(pid); err != nil {
		t.Fatal(err)
	}
	s.refusal(t, "as a debugger does", "--pid", target.pid())
	if r := unprivileged.of("24").record(t, "--pid", target.pid(), "--duration", "500ms"); r.weight("spin") == 0 {
		t.Errorf("perf, which needs no tracer, saw nothing:\n%s", r.Stderr)
	}
}

func TestDoctorNamesTheDenial(t *testing.T) {
	for denied, want := range map[string]struct {
		status int
		text   string
	}{
		"":                       {0, "ok    perf events"},
		"perf_event_open":        {0, "a seccomp filter denies perf_event_open\n        Docker: docker run --cap-add PERFMON"},
		"perf_event_open ptrace": {0, "no    ptrace: a seccomp filter denies ptrace"},
		"process_vm_readv":       {0, "through /proc/PID/mem"},
	} {
		if got := testenv.Run(t, setting{unprivileged: true, denied: denied}.jsprof(t, "doctor")); got.Status != want.status || !strings.Contains(got.Stdout, want.text) {
			t.Errorf("with %q denied: %+v", denied, got)
		}
	}
}

func TestPsListsOnlyJavaScript(t *testing.T) {
	s := staticBuild.of("22")
	renamed, script := publish(t, s.node(t), "service"), workload(t, "stuck.js")
	const inNamespace = `sleep 60 & "$2" "$3" --token=secret & until "$1" dump --pid $! 2>/dev/null | grep -q validateEmail; do sleep 0.1; done; "$1" ps --json`
	got := testenv.Run(t, s.command(t, "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "sh", "-c", inNamespace, "sh", testenv.Binary(t), renamed, script))
	type row struct {
		Runtime, Engine, Script string
		Attachable              bool
	}
	var list struct{ Processes []row }
	if err := json.Unmarshal([]byte(got.Stdout), &list); err != nil || !slices.Equal(list.Processes, []row{{"Node.js", "12.4", script, true}}) || strings.Contains(got.Stdout, "secret") {
		t.Errorf("%+v", got)
	}
}

func TestLoadedServerSurvivesAttachingAndKilling(t *testing.T) {
	s, path := staticBuild.of("24"), filepath.Join(scratch(t), "out.jsprof")
	server, err := testenv.StartServer(s.command(t, s.node(t), workload(t, "server.js")))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	requests, err := server.Harass(60, func(args ...string) *exec.Cmd { return s.jsprof(t, append([]string{"record", "-o", path}, args...)...) })
	if err != nil || requests == 0 {
		t.Fatalf("after %d requests: %v", requests, err)
	}
	go server.Load(2 * time.Second) //nolint:errcheck // it is cut off when the test ends
	if r := s.record(t, "--pid", fmt.Sprint(server.PID()), "--duration", "1s", "--rate", "1000"); r.weight("handle") == 0 || r.flawed() > 2 {
		t.Errorf("%v in handle, and %.1f%% of samples flawed", r.weight("handle"), r.flawed())
	}
}

func TestSuspendingJSProfLeavesTheTargetRunning(t *testing.T) {
	s, path := withoutPerf.of("24"), filepath.Join(scratch(t), "out.jsprof")
	pid := start(t, s.command(t, s.node(t), "-e", spinning)).number(t)
	jsprof := start(t, s.jsprof(t, "record", "-o", path, "--pid", fmt.Sprint(pid), "--rate", "10000"))
	awaitSamples(t, path, "spin")
	for range 40 {
		_ = jsprof.Process.Signal(syscall.SIGTSTP)
		await(t, "jsprof to stop", func() bool { return strings.HasPrefix(proc.PID(jsprof.Process.Pid).Status("State"), "T") })
		if tracer := proc.PID(pid).Status("TracerPid"); tracer != "0" {
			t.Fatalf("the target is held by %s", tracer)
		}
		_ = jsprof.Process.Signal(syscall.SIGCONT)
		time.Sleep(10 * time.Millisecond)
	}
}

func TestShortWaitsAddUp(t *testing.T) {
	const program = `
function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 70); }
let waited = 0;
for (let i = 0; i < 20; i++) {
  const start = performance.now();
  nap();
  waited += performance.now() - start;
  for (const end = performance.now() + 15; performance.now() < end; );
}
console.log(waited);`
	eachSampler(t, func(t *testing.T, s setting) {
		r := s.record(t, "--wall", "--rate", "100", "--", s.node(t), "-e", program)
		var want float64
		if _, err := fmt.Sscan(r.Stdout, &want); err != nil || math.Abs(float64(r.weight("nap").Milliseconds())/want-1) > 0.08 {
			t.Errorf("nap has %v, want %s ms", r.weight("nap"), r.Stdout)
		}
	})
}
