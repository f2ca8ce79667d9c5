package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

// A service has a control group to itself. Its clocks need no descriptors for each thread,
// and must take in the service's children and leave out whoever else joins the group.
func TestServiceIsSampledThroughItsControlGroup(t *testing.T) {
	const program = `
process.on('SIGUSR2', () => require('child_process').spawn(process.execPath, ['-e', 'function younger() { for (;;); } younger()']));
function serve() { for (const end = Date.now() + 5; Date.now() < end; ); setTimeout(serve, 5); }
require('fs').stat('.', () => { console.log(1); serve(); });`
	s, threads := staticBuild.of("24"), min(8*runtime.NumCPU()+50, 1024)
	command := s.command(t, s.node(t), "-e", program)
	command.Env = append(os.Environ(), fmt.Sprint("UV_THREADPOOL_SIZE=", threads))
	target, path := start(t, command), filepath.Join(scratch(t), "out.jsprof")
	target.line(t)
	group, denied := testenv.Isolate(target.Process.Pid)
	if denied == nil {
		defer group.Remove()
	} else {
		t.Logf("each thread's own clocks stand in, since no group can be made: %v", denied)
	}
	jsprof := start(t, s.jsprof(t, "record", "-o", path, "--pid", target.pid()))
	awaitSamples(t, path, "serve")
	if open, _ := os.ReadDir(proc.PID(jsprof.Process.Pid).Path("fd")); (len(open) < threads) != (denied == nil) {
		t.Errorf("jsprof has %d descriptors for %d threads", len(open), threads)
	}
	stranger := start(t, s.command(t, s.node(t), "-e", "function stranger() { console.log(1); for (;;); } stranger()"))
	if denied == nil {
		if err := group.Add(stranger.Process.Pid); err != nil {
			t.Fatal(err)
		}
	}
	stranger.line(t)
	_ = target.Process.Signal(syscall.SIGUSR2)
	awaitSamples(t, path, "younger")
	_ = jsprof.Process.Signal(syscall.SIGINT)
	if status := jsprof.status(); status != 0 {
		t.Errorf("exit status %d:\n%s", status, jsprof.stderr.String())
	}
	for _, thread := range load(t, path).Threads {
		if thread.PID == stranger.Process.Pid {
			t.Errorf("the stranger was recorded: %+v", thread)
		}
	}
}
