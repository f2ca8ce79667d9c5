package portable

import (
	"encoding/json"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
)

// consoleVariable makes the test binary run its arguments, and press Ctrl-C in its console when its input ends.
const consoleVariable = "JSPROF_TEST_CONSOLE"

func TestMain(m *testing.M) {
	if os.Getenv(consoleVariable) == "" {
		m.Run()
		return
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	// A CI runner may have turned Ctrl-C off, which children inherit.
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetConsoleCtrlHandler").Call(0, 0)
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		panic(err)
	}
	_, _ = os.Stdin.Read(make([]byte, 1))
	if err := windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0); err != nil {
		panic(err)
	}
	_ = command.Wait()
}

// inTerminal starts a command in a console of its own, and returns what presses Ctrl-C and waits for the command.
func (p project) inTerminal(command *exec.Cmd) (interrupt func()) {
	self, _ := os.Executable()
	console := exec.Command(self, command.Args...)
	console.Dir, console.Env = command.Dir, append(command.Env, consoleVariable+"=1")
	console.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	keys, err := console.StdinPipe()
	if err != nil {
		p.Fatal(err)
	}
	p.start(console)
	return func() { _, _ = keys.Close(), console.Wait() }
}

func TestBatchFile(t *testing.T) {
	p := newProject(t, "bin/tool.cmd", "@node \"%~dp0\\..\\main.js\" %*\r\n@exit /b %errorlevel%\r\n", "main.js", `
function work() { let x = 1; for (let i = 0; i < 3e8; i++) x = Math.imul(x, 31) + i | 0; return x; }
work();
console.log(JSON.stringify([...process.execArgv, ...process.argv.slice(2)]));
process.exitCode = 7;`)
	args := []string{"a b", "", "x&y|z", "--flag=1", `C:\my folder\`, `say "hi"`}
	result := p.jsprof(7, recordArgs(append([]string{"--", "./bin/tool.cmd"}, args...)...)...)
	var got []string
	if err := json.Unmarshal([]byte(result.Stdout), &got); err != nil || !slices.Equal(got, args) {
		t.Errorf("the program got %s, want %q", result.Stdout, args)
	}
	if recording := p.load(recordingName); weigh(recording, "work").time == 0 || len(recording.Notes) > 1 {
		t.Error(result.Stderr)
	}
}

func TestFiltersTakeWindowsPaths(t *testing.T) {
	p := newProject(t, modules...)
	p.jsprof(0, "trace", "-o", recordingName, "--include", `.\SRC`, "--", "node", "main.mjs")
	for _, pattern := range []string{`src\hot.ts`, p.path(`src\hot.ts`)} {
		p.mustContain(p.jsprof(0, "report", "--focus", pattern, recordingName).Stdout, "src/hot.ts")
	}
}

// A sampler that never sleeps makes likely what is otherwise rare: an exit in the middle of a tick.
func TestAbruptExitKeepsItsStatus(t *testing.T) {
	p := newProject(t)
	for _, program := range []string{"process.exit(1)", "throw new Error", "Promise.reject(new Error)"} {
		if result := p.jsprof(1, recordArgs("--", "node", "--prof-sampling-interval=1", "-e", program)...); !strings.Contains(result.Stderr, "Saved") {
			t.Errorf("%s: %+v", program, result)
		}
	}
}
