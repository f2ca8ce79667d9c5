package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// OwnPIDNamespace reports whether a top-level test runs where it can see no process
// but its own. If not, it runs the test again in such a place, and the caller returns.
func OwnPIDNamespace(t *testing.T) bool {
	t.Helper()
	if os.Getpid() == 1 {
		return true
	}
	args := []string{"--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	args = append(args, os.Args[0], "-test.v", "-test.timeout=10m", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	if out, err := exec.Command("unshare", args...).CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("in a PID namespace: %v\n%s", err, out)
	}
	return false
}
