//go:build unix

package calltrace

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// running is a trace whose program has printed its id.
type running struct {
	jsprof *exec.Cmd
	pid    int
	stdin  io.WriteCloser
	stdout *bufio.Reader
	output string
}

func startTrace(t *testing.T, p program, flags ...string) *running {
	t.Helper()
	p.env = append(p.env, "TMPDIR="+t.TempDir()) // a jsprof that is killed cannot clear up
	r := &running{output: filepath.Join(t.TempDir(), "trace.jsprof")}
	r.jsprof = p.tracing(t, r.output, flags...)
	r.stdin, _ = r.jsprof.StdinPipe()
	stdout, _ := r.jsprof.StdoutPipe()
	if err := r.jsprof.Start(); err != nil {
		t.Fatal(err)
	}
	r.stdout = bufio.NewReader(stdout)
	line, _ := r.stdout.ReadString('\n')
	var err error
	if r.pid, err = strconv.Atoi(strings.TrimSpace(line)); err != nil {
		t.Fatal(err)
	}
	return r
}

// awaitCalls waits until the file, which is still being written, has the calls of f.
func (r *running) awaitCalls(t *testing.T, want int64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if p, err := format.ReadFile(r.output); err == nil && sums(p, profile.Calls, 1, "")["f"] == want {
			return
		}
	}
	t.Errorf("%d calls never reached the file", want)
}

func TestKillKeepsTheCallsOfAStuckProgram(t *testing.T) {
	t.Parallel()
	r := startTrace(t, inline(t, testenv.Node(t, "24"), "main.cjs", `
		function f() {}
		function stuck() { f(); f(); require('fs').writeSync(1, process.pid + '\n'); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }
		stuck();`), "--time")
	r.awaitCalls(t, 2)
	time.Sleep(300 * time.Millisecond)
	_ = syscall.Kill(r.pid, syscall.SIGKILL)
	_ = r.jsprof.Wait()

	p, err := format.ReadFile(r.output)
	if err != nil {
		t.Fatal(err)
	}
	got := traced{Profile: p}
	got.wantCalls(t, map[string]int64{"stuck>f": 2})
	got.wantNote(t, "killed")
	if self := time.Duration(sums(p, profile.WallTime, 1, "")["stuck"]); self < 250*time.Millisecond || r.jsprof.ProcessState.ExitCode() != 137 {
		t.Errorf("stuck for %v, %v", self, r.jsprof.ProcessState)
	}
}

func TestProgramOutlivesTheTrace(t *testing.T) {
	const source = `
		const fs = require('fs'), { Worker } = require('worker_threads');
		function f() {}
		f();
		fs.writeSync(1, process.pid + '\n');
		fs.readFileSync(0);
		for (let i = 0; i < 5e6; i++) f(); // more than a ring holds
		require('child_process').execFileSync(process.execPath, ['-p', '"child"'], { stdio: 'inherit' });
		new Worker('console.log("worker")', { eval: true });`
	finish := func(t *testing.T, r *running) {
		r.stdin.Close()
		if rest, _ := io.ReadAll(r.stdout); string(rest) != "child\nworker\n" {
			t.Errorf("the program went on to print %q", rest)
		}
		_ = r.jsprof.Wait()
	}
	t.Run("jsprof is killed", func(t *testing.T) {
		t.Parallel()
		r := startTrace(t, inline(t, testenv.Node(t, "24"), "main.cjs", source))
		r.awaitCalls(t, 1)
		_ = r.jsprof.Process.Kill()
		finish(t, r)
		r.awaitCalls(t, 1)
	})
	t.Run("the trace ends", func(t *testing.T) {
		t.Parallel()
		// The shell ends once the program has started, and jsprof with it.
		p := inline(t, testenv.Node(t, "24"), "main.cjs", "require('fs').writeFileSync('started', '');"+source)
		p.args = []string{"sh", "-c", `exec 3<&0; "$0" main.cjs <&3 & until [ -e started ]; do sleep 0.1; done`, p.args[0]}
		r := startTrace(t, p)
		if _, err := r.jsprof.Process.Wait(); err != nil {
			t.Fatal(err)
		}
		finish(t, r)
	})
}
