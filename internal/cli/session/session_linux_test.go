package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/system/filelock"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// The test binary also plays jsprof, with a route that makes its samples up:
// session OUTPUT DURATION [COMMAND...].
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "session" {
		os.Exit(m.Run())
	}
	command := os.Args[4:]
	s := &Session{
		Output:   Output{Path: os.Args[2], Inputs: command},
		Meta:     profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}},
		Finished: func(s *Summary) { fmt.Fprintln(os.Stderr, "finished with", s.Table.Samples) },
		Failed:   func(err error) { fmt.Fprintln(os.Stderr, err) },
	}
	s.Duration, _ = time.ParseDuration(os.Args[3])
	if len(command) == 0 {
		s.Target = Attached
	}
	if strings.HasSuffix(s.Output.Path, ".folded") {
		s.Output.Shared = true
		s.Output.Export = func(path string, p *profile.Profile) error {
			return format.WriteFile(path, p, "collapsed", format.Options{})
		}
	}
	os.Exit(s.Run(madeUp(command, s.Options(route.Options{}))))
}

func madeUp(command []string, opts route.Options) route.Route {
	return func(ctx context.Context, rec *sink.Recording) error {
		var exited <-chan struct{}
		if len(command) > 0 {
			process, err := opts.Start(launch.Command{Args: command})
			if err != nil {
				return errors.Join(err, rec.Flush())
			}
			exited = process.Done()
		}
		for tick := time.Tick(5 * time.Millisecond); ; {
			b := rec.Builder()
			work := profile.Function{Name: "work", Kind: profile.KindJS, Source: b.Source(profile.Source{URL: "a.js", Text: "function work() {}"})}
			b.AddSample(profile.Sample{Time: time.Since(b.Meta.Start), Stack: b.Stack(0, b.Frame(profile.Frame{Function: b.Function(work)}))}, 1e6)
			if err := rec.Flush(); err != nil {
				return err
			}
			select {
			case <-tick:
			case paused := <-opts.Pause:
				fmt.Fprintln(os.Stderr, "paused:", paused)
			case <-exited:
				return nil
			case <-ctx.Done():
				return nil
			}
		}
	}
}

func recorder(dir string, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	command := exec.Command(self, append([]string{"session"}, args...)...)
	command.Dir = dir
	return command
}

func read(t *testing.T, path string) *profile.Profile {
	t.Helper()
	p, err := format.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitSamples(t *testing.T, path string) {
	t.Helper()
	await(t, "samples", func() bool {
		p, err := format.ReadFile(path)
		return err == nil && p.Samples.Len() > 0
	})
}

func start(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Process.Kill() })
}

func TestDefaultNamesAreNewAndPrivate(t *testing.T) {
	dir := t.TempDir()
	for range 3 {
		if got := testenv.Run(t, recorder(dir, "", "0", "sh", "-c", "echo out; exit 3")); got.Status != 3 || got.Stdout != "out\n" {
			t.Fatalf("%+v", got)
		}
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "jsprof-2*-*.jsprof"))
	if len(paths) != 3 {
		t.Fatalf("files: %q", paths)
	}
	for _, path := range paths {
		if info, _ := os.Stat(path); info.Mode() != 0o600 || !slices.Equal(read(t, path).Notes, []string{"The program exited with status 3."}) {
			t.Errorf("%s has mode %v, notes %q", path, info.Mode(), read(t, path).Notes)
		}
	}
}

func TestFilesAreLeftAloneUnlessSomethingIsRecorded(t *testing.T) {
	dir := t.TempDir()
	old, content := filepath.Join(dir, "old"), strings.Repeat("old", 10_000)
	if err := errors.Join(os.WriteFile(old, []byte(content), 0o644), os.Symlink(old, filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"new", "0", "no-such-program"}, 127, "cannot run"},
		{[]string{"old", "0", "no-such-program"}, 127, "cannot run"},
		{[]string{"link", "0", "touch", "started", "old"}, 1, "input"},
		{[]string{"missing/new", "0", "touch", "started"}, 1, "no such file"},
		{[]string{".", "0", "touch", "started"}, 1, "directory"},
	} {
		got := testenv.Run(t, recorder(dir, c.args...))
		entries, _ := os.ReadDir(dir)
		if now, _ := os.ReadFile(old); got.Status != c.status || !strings.Contains(got.Stderr, c.says) || len(entries) != 2 || string(now) != content {
			t.Errorf("%q: %+v, leaving %v and %d bytes", c.args, got, entries, len(now))
		}
	}
	testenv.Run(t, recorder(dir, "old", "0", "true"))
	if info, _ := os.Stat(old); info.Mode() != 0o600 || read(t, old).Samples.Len() == 0 {
		t.Errorf("the named file has mode %v or no samples", info.Mode())
	}
}

// runOn starts a program that ends when the result is called, which returns jsprof's exit status.
func runOn(t *testing.T, command *exec.Cmd) (stderr func() string, end func() int) {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	input, _ := command.StdinPipe()
	command.Stderr = log
	start(t, command)
	return func() string { text, _ := os.ReadFile(log.Name()); return string(text) },
		func() int { input.Close(); _ = command.Wait(); return command.ProcessState.ExitCode() }
}

func TestDurationFinishesTheFileAndLetsTheProgramRunOn(t *testing.T) {
	dir := t.TempDir()
	stderr, end := runOn(t, recorder(dir, "out", "50ms", "sh", "-c", "cat; exit 5"))
	await(t, "the summary", func() bool { return strings.Contains(stderr(), "\n") })
	if p := read(t, filepath.Join(dir, "out")); len(p.Notes) > 0 || stderr() != fmt.Sprintln("finished with", p.Samples.Len()) {
		t.Errorf("notes %q, %d samples, and printed %q", p.Notes, p.Samples.Len(), stderr())
	}
	if status := end(); status != 5 {
		t.Errorf("status %d, want the program's", status)
	}
}

func TestAFullDiskEndsOnlyTheRecording(t *testing.T) {
	for program, want := range map[string]int{"cat": 1, "cat; exit 5": 5} {
		dir := t.TempDir()
		command := recorder(dir, "out", "0", "sh", "-c", program)
		command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1; exec "$@"`, "sh"}, command.Args...)
		stderr, end := runOn(t, command)
		await(t, "the error", func() bool { return strings.Contains(stderr(), "cannot write out: file too large") })
		if p := read(t, filepath.Join(dir, "out")); p.Samples.Len() == 0 || !slices.Contains(p.Notes, jsprof.NoteCut) {
			t.Errorf("%d samples, notes %q", p.Samples.Len(), p.Notes)
		}
		if status := end(); status != want {
			t.Errorf("%s: status %d, want %d", program, status, want)
		}
	}
}

func TestSignalsPauseAndFinishAnAttachedRecording(t *testing.T) {
	for _, ending := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		dir := t.TempDir()
		command := recorder(dir, "out", "0")
		stderr, end := runOn(t, command)
		awaitSamples(t, filepath.Join(dir, "out"))
		for _, want := range []string{"paused: true\n", "paused: true\npaused: false\n"} {
			_ = command.Process.Signal(syscall.SIGUSR1)
			await(t, want, func() bool { return stderr() == want })
		}
		_ = command.Process.Signal(ending)
		if status, notes := end(), read(t, filepath.Join(dir, "out")).Notes; status != 0 || len(notes) > 0 {
			t.Errorf("%v: status %d, notes %q", ending, status, notes)
		}
	}
}

func TestAnExportIsReadableAfterACrash(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out.folded")
	command := recorder(dir, path, "0")
	start(t, command)
	awaitSamples(t, path)
	_ = command.Process.Kill()
	_ = command.Wait()
	if p := read(t, path); p.FunctionOf(p.Samples.Stack[0]).Name != "work" || p.Sources[1].Text != "" {
		t.Errorf("after a crash: %+v", p)
	}

	testenv.Run(t, recorder(dir, path, "0", "true"))
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(path); !strings.HasPrefix(string(text), "work ") || len(entries) != 1 {
		t.Errorf("exported %q, leaving %v", text, entries)
	}
}

func TestStatusStaysOffTheScreenOfALaunchedProgram(t *testing.T) {
	for want, args := range map[string][]string{
		eraseLine + "jsprof: recording":        {"out", "0"},
		saveTitle + "\x1b]2;jsprof: recording": {"out", "0", "cat"},
	} {
		command := recorder(t.TempDir(), args...)
		command.Env = append(os.Environ(), "TERM=xterm")
		terminal, err := pty.Start(command)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(want))
		if _, err := io.ReadFull(terminal, got); err != nil || string(got) != want {
			t.Errorf("the terminal got %q (%v), want %q", got, err, want)
		}
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
		terminal.Close()
	}
}

func TestASecondRecordingToOneFileIsRefusedBeforeItStartsAnything(t *testing.T) {
	for _, name := range []string{"out", "out.folded"} {
		dir := t.TempDir()
		path, link := filepath.Join(dir, name), filepath.Join(dir, "link")
		first := recorder(dir, path, "0")
		start(t, first)
		awaitSamples(t, path)
		if err := os.Symlink(path, link); err != nil {
			t.Fatal(err)
		}
		for _, other := range []string{path, link} {
			second := testenv.Run(t, recorder(dir, other, "0", "touch", "started"))
			if _, err := os.Stat(filepath.Join(dir, "started")); err == nil || second.Status != 1 || !strings.Contains(second.Stderr, "another jsprof is recording") {
				t.Errorf("the second recording to %s: %+v", other, second)
			}
			if err := format.WriteFile(other, read(t, path), "pprof", format.Options{}); !errors.Is(err, filelock.ErrRecording) {
				t.Errorf("an export onto %s: %v", other, err)
			}
		}
		_ = first.Process.Signal(os.Interrupt)
		if err, p := first.Wait(), read(t, path); err != nil || p.Samples.Len() == 0 || len(p.Notes) > 0 {
			t.Errorf("the first recording: %v, %+v", err, p)
		}
		if third := testenv.Run(t, recorder(dir, path, "0", "true")); third.Status != 0 {
			t.Errorf("a later recording: %+v", third)
		}
	}
}
