package web_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/jsprof/jsprof/internal/testenv"
)

// leak writes a snapshot with 1,000 sessions, and then one with 21,000.
const leak = `
class Session { data = new Array(20).fill(0.5) }
class Registry { sessions = [] }
globalThis.registry = new Registry();
for (const [count, file] of [[1000, 'early'], [20000, 'late']]) {
  for (let i = 0; i < count; i++) registry.sessions.push(new Session());
  require('v8').writeHeapSnapshot(file + '.heapsnapshot');
}`

func TestAHeapShowsClassesGrowthAndPaths(t *testing.T) {
	node := exec.Command(testenv.Node(t, "24"), "-e", leak)
	node.Dir = t.TempDir()
	if result := testenv.Run(t, node); result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	early, late, capture := filepath.Join(node.Dir, "early.heapsnapshot"), filepath.Join(node.Dir, "late.heapsnapshot"), filepath.Join(node.Dir, "late.heap")
	testenv.JSProf(t, "heap", late, "-o", capture)

	t.Run("capture", func(t *testing.T) {
		b := open(t, serve(t, capture))
		b.press("/session" + kb.Enter)
		b.click(rows, "21,000 Session")
		b.shows(".holders li", "registry", "sessions", "Session")
		b.reload("row=")
		b.shows(".holders h2", "Session")
	})
	t.Run("growth", func(t *testing.T) {
		b := open(t, serve(t, early, late))
		b.shows(".diagnosis", "The likeliest leak is Session")
		b.shows(rows+"[aria-selected=true]", "+20,000", "21,000 Session")
	})
}
