package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

// A launched program waits for jsprof's start. Bytes stand in for time, as they are the same in every run.
func TestNoPackageWorksAtTheStart(t *testing.T) {
	command := exec.Command(testenv.Binary(t), "version")
	command.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	seen := 0
	for line := range strings.Lines(testenv.Run(t, command).Stderr) {
		var name string
		var at, took float64
		var bytes int
		if _, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %d bytes", &name, &at, &took, &bytes); err != nil || !strings.Contains(name, "jsprof") {
			continue
		}
		seen++
		if bytes > 32<<10 {
			t.Errorf("%s allocates %d bytes as it is initialized", name, bytes)
		}
	}
	if seen == 0 {
		t.Error("no package was traced")
	}
}
