package portable

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// recordingName is in the project's folder.
const recordingName = "out.jsprof"

// project is a folder with a user's files, whose name has a space and an accent.
type project struct {
	*testing.T
	folder string
}

// newProject takes names and contents in turn.
func newProject(t *testing.T, files ...string) project {
	t.Helper()
	if runtime.GOOS == "linux" {
		t.Setenv("PATH", filepath.Dir(testenv.Node(t, "22"))+":"+os.Getenv("PATH"))
	}
	testenv.Installed(t, "node")
	// A program that has just been killed may still hold the folder, so it is removed only if that can be done.
	parent, err := os.MkdirTemp("", "portable")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(parent) })
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := project{T: t, folder: filepath.Join(parent, "my café")}
	for file := range slices.Chunk(append(files, "package.json", `{"scripts": {"start": "node main.js"}}`), 2) {
		if err := os.MkdirAll(filepath.Dir(p.path(file[0])), 0o700); err != nil {
			t.Fatal(err)
		}
		testenv.WriteFile(t, p.path(file[0]), file[1])
	}
	return p
}

func (p project) path(name string) string { return filepath.Join(p.folder, name) }

func (p project) read(name string) string {
	text, _ := os.ReadFile(p.path(name))
	return string(text)
}

func (p project) command(args ...string) *exec.Cmd {
	command := exec.Command(testenv.Binary(p), args...)
	command.Dir = p.folder
	command.Env = append(os.Environ(), "npm_config_update_notifier=false", "npm_config_offline=true", "npm_config_cache="+p.path("cache"))
	return command
}

// recordArgs starts the command that records as macOS and Windows do by default.
func recordArgs(args ...string) []string {
	if runtime.GOOS == "linux" {
		args = append([]string{"--sampler", "engine"}, args...)
	}
	return append([]string{"record", "-o", recordingName}, args...)
}

// jsprof runs a command, which must end with a status.
func (p project) jsprof(status int, args ...string) testenv.Result {
	p.Helper()
	result := testenv.Run(p, p.command(args...))
	if result.Status != status {
		p.Fatalf("jsprof %q: %+v", args, result)
	}
	return result
}

// start starts a command whose messages go to the file "messages".
func (p project) start(command *exec.Cmd) *exec.Cmd {
	p.Helper()
	messages, err := os.Create(p.path("messages"))
	if err == nil {
		defer messages.Close()
		command.Stdout, command.Stderr = messages, messages
		err = command.Start()
	}
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	return command
}

func (p project) await(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("gave up waiting for %s\n%s", what, p.read("messages"))
		}
	}
}

func (p project) load(name string) *profile.Profile {
	p.Helper()
	loaded, err := format.ReadFile(p.path(name))
	if err != nil {
		p.Fatal(err)
	}
	return loaded
}

// awaitSamples waits until the running recording has saved a sample of a function.
func (p project) awaitSamples(function string) {
	p.Helper()
	p.await("samples of "+function, func() bool {
		sofar, err := format.ReadFile(p.path(recordingName))
		return err == nil && weigh(sofar, function).time > 0
	})
}

type weight struct {
	time  time.Duration
	tally testenv.Tally
	// thread is that of the last sample.
	thread profile.Thread
}

// weigh adds up the samples that have any of these functions, or with none named all.
func weigh(p *profile.Profile, functions ...string) (w weight) {
	for i, stack := range p.Samples.Stack {
		if functions == nil || slices.ContainsFunc(p.AppendFrames(nil, stack), func(f profile.FrameID) bool {
			return slices.Contains(functions, p.Functions[p.Frames[f].Function].Name)
		}) {
			w.time += time.Duration(p.Samples.Values[0][i])
			w.tally.Add(float64(p.Samples.Values[0][i]))
			w.thread = p.Threads[p.Samples.Thread[i]]
		}
	}
	return w
}

func (p project) mustContain(text string, wanted ...string) {
	p.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			p.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}
