// Package testenv finds the pinned runtimes and shared programs for tests and benchmarks.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Root returns a path inside the checkout.
func Root(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	path, _ := filepath.Abs(filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(elem...)))
	return path
}

// Workload returns the path of a program whose true profile is known.
func Workload(name string) string { return Root("testdata", "workloads", name) }

// Needs leaves a test out under -short, which must pass quickly on any machine that has only Go.
// Tool and Installed call it; a test calls it itself for a privilege or a feature of the kernel.
func Needs(t testing.TB, what string) {
	t.Helper()
	// Benchmark programs use this package too, and have no such flag.
	if testing.Testing() && testing.Short() {
		t.Skipf("left out by -short: it needs %s", what)
	}
}

// Installed returns the path of a program on PATH, and fails the test if it is missing.
func Installed(t testing.TB, name string) string {
	t.Helper()
	Needs(t, name)
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; run scripts/setup", err)
	}
	return path
}

// Tool returns a path below .tools, and fails the test if it is missing.
func Tool(t testing.TB, path string) string {
	t.Helper()
	Needs(t, ".tools/"+path)
	path = Root(".tools", path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run scripts/setup", err)
	}
	return path
}

// Corpus returns a path in the corpus of other tools' files that may lie beside
// the checkout, and skips the test if there is none.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	corpus := Root("..", "shared", "corpus")
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("no corpus beside the checkout")
	}
	return filepath.Join(corpus, filepath.Join(elem...))
}

// NodeMajors are the supported versions of Node.js.
var NodeMajors = []string{"20", "22", "24", "26"}

// Node returns conda-forge's build of a major version, which has a shared libnode.
func Node(t testing.TB, major string) string {
	t.Helper()
	return Tool(t, "conda/node"+major+"/bin/node")
}

// StaticNode returns upstream's static build of a major version.
func StaticNode(t testing.TB, major string) string {
	t.Helper()
	return Tool(t, "npm/nodes/node_modules/node"+major+"/bin/node")
}

// WriteFile creates a file, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// EditedWorkload returns the text of a workload in which one passage is replaced.
func EditedWorkload(t testing.TB, name, passage, replacement string) string {
	t.Helper()
	text, err := os.ReadFile(Workload(name))
	if err != nil || !strings.Contains(string(text), passage) {
		t.Fatalf("%s lacks %q: %v", name, passage, err)
	}
	return strings.Replace(string(text), passage, replacement, 1)
}

// BriefInlined returns the text of inlined.js with a fixed amount of work, under a second's, so that it has as many samples on a busy machine.
func BriefInlined(t testing.TB) string {
	t.Helper()
	return EditedWorkload(t, "inlined.js", "const end = Date.now() + 3000; Date.now() < end; ", "let i = 0; i < 700; i++")
}
