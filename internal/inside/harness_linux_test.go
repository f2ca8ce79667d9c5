package inside

import (
	"bufio"
	"bytes"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// patience is for things that take a moment on an idle machine.
const patience = 3 * time.Minute

// scene is a folder that is the home, the cache and the working directory of one test's programs.
type scene struct {
	*testing.T
	dir, jsprof string
	env         []string
	user        *syscall.Credential
}

func newScene(t *testing.T) *scene {
	t.Helper()
	// The name of a test's own folder may hold characters that make jsprof avoid it.
	dir, err := os.MkdirTemp("", "engine")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	path := strings.Join([]string{
		filepath.Dir(testenv.Node(t, "24")), filepath.Dir(testenv.Bun(t)), filepath.Dir(testenv.Deno(t)), "/usr/bin", "/bin",
	}, ":")
	return &scene{T: t, dir: dir, jsprof: testenv.Binary(t), env: []string{
		"PATH=" + path, "HOME=" + dir, "TMPDIR=" + dir, "NO_COLOR=1", "DENO_NO_UPDATE_CHECK=1", "DO_NOT_TRACK=1", "npm_config_update_notifier=false",
	}}
}

func (s *scene) write(name, text string) string {
	s.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		s.Fatal(err)
	}
	return path
}

func (s *scene) command(args ...string) *exec.Cmd {
	// Tests that run as a background job inherit an ignored SIGINT.
	command := exec.Command("/usr/bin/env", append([]string{"--default-signal=INT"}, args...)...)
	command.Dir, command.Env = s.dir, s.env
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.user}
	return command
}

func (s *scene) recorder(args ...string) *exec.Cmd {
	return s.command(append([]string{s.jsprof, "record", "-o", "out.jsprof"}, args...)...)
}

// record runs jsprof record to its end, which must have the given status.
func (s *scene) record(status int, args ...string) (*profile.Profile, string) {
	s.Helper()
	result := testenv.Run(s, s.recorder(args...))
	if result.Status != status {
		s.Fatalf("exit status %d, want %d\n%s", result.Status, status, result.Stderr)
	}
	return s.result(), result.Stdout
}

// result reads the recording with its frames folded, and checks that no log is left.
func (s *scene) result() *profile.Profile {
	s.Helper()
	p, err := format.ReadFile(filepath.Join(s.dir, "out.jsprof"))
	if err != nil {
		s.Fatal(err)
	}
	_ = filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, _ error) error {
		if name := entry.Name(); filepath.Base(filepath.Dir(path)) == "logs" && strings.Contains(path, "/jsprof/") ||
			strings.HasPrefix(name, "isolate-") || strings.HasSuffix(name, ".dump") {
			s.Errorf("%s is left behind", path)
		}
		return nil
	})
	return analysis.Fold(p)
}

// running is a command in a process group of its own.
type running struct {
	*exec.Cmd
	scene *scene
	lines chan string
	done  chan struct{}
}

func (s *scene) start(command *exec.Cmd) *running {
	s.Helper()
	from, to, err := os.Pipe()
	if err != nil {
		s.Fatal(err)
	}
	defer to.Close()
	command.Stdout, command.Stderr = to, to
	if err := command.Start(); err != nil {
		s.Fatal(err)
	}
	r := &running{command, s, make(chan string, 10_000), make(chan struct{})}
	go func() {
		defer from.Close()
		for scanner := bufio.NewScanner(from); scanner.Scan() && len(r.lines) < cap(r.lines); {
			r.lines <- scanner.Text()
		}
		close(r.lines)
	}()
	go func() {
		_ = command.Wait()
		close(r.done)
	}()
	s.Cleanup(func() {
		if r.alive() {
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		}
		<-r.done
	})
	return r
}

func (r *running) alive() bool {
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

// await returns the next line of output that holds text, from there on.
func (r *running) await(text string) string {
	r.scene.Helper()
	var seen bytes.Buffer
	for timeout := time.After(patience); ; {
		select {
		case line, open := <-r.lines:
			if at := strings.Index(line, text); at >= 0 {
				return line[at:]
			}
			if seen.WriteString(line + "\n"); open {
				continue
			}
		case <-timeout:
		}
		r.scene.Fatalf("no %q in the output:\n%s", text, &seen)
	}
}

// wait returns the status as a shell would.
func (r *running) wait() int {
	r.scene.Helper()
	select {
	case <-r.done:
	case <-time.After(patience):
		r.scene.Fatal("the command did not end")
	}
	if status := r.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return r.ProcessState.ExitCode()
}

// names returns a stack's functions, innermost first.
func names(p *profile.Profile, stack profile.StackID) (list []string) {
	for _, frame := range p.AppendFrames(nil, stack) {
		list = append(list, p.Functions[p.Frames[frame].Function].Name)
	}
	return list
}

// count returns the number of samples that have these functions on their stack, the first called by the second and so on.
func count(p *profile.Profile, chain ...string) (n int) {
	for _, stack := range p.Samples.Stack {
		list := names(p, stack)
		if at := slices.Index(list, chain[0]); at >= 0 && len(list)-at >= len(chain) && slices.Equal(list[at:at+len(chain)], chain) {
			n++
		}
	}
	return n
}

func requireSampled(t *testing.T, p *profile.Profile, first string, more ...string) {
	t.Helper()
	for _, name := range append([]string{first}, more...) {
		if n := count(p, name); n < 5 {
			t.Errorf("%s has %d of %d samples; notes: %q", name, n, p.Samples.Len(), p.Notes)
		}
	}
}

func hasNote(p *profile.Profile, text string) bool {
	return slices.ContainsFunc(p.Notes, func(note string) bool { return strings.Contains(note, text) })
}

// burner declares a function that does a fixed amount of work, about a fifth of a second, however busy the machine is.
func burner(name string) string {
	return "function " + name + "() { let x = 1; for (let i = 0; i < 1e8; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7); return x; }\n"
}

// inlinedByWork is inlined.js with a fixed amount of work in place of its three seconds.
func inlinedByWork(t *testing.T) string {
	t.Helper()
	return testenv.EditedWorkload(t, "inlined.js", "for (const end = Date.now() + 3000; Date.now() < end; )", "for (let round = 0; round < 1800; round++)")
}

// checkInlined compares a profile with the truth of inlined.js, to within 4 points and the noise of its samples.
func checkInlined(t *testing.T, p *profile.Profile, tiers bool) {
	t.Helper()
	light, heavy := float64(count(p, "light", "middle", "outer")), float64(count(p, "heavy", "middle", "outer"))
	n := light + heavy
	if all := float64(count(p, "outer")); n < 300 || n < 0.85*all {
		t.Fatalf("light and heavy have %v of outer's %v samples, of %d in all; notes: %q", n, all, p.Samples.Len(), p.Notes)
	}
	if share := light / n; math.Abs(share-0.25) > 0.04+4*math.Sqrt(0.25*0.75/n) {
		t.Errorf("light has %.1f%% of %v samples, want 25%%", 100*share, n)
	}
	var onItsLine, optimized float64
	for _, stack := range p.Samples.Stack {
		if frame, function := p.Frames[p.Stacks[stack].Frame], p.FunctionOf(stack); function.Name == "heavy" {
			if function.Line != 7 || !strings.HasSuffix(p.File(function), "inlined.js") {
				t.Fatalf("heavy starts at %s:%d", p.File(function), function.Line)
			}
			if frame.Line == 8 {
				onItsLine++
			}
			if frame.Tier == profile.TierOptimized {
				optimized++
			}
		}
	}
	if tiers && (onItsLine < heavy/2 || optimized < heavy/2) {
		t.Errorf("of heavy's %v samples, %v are on its loop and %v in the top tier", heavy, onItsLine, optimized)
	}
}

// awaitProfile returns once what a recorder has saved so far is ready, or it has ended.
func (s *scene) awaitProfile(recorder *running, ready func(*profile.Profile) bool) {
	for deadline := time.Now().Add(patience); recorder.alive() && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if p, err := format.ReadFile(filepath.Join(s.dir, "out.jsprof")); err == nil && ready(p) {
			return
		}
	}
}
