package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// The binary lies in the checkout so that the go command can tell when it is up to date.
var build = sync.OnceValues(func() ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(binaryPath()), 0o755); err != nil {
		return nil, err
	}
	// Packages are tested side by side, and none may replace the binary while another runs it.
	lock := flock.New(binaryPath() + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	command := exec.Command("go", "build", "-o", binaryPath(), "./cmd/jsprof")
	command.Dir = Root()
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	return command.CombinedOutput()
})

func binaryPath() string {
	if runtime.GOOS == "windows" {
		return Root("dist", "test", "jsprof.exe")
	}
	return Root("dist", "test", "jsprof")
}

// builtVariable names a jsprof for tests that run where there is no Go, as under Wine.
const builtVariable = "JSPROF_TEST_BINARY"

// Build builds jsprof and returns its path.
func Build() (string, error) {
	if path := os.Getenv(builtVariable); path != "" {
		return path, nil
	}
	if out, err := build(); err != nil {
		return "", fmt.Errorf("building jsprof: %w\n%s", err, out)
	}
	return filepath.Clean(binaryPath()), nil
}

// Binary is Build for a test.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := Build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command to its end.
func Run(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatalf("running %s: %v", command, err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// JSProf runs jsprof, and fails the test unless it succeeds.
func JSProf(t testing.TB, args ...string) Result {
	t.Helper()
	result := Run(t, exec.Command(Binary(t), args...))
	if result.Status != 0 {
		t.Fatalf("jsprof %q: exit status %d\n%s", args, result.Status, result.Stderr)
	}
	return result
}
