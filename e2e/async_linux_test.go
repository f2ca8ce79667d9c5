package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// awaiting returns the frames that await a sample, nearest first.
func (s *sample) awaiting() []frame {
	return slices.DeleteFunc(s.script(), func(f frame) bool { return f.Flags&profile.Awaiting == 0 })
}

// lineOf returns the text of a frame's line.
func (r *recording) lineOf(f frame) string {
	lines := strings.Split(r.Sources[f.function.Source].Text, "\n")
	if f.Line < 1 || int(f.Line) > len(lines) {
		return ""
	}
	return lines[f.Line-1]
}

// awaitRecording returns a running recording once a condition holds of it. That takes long on a busy machine.
func awaitRecording(t *testing.T, path, what string, holds func(*recording) bool) *recording {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		if _, err := format.ReadFile(path); err != nil {
			continue // nothing is saved yet
		}
		if r := load(t, path); holds(r) {
			return r
		}
	}
	t.Fatalf("gave up waiting for %s", what)
	return nil
}

// checkAwaiters holds a recording of awaiters.js against the chains that it printed.
func (r *recording) checkAwaiters(t *testing.T, printed string) {
	t.Helper()
	var truth map[string]string
	if err := json.Unmarshal([]byte(printed), &truth); err != nil {
		t.Fatal(err, r.Stderr)
	}
	var all testenv.Tally
	var short float64
	right := map[string]int{}
	for _, s := range r.samples {
		at := slices.IndexFunc(s.frames, func(f frame) bool { return truth[f.name] != "" || f.name == "in_unawaited" || f.name == "in_loser" })
		if at < 0 || !s.has("burn") || s.weight == 0 || s.has(profile.NameUnknown) {
			continue
		}
		all.Add(1)
		switch leaf, got := s.frames[at].name, strings.Join(names(s.awaiting()), " "); {
		case got == truth[leaf]:
			right[leaf]++
		case strings.HasPrefix(truth[leaf], got):
			// Other threads go on moving objects while one is stopped in a collection.
			short++
		default:
			t.Fatalf("%s is awaited by %q, want %q", leaf, got, truth[leaf])
		}
		for _, f := range s.awaiting() {
			if line := r.lineOf(f); !strings.HasSuffix(line, "// "+f.name) {
				t.Fatalf("%s awaits at line %d: %s", f.name, f.Line, line)
			}
		}
	}
	for leaf := range truth {
		if right[leaf] == 0 {
			t.Errorf("no sample of %s has its awaiters", leaf)
		}
	}
	testenv.CheckShareAtMost(t, "samples that lack an awaiter", short, all, 0.02)
	r.checkShares(t, map[string]float64{"ninety": 90, "ten": 10})
}

// recordAwaiters samples awaiters.js until it has enough, however busy the machine is.
func (s setting) recordAwaiters(t *testing.T, flags ...string) {
	t.Helper()
	const enough = 1000
	node := start(t, s.command(t, slices.Concat([]string{s.node(t), workload(t, "awaiters.js"), "Infinity"}, flags)...))
	printed, path := node.line(t), filepath.Join(scratch(t), "out.jsprof")
	jsprof := start(t, s.jsprof(t, "record", "--async", "--rate", "2000", "-o", path, "--pid", node.pid()))
	r := awaitRecording(t, path, "enough samples", func(r *recording) bool {
		// Until the first stop, there are no awaiters.
		first := slices.IndexFunc(r.samples, func(s sample) bool { return s.weight > 0 && len(s.awaiting()) > 0 })
		r.samples = r.samples[max(first, 0):]
		return first >= 0 && r.tally("burn").Count() >= enough
	})
	// No stop outlasts jsprof.
	jsprof.stop()
	await(t, "the target to run on", func() bool { return isRunning(node.Process.Pid) })
	r.checkAwaiters(t, printed)
}

func TestAwaitersAreCallers(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) { s.recordAwaiters(t) }, unprivileged)
	t.Run("hooks", func(t *testing.T) { sharedBuild.of("22").recordAwaiters(t, "--hooks") })
	t.Run("without perf", func(t *testing.T) { withoutPerf.of("24").recordAwaiters(t) })
}

func TestAsyncIsRefusedWhereNoStopIsAllowed(t *testing.T) {
	denied := setting{major: "24", denied: "ptrace"}
	for fix, args := range map[string][]string{"allow ptrace": nil, "leave out --sampler": {"--sampler", "perf"}} {
		args = slices.Concat([]string{"record", "--async", "-o", filepath.Join(scratch(t), "out.jsprof")}, args, []string{"--", denied.node(t), "-p", "'ran'"})
		if got := testenv.Run(t, denied.jsprof(t, args...)); got.Status != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, fix) {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

func TestAModuleAwaitsABlockedFunction(t *testing.T) {
	const program = `import { readFileSync } from 'fs';
async function blocked() {
  await new Promise(setImmediate);
  readFileSync(process.argv[1]);
}
await blocked();`
	s := unprivileged.of("22")
	target := start(t, s.command(t, s.node(t), "--input-type=module", "-e", program, fifo(t)))
	s.awaitFrame(t, target.pid(), "readFileSync")
	path := filepath.Join(scratch(t), "out.jsprof")
	jsprof := start(t, s.jsprof(t, "record", "--async", "--wall", "-o", path, "--pid", target.pid()))
	awaitRecording(t, path, "the module as the caller", func(r *recording) bool {
		return slices.ContainsFunc(r.samples, func(s sample) bool {
			return s.has(profile.NameModule, "blocked", "readFileSync") && s.awaiting()[0].Line == 6
		})
	})
	jsprof.stop()
	if tree := testenv.Run(t, s.jsprof(t, "report", path, "--tree", "--top", "0")).Stdout; !strings.Contains(tree, "(module) (awaiting)") {
		t.Errorf("the caller is not marked in:\n%s", tree)
	}
}
