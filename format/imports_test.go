package format_test

import (
	"os/exec"
	"strings"
	"testing"
)

// The viewer and its bundler would more than double the size of a program that only reads profiles.
func TestFormatLinksNeitherViewerNorBundler(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "/format/pprof") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for path := range strings.Lines(string(out)) {
		for _, heavy := range []string{"/internal/view", "/internal/analysis", "/esbuild", "/goja"} {
			if strings.Contains(path, heavy) {
				t.Errorf("package format depends on %s", path)
			}
		}
	}
}
