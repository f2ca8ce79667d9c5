package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/jsprof/jsprof/internal/testenv"
)

// The test binary also plays jsprof and the program.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "count-signals" {
		countSignals()
	}
	if len(os.Args) > 1 && os.Args[1] == "launch" {
		p, err := Start(Command{Args: os.Args[2:]})
		if cannot, ok := errors.AsType[*Error](err); ok {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(cannot.Status)
		}
		p.MirrorInterrupt()
		os.Exit(p.Wait())
	}
	// If the tests were started in the background, their children must still not ignore Ctrl-C.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP)
	os.Exit(m.Run())
}

// countSignals prints each signal, and exits on SIGUSR2.
func countSignals() {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, passedOn...)
	fmt.Println("ready")
	for s := range signals {
		if fmt.Println("got", s); s == syscall.SIGUSR2 {
			os.Exit(0)
		}
	}
}

func launcher(args ...string) *exec.Cmd {
	return exec.Command(os.Args[0], append([]string{"launch"}, args...)...)
}

func TestExitStatusIsWhatAShellWouldReport(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string, mode os.FileMode) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), mode); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for want, args := range map[int][][]string{
		0:   {{"true"}},
		7:   {{"sh", "-c", "exit 7"}, {write("no-shebang", "exit 7", 0o755)}},
		126: {{write("not-executable", "", 0o644)}, {dir}, {write("foreign", "\x7fELF\x00\x00", 0o755)}},
		127: {{"no-such-program"}, {filepath.Join(dir, "missing")}},
		137: {{"sh", "-c", "kill -KILL $$"}},
		143: {{"sh", "-c", "kill -TERM $$"}},
	} {
		for _, args := range args {
			if got := testenv.Run(t, launcher(args...)); got.Status != want {
				t.Errorf("%q: %+v, want status %d", args, got, want)
			}
		}
	}
}

func TestDescriptorsAndIgnoredSignalsAreInherited(t *testing.T) {
	const program = `cat; echo err >&2; echo five >&5; grep -E "^Sig(Ign|Blk)" /proc/self/status; ls /proc/self/fd; ulimit -n`
	run := func(prefix ...string) testenv.Result {
		script := `trap '' HUP INT QUIT; ulimit -Sn 500; echo in | "$@" 5>&1`
		return testenv.Run(t, exec.Command("sh", append(append([]string{"-c", script, "sh"}, prefix...), "sh", "-c", program)...))
	}
	if want, got := run(), run(os.Args[0], "launch"); got != want || !strings.HasPrefix(got.Stdout, "in\nfive\n") {
		t.Errorf("launched: %+v\nby itself: %+v", got, want)
	}
}

func TestForksOnTheCallingThreadAndPassesFiles(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf("echo $X >/proc/self/fd/%d", writer.Fd())
	p, err := Start(Command{Args: []string{"sh", "-c", script}, Env: []string{"X=first", "X=last"}, Pass: []*os.File{writer}})
	if err != nil {
		t.Fatal(err)
	}
	writer.Close()
	<-p.Done()
	if children, err := os.ReadFile("/proc/thread-self/children"); err == nil && !strings.Contains(" "+string(children), fmt.Sprintf(" %d ", p.PID)) {
		t.Errorf("this thread's children are %q, want %d until Wait", children, p.PID)
	}
	if got, _ := io.ReadAll(reader); string(got) != "last\n" || p.Wait() != 0 {
		t.Errorf("read %q, status %d", got, p.Wait())
	}
}

type dialogue struct {
	*testing.T
	*exec.Cmd
	lines *bufio.Scanner
}

// converse starts a command in a session of its own, on a terminal if there is to be one.
func converse(t *testing.T, command *exec.Cmd, onTerminal bool) (d dialogue, input io.Writer) {
	var output io.ReadCloser
	var err error
	if onTerminal {
		terminal, ptyErr := pty.Start(command)
		input, output, err = terminal, terminal, ptyErr
	} else {
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		input, _ = command.StdinPipe()
		output, _ = command.StdoutPipe()
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL); output.Close() }
	timeout := time.AfterFunc(time.Minute, kill)
	t.Cleanup(func() { timeout.Stop(); kill(); _ = command.Wait() })
	return dialogue{t, command, bufio.NewScanner(output)}, input
}

// until returns the lines before one that ends in want.
func (d dialogue) until(want string) (before []string) {
	d.Helper()
	for d.lines.Scan() {
		line := strings.TrimSpace(d.lines.Text())
		if strings.HasSuffix(line, want) {
			return before
		}
		before = append(before, line)
	}
	d.Fatalf("no %q in %q", want, before)
	return nil
}

// awaitWitness waits until the launcher's second child has set its traps.
func (d dialogue) awaitWitness() {
	for range 6000 {
		statuses, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range statuses {
			stat, _ := os.ReadFile(path)
			if strings.Contains(string(stat), fmt.Sprintf("(sh) S %d ", d.Process.Pid)) {
				return
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	d.Fatal("no witness")
}

func TestEachSignalReachesTheProgramOnce(t *testing.T) {
	for _, how := range []string{"keyboard", "alone on a terminal", "alone", "group"} {
		t.Run(how, func(t *testing.T) {
			d, input := converse(t, launcher(os.Args[0], "count-signals"), how == "keyboard" || how == "alone on a terminal")
			d.until("ready")
			d.awaitWitness()
			keys := map[syscall.Signal]string{syscall.SIGINT: "\x03", syscall.SIGQUIT: "\x1c"}
			for _, s := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR2} {
				switch {
				case how == "keyboard" && keys[s] != "":
					fmt.Fprint(input, keys[s])
				case how == "group" && s != syscall.SIGUSR2:
					_ = syscall.Kill(-d.Process.Pid, s)
				default:
					_ = syscall.Kill(d.Process.Pid, s)
				}
				if extra := d.until("got " + s.String()); len(extra) > 0 {
					t.Errorf("before %v: %q", s, extra)
				}
				time.Sleep(20 * time.Millisecond) // for a second copy to arrive
			}
		})
	}
}

func TestProgramOutlivesAKilledLauncher(t *testing.T) {
	d, input := converse(t, launcher("sh", "-c", `echo ready; read line; echo "$line"`), false)
	d.until("ready")
	_ = d.Process.Kill()
	_, _ = d.Process.Wait()
	fmt.Fprintln(input, "still here")
	d.until("still here")
}

func TestJobControl(t *testing.T) {
	for name, c := range map[string]struct{ program, keys string }{
		"Ctrl-Z":                     {`echo ready; read x`, "\x1a"},
		"a program that stops alone": {`echo ready; kill -TSTP $$; read x`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			const script = `set -m; "$0" launch sh -c "$1; exit 9"; echo "stopped $?"; fg >/dev/null; echo "ended $?"`
			d, input := converse(t, exec.Command("bash", "-c", script, os.Args[0], c.program), true)
			d.until("ready")
			time.Sleep(100 * time.Millisecond)
			fmt.Fprint(input, c.keys)
			d.until("stopped 148")
			fmt.Fprintln(input)
			d.until("ended 9")
		})
	}
}

func TestCtrlCEndsTheLauncherAsItEndedTheProgram(t *testing.T) {
	d, input := converse(t, launcher("sh", "-c", "echo ready; read x"), true)
	d.until("ready")
	fmt.Fprint(input, "\x03")
	_ = d.Wait()
	if got := d.ProcessState.Sys().(syscall.WaitStatus); got.Signal() != syscall.SIGINT {
		t.Errorf("ended with %v, want SIGINT", d.ProcessState)
	}
}
