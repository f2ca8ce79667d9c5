package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// These runtimes have no row in the table of layouts. They are started with no flag, and attached to.

// startFlagless runs a program, which must print a line when it is up.
func startFlagless(t *testing.T, path, name, program string) *process {
	t.Helper()
	// Building jsprof must not compete with the program.
	testenv.Binary(t)
	folder := scratch(t)
	t.Setenv("XDG_CACHE_HOME", filepath.Join(public, "cache"))
	t.Setenv("DENO_NO_UPDATE_CHECK", "1")
	args := []string{testenv.Tool(t, path)}
	if filepath.Base(path) == "deno" {
		args = append(args, "run", "-A")
	}
	target := start(t, setting{}.command(t, append(args, testenv.WriteFile(t, filepath.Join(folder, name), program))...))
	target.line(t)
	return target
}

// endless returns a workload that says when it is up, and goes on for minutes. Its lines keep their numbers.
func endless(t *testing.T, name, duration string) string {
	return "console.log('up'); " + testenv.EditedWorkload(t, name, "+ "+duration, "+ 3e5")
}

// attachUntil records a process until it has enough samples in a function.
func attachUntil(t *testing.T, target *process, function string, enough int) *recording {
	t.Helper()
	defer target.stop()
	return setting{}.recordUntil(t, target.pid(), enough, function)
}

// recordUntil records a process until it has enough samples in each of some functions.
func (s setting) recordUntil(t *testing.T, pid string, enough int, functions ...string) *recording {
	t.Helper()
	path := filepath.Join(scratch(t), "out.jsprof")
	jsprof := start(t, s.jsprof(t, "record", "-o", path, "--pid", pid, "--rate", "2000"))
	for _, function := range functions {
		await(t, "samples of "+function, func() bool {
			p, err := format.ReadFile(path)
			return err == nil && len(slices.DeleteFunc(recordingOf(p).samples, func(s sample) bool { return !s.has(function) })) >= enough
		})
	}
	_ = jsprof.Process.Signal(os.Interrupt)
	jsprof.status()
	return load(t, path)
}

func TestInlinedSharesWithACalibratedLayout(t *testing.T) {
	for _, path := range []string{testenv.DenoPath, testenv.OlderDenoPath, testenv.Node21Path, testenv.Node23Path} {
		t.Run(filepath.Base(filepath.Dir(strings.TrimSuffix(path, "/node"))), func(t *testing.T) {
			r := attachUntil(t, startFlagless(t, path, "inlined.mjs", endless(t, "inlined.js", "3000")), "middle", 2000)
			r.checkAttachedInlined(t, profile.NameModule, filepath.Base(path) == "deno")
		})
	}
}

// A stack trace gives a function its positions, and TurboFan then keeps those of its calls alone.
func TestInlinedSharesInDenoAfterAStackTrace(t *testing.T) {
	for name, path := range map[string]string{"pinned": testenv.DenoPath, "newer": testenv.NewerDenoPath} {
		t.Run(name, func(t *testing.T) {
			program := strings.Replace(endless(t, "inlined.js", "3000"), "function outer(x) {", "function outer(x) { if (x === 1) globalThis.trace = new Error().stack; Date.now();", 1)
			attachUntil(t, startFlagless(t, path, "inlined.mjs", program), "outer", 2000).checkAttachedInlined(t, profile.NameModule, true)
		})
	}
}

// checkAttachedInlined holds a recording of inlined.js against its truth. caller is the one that calls outer.
func (r *recording) checkAttachedInlined(t *testing.T, caller string, estimated bool) {
	t.Helper()
	r.checkShares(t, map[string]float64{"light": 25, "heavy": 75})
	r.checkFlawed(t, 2)
	for _, sample := range r.samples {
		frames := sample.script()
		if len(frames) == 0 || frames[0].name != "heavy" || sample.has(profile.NameUnknown) || sample.has(profile.NameTruncated) {
			continue
		}
		leaf := frames[0]
		if got := names(frames); len(got) < 4 || !slices.Equal(got[:4], []string{"heavy", "middle", "outer", caller}) {
			t.Fatalf("stack %q", got)
		}
		// A twin that runs out of time leaves the functions' own lines, and the recording says so.
		if (leaf.Line < 7 || leaf.Line > 9 || frames[1].Line != 12) && (frames[1].Line != 11 || !r.noted("own line")) {
			t.Fatalf("heavy runs line %d and is called from line %d", leaf.Line, frames[1].Line)
		}
		if estimated && leaf.Tier >= profile.TierMid && leaf.Flags&profile.Estimated == 0 && sample.frames[0].name == "heavy" {
			t.Fatal("an innermost optimized frame is not marked as an estimate")
		}
	}
}

func TestAttachedDenoUnderCodeChurn(t *testing.T) {
	r := attachUntil(t, startFlagless(t, testenv.NewerDenoPath, "churn.js", endless(t, "churn.js", "4000")), "callee_*", 1000)
	if pairs, wrong := testenv.ChurnPairs.Check(r.Profile); len(wrong) > 0 || pairs < 200 {
		t.Errorf("of %d pairs, these are wrong: %q", pairs, wrong)
	}
}

func TestDenoWhoseLoopTurnsHasNoStall(t *testing.T) {
	const program = `function tick() { JSON.parse('[' + '1,'.repeat(2e4) + '1]'); setTimeout(tick); }
console.log('up');
tick();`
	r := attachUntil(t, startFlagless(t, testenv.DenoPath, "ticks.js", program), "JSON.parse", 300)
	if stalls := r.markers(profile.MarkerStall); len(stalls) > 0 {
		t.Errorf("Deno's loop cannot be seen, yet it is said to stall: %+v", stalls)
	}
}

func TestDumpOfDeno(t *testing.T) {
	const program = `interface Order { total: number }
function price(order: Order): number {
  console.log('up');
  /^(a+)+$/.test('a'.repeat(60) + 'b');
  return order.total;
}

function checkout(): void {
  const order: Order = { total: 1 };
  price(order);
}
checkout();`
	target := startFlagless(t, testenv.DenoPath, "shop.ts", program)
	frames := setting{}.awaitFrame(t, target.pid(), "RegExp: ^(a+)+$")
	lines := map[string]int{}
	for _, f := range frames {
		if strings.HasSuffix(f.File, "/shop.ts") {
			lines[f.Name] = f.Line
		}
	}
	if lines["price"] != 4 || lines["checkout"] != 10 || lines[profile.NameModule] != 12 {
		t.Errorf("dump: %+v", frames)
	}
	setting{}.checkOnlyStacks(t, target.pid())
}

// checkOnlyStacks has each feature refuse a process that needs more than a calibrated layout.
func (s setting) checkOnlyStacks(t *testing.T, pid string) {
	t.Helper()
	for _, args := range [][]string{{"record", "--alloc"}, {"record", "--async"}, {"record", "--requests"}, {"heap"}} {
		command := s.jsprof(t, append(args, "--pid", pid)...)
		if got := testenv.Run(t, command); got.Status == 0 || !strings.Contains(got.Stderr, "Node.js 20, 22, 24 ") {
			t.Errorf("%s gave %d:\n%s", args, got.Status, got.Stderr)
		}
	}
}

func TestNodeWithoutARowBehindAShell(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", scratch(t))
	path := filepath.Join(scratch(t), "out.jsprof")
	// The first two end before any calibration could.
	shell, _ := exec.LookPath("sh")
	jsprof := start(t, setting{}.jsprof(t, "record", "-o", path, "--", shell, "-c", `"$0" -v; "$0" -e 0; "$0" -e "$1"; :`, testenv.Tool(t, testenv.Node25Path), spinning))
	jsprof.line(t)
	awaitSamples(t, path, "spin")
}
