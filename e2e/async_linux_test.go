package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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

// checkAwaiters holds a recording of awaiters.js against the chains that it printed.
func (r *recording) checkAwaiters(t *testing.T, printed string) {
	t.Helper()
	var truth map[string]string
	if err := json.Unmarshal([]byte(printed), &truth); err != nil {
		t.Fatal(err, r.Stderr)
	}
	var all testenv.Tally
	var bare float64
	right := map[string]int{}
	for _, s := range r.samples {
		at := slices.IndexFunc(s.frames, func(f frame) bool { return truth[f.name] != "" || f.name == "in_unawaited" || f.name == "in_loser" })
		if at < 0 || s.weight == 0 || s.has(profile.NameUnknown) {
			continue
		}
		all.Add(1)
		switch leaf, got := s.frames[at].name, strings.Join(names(s.awaiting()), " "); got {
		case truth[leaf]:
			right[leaf]++
		case "":
			// The thread is stopped only once a sample has shown that it runs JavaScript.
			bare++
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
	testenv.CheckShareAtMost(t, "samples without awaiters", bare, all, 0.02)
	r.checkShares(t, map[string]float64{"ninety": 90, "ten": 10})
}

// recordAwaiters samples awaiters.js until it has enough, however busy the machine is.
func (s setting) recordAwaiters(t *testing.T, flags ...string) {
	t.Helper()
	const enough = 1000
	node := start(t, s.command(t, slices.Concat([]string{s.node(t), workload(t, "awaiters.js"), "Infinity"}, flags)...))
	printed, path := node.line(t), filepath.Join(scratch(t), "out.jsprof")
	jsprof := start(t, s.jsprof(t, "record", "--async", "--rate", "2000", "-o", path, "--pid", node.pid()))
	awaitSamples(t, path, "main")
	var r *recording
	await(t, "enough samples", func() bool {
		time.Sleep(400 * time.Millisecond) // between two flushes
		r = load(t, path)
		// Until the first stop, there are no awaiters.
		r.samples = r.samples[max(slices.IndexFunc(r.samples, func(s sample) bool { return s.weight > 0 && len(s.awaiting()) > 0 }), 0):]
		return r.tally("burn").Count() >= enough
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
