package proc

import (
	"os"
	"slices"
	"strings"
)

// IsRenderer reports whether a process of Chromium runs pages. One that was forked has rewritten its arguments into one.
func (pid PID) IsRenderer() bool {
	line, _ := os.ReadFile(pid.Path("cmdline"))
	args := strings.Fields(strings.ReplaceAll(string(line), "\x00", " "))
	return slices.Contains(args, "--type=renderer") || slices.Contains(args, "--single-process")
}
