package calltrace

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// program is a command and the folder that it runs in.
type program struct {
	dir  string
	args []string
	env  []string
}

type traced struct {
	testenv.Result
	*profile.Profile
}

func eachNode(t *testing.T, test func(t *testing.T, node string)) {
	for _, major := range testenv.NodeMajors {
		t.Run("node"+major, func(t *testing.T) {
			t.Parallel()
			test(t, testenv.Node(t, major))
		})
	}
}

func fixture(node string, args ...string) program {
	return program{dir: testenv.Root("internal", "inside", "calltrace", "testdata"), args: append([]string{node}, args...)}
}

// inline makes a program of files, the first of which it runs.
func inline(t *testing.T, node string, namesAndTexts ...string) program {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(namesAndTexts, 2) {
		path := filepath.Join(dir, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return program{dir: dir, args: []string{node, namesAndTexts[0]}}
}

func (p program) command(prefix ...string) *exec.Cmd {
	args := slices.Concat(prefix, p.args)
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = p.dir, append(os.Environ(), p.env...)
	return command
}

func (p program) tracing(t *testing.T, output string, flags ...string) *exec.Cmd {
	return p.command(slices.Concat([]string{testenv.Binary(t), "trace", "-o", output}, flags, []string{"--"})...)
}

// trace returns the program's own output, without jsprof's closing table.
func (p program) trace(t *testing.T, flags ...string) traced {
	t.Helper()
	output := filepath.Join(t.TempDir(), "trace.jsprof")
	result := testenv.Run(t, p.tracing(t, output, flags...))
	recorded, err := format.ReadFile(output)
	if err != nil {
		t.Fatalf("%v\n%s", err, result.Stderr)
	}
	result.Stderr, _, _ = strings.Cut(result.Stderr, "\njsprof: ")
	return traced{result, recorded}
}

// traceSame traces a program, and checks that it does what it does when it runs alone.
func (p program) traceSame(t *testing.T, flags ...string) traced {
	t.Helper()
	plain, got := testenv.Run(t, p.command()), p.trace(t, flags...)
	if diff := cmp.Diff(plain, got.Result); diff != "" {
		t.Errorf("%q behaves differently (-plain +traced):\n%s", p.args[1:], diff)
	}
	return got
}

var sums = testenv.SumChains

// wantCalls checks the calls of functions, or of chains of them such as "a>b".
func (r traced) wantCalls(t *testing.T, want map[string]int64) {
	t.Helper()
	for _, chain := range slices.Sorted(maps.Keys(want)) {
		got := sums(r.Profile, profile.Calls, 1+strings.Count(chain, ">"), "")
		if got[chain] != want[chain] {
			t.Errorf("%s: %d calls, want %d, in %v\n%s%q", chain, got[chain], want[chain], got, r.Stderr, r.Notes)
		}
	}
}

func (r traced) wantNote(t *testing.T, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), part) {
		t.Errorf("no note has %q: %q", part, r.Notes)
	}
}
