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
	Needs(t, "a PID namespace")
	if os.Getpid() == 1 {
		return true
	}
	again := InPIDNamespace(os.Args[0], "-test.v", "-test.timeout=10m", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("in a PID namespace: %v\n%s", err, out)
	}
	return false
}

// InPIDNamespace returns a command that runs as process 1 of a new PID namespace,
// whose other processes end with it.
func InPIDNamespace(command ...string) *exec.Cmd {
	args := []string{"--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	return exec.Command("unshare", append(args, command...)...)
}
