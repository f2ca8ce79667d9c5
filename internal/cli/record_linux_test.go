package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// obedient spins in work for 300 ms of CPU time, prints its id, and then evaluates its input.
const obedient = `// SECRET
function work() { let x = 1; for (let i = 0; i < 1e6; i++) x = Math.imul(x, 31) + i | 0; return x; }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 3e5; ) globalThis.sink = work();
process.stdin.on('data', (code) => eval(String(code)));
console.log(process.pid);
`

type liveRecording struct {
	*exec.Cmd
	path   string
	pid    int
	input  io.WriteCloser
	output *bufio.Reader
	stderr *os.File
}

func startRecording(t *testing.T, name string) *liveRecording {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "app.js"), []byte(obedient), 0o600); err != nil {
		t.Fatal(err)
	}
	r := &liveRecording{path: filepath.Join(dir, name)}
	r.Cmd = exec.Command(testenv.Binary(t), "record", "-o", name, "--", testenv.Node(t, "24"), "--max-old-space-size=32", "app.js", "SECRET")
	r.stderr, _ = os.Create(filepath.Join(dir, "stderr"))
	r.Dir, r.Stderr, r.SysProcAttr = dir, r.stderr, &syscall.SysProcAttr{Setpgid: true}
	r.input, _ = r.StdinPipe()
	output, _ := r.StdoutPipe()
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.input.Close(); _ = r.Wait(); r.stderr.Close() })
	r.output = bufio.NewReader(output)
	if _, err := fmt.Fscanln(r.output, &r.pid); err != nil {
		t.Fatalf("%v\n%s", err, r.said())
	}
	return r
}

func (r *liveRecording) said() string {
	text, _ := os.ReadFile(r.stderr.Name())
	return string(text)
}

// read returns the file so far, and whether most of the time in work is in it.
func (r *liveRecording) read() (p *profile.Profile, hasWork bool) {
	p, err := format.ReadFile(r.path)
	if err != nil {
		return nil, false
	}
	var inWork time.Duration
	for i, stack := range p.Samples.Stack {
		if p.FunctionOf(stack).Name == "work" {
			inWork += time.Duration(p.Samples.Values[0][i])
		}
	}
	return p, inWork > 150*time.Millisecond
}

func TestRecordingIsWholeHoweverTheProgramEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*liveRecording)
		status int
	}{
		"exit":           {func(r *liveRecording) { fmt.Fprint(r.input, "process.exit(7)") }, 7},
		"out of memory":  {func(r *liveRecording) { fmt.Fprint(r.input, "for (const all = [];;) all.push([1, 2, 3])") }, 134},
		"SIGKILL":        {func(r *liveRecording) { _ = syscall.Kill(r.pid, syscall.SIGKILL) }, 137},
		"SIGTERM":        {func(r *liveRecording) { _ = r.Process.Signal(syscall.SIGTERM) }, 143},
		"a group SIGINT": {func(r *liveRecording) { _ = syscall.Kill(-r.Process.Pid, syscall.SIGINT) }, 130},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRecording(t, "out.jsprof")
			c.end(r)
			_ = r.Wait()
			p, hasWork := r.read()
			summary := regexp.MustCompile(`(?s)of CPU time in node app.js\n.* samples: .*; from \w+\n.* work +app.js:2:.*Saved out.jsprof\n$`)
			if status := r.ProcessState.ExitCode(); status != c.status || !hasWork || !summary.MatchString(r.said()) {
				t.Fatalf("status %d, want %d; work is in the file: %v\n%s", status, c.status, hasWork, r.said())
			}
			if notes := strings.Join(p.Notes, " "); strings.Contains(notes, "cut short") || p.Meta.Program != "node app.js" {
				t.Errorf("program %q, notes %q", p.Meta.Program, notes)
			}
		})
	}
}

func TestKillingJSProfLeavesTheProgramAndAReadableExport(t *testing.T) {
	r := startRecording(t, "out.cpuprofile")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, hasWork := r.read(); hasWork {
			break
		}
	}
	_ = r.Process.Kill()
	_, _ = r.Process.Wait()
	fmt.Fprint(r.input, "console.log('alive')")
	if line, err := r.output.ReadString('\n'); line != "alive\n" {
		t.Errorf("the program answered %q, %v", line, err)
	}
	p, hasWork := r.read()
	if !hasWork || strings.Contains(fmt.Sprint(p.Sources, p.Meta), "SECRET") {
		t.Errorf("work is in the file: %v; or so is a secret", hasWork)
	}
}

func TestRecordWritesTheFormatOfTheExtension(t *testing.T) {
	for name, start := range map[string]string{"out.cpuprofile": "{", "out.jsprof.gz": "\x1f\x8b"} {
		r := startRecording(t, name)
		r.input.Close()
		err := r.Wait()
		text, _ := os.ReadFile(r.path)
		p, hasWork := r.read()
		if err != nil || !hasWork || !strings.HasPrefix(string(text), start) {
			t.Fatalf("%s: %v; it starts with %.20q\n%s", name, err, text, r.said())
		}
		if hasText := strings.Contains(fmt.Sprint(p.Sources), "SECRET"); hasText != (name == "out.jsprof.gz") {
			t.Errorf("%s holds source text: %v", name, hasText)
		}
	}
}

func TestRecordRefusesWrongUsageBeforeAnythingStarts(t *testing.T) {
	for line, says := range map[string]string{
		"":                         "nothing to profile",
		"true":                     "put -- before",
		"--pid 0":                  "positive",
		"--pid 2147483647 -- true": "one thing",
		"--rate 0 -- true":         "--rate",
		"--sampler best -- true":   "--sampler",
		"--duration -1s -- true":   "--duration",
		"-o - -- true":             "standard output",
	} {
		command := exec.Command(testenv.Binary(t), strings.Fields("record "+line)...)
		command.Dir = t.TempDir()
		got := testenv.Run(t, command)
		if left, _ := os.ReadDir(command.Dir); got.Status != exitUsage || !strings.Contains(got.Stderr, says) || len(left) > 0 {
			t.Errorf("%s: %+v, leaving %v", line, got, left)
		}
	}
}
