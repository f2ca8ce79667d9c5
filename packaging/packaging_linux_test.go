// Package packaging tests the parts of a release that need no cross-compiling. scripts/check-release tries a whole one.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

func run(t *testing.T, dir string, args ...string) testenv.Result {
	t.Helper()
	command := exec.Command(args[0], args[1:]...)
	command.Dir = dir
	return testenv.Run(t, command)
}

func succeed(t *testing.T, dir string, args ...string) string {
	t.Helper()
	result := run(t, dir, args...)
	if result.Status != 0 {
		t.Fatalf("%q: %+v", args, result)
	}
	return result.Stdout
}

func TestPackedNpmPackagesProfileAProgram(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", filepath.Dir(testenv.Node(t, "24"))+":"+os.Getenv("PATH"))
	t.Setenv("npm_config_cache", filepath.Join(dir, "cache"))
	succeed(t, dir, "node", testenv.Root("packaging", "npm", "pack.js"), dir, "1.2.3", runtime.GOOS, runtime.GOARCH, testenv.Binary(t))
	succeed(t, dir, "npm", "install", "--prefix", dir, "--offline", "--no-audit", "./jsprof-1.2.3.tgz", "./jsprof-linux-x64-1.2.3.tgz")

	const program = `function work() { for (const start = process.cpuUsage(); process.cpuUsage(start).user < 2e5; ); }
work(); console.log('done'); process.exitCode = 7`
	got := run(t, dir, "npx", "--offline", "jsprof", "record", "--", "node", "-e", program)
	if got.Status != 7 || got.Stdout != "done\n" || !strings.Contains(got.Stderr, "Saved jsprof-") {
		t.Fatalf("%+v", got)
	}
	if report := succeed(t, dir, "npx", "--offline", "jsprof", "report", ".", "--json"); !strings.Contains(report, `"work"`) {
		t.Errorf("no work in %s", report)
	}

	if err := os.RemoveAll(filepath.Join(dir, "node_modules", "@jsprof")); err != nil {
		t.Fatal(err)
	}
	if got := run(t, dir, "node", "node_modules/.bin/jsprof"); got.Status != 1 || !strings.Contains(got.Stderr, "@jsprof/linux-x64 is not installed") {
		t.Errorf("without the binary: %+v", got)
	}
}

func TestReleaseConfigurationIsValid(t *testing.T) {
	succeed(t, testenv.Root(), testenv.Tool(t, "conda/release/bin/goreleaser"), "check")
}

func TestVersionAndCompletion(t *testing.T) {
	if got := testenv.JSProf(t, "--version").Stdout; !strings.HasPrefix(got, "jsprof ") || !strings.ContainsAny(got, "0123456789") {
		t.Errorf("version: %q", got)
	}
	if got := testenv.JSProf(t, "__complete", "record", "--sampler", "").Stdout; !strings.Contains(got, "ptrace\n") {
		t.Errorf("completion: %q", got)
	}
}
