package v8

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/testenv"
)

func startGroup(t testing.TB, command *exec.Cmd) {
	t.Helper()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
}

func startChromium(t testing.TB) subject {
	t.Helper()
	testenv.Installed(t, "chromium")
	// Its children may write there to the last, which t.TempDir would take for a failure.
	home, err := os.MkdirTemp("", "jsprof-browser")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	t.Setenv("XDG_CACHE_HOME", home)
	page, up := testenv.ServePage(map[string]string{"page.js": "up()"}, "page.js")
	t.Cleanup(page.Close)
	args := append(testenv.Chromium(home), "--no-sandbox", page.URL)
	command := exec.Command(args[0], args[1:]...)
	command.Env = append(os.Environ(), "HOME="+home)
	startGroup(t, command)
	select {
	case <-up:
	case <-time.After(3 * time.Minute):
		t.Fatal("the page did not load")
	}
	return subjectOf(t, calibrate.Chromium, command.Process.Pid)
}

func startWorkerd(t testing.TB) subject {
	t.Helper()
	folder := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", folder)
	testenv.WriteFile(t, filepath.Join(folder, "worker.js"), "export default {};")
	config := testenv.WriteFile(t, filepath.Join(folder, "config.capnp"), testenv.WorkerdConfig)
	command := exec.Command(testenv.Tool(t, testenv.WorkerdPath), "serve", config, "--control-fd=1")
	output, _ := command.StdoutPipe()
	startGroup(t, command)
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return subjectOf(t, calibrate.Workerd, command.Process.Pid)
}

func TestCompressedBuilds(t *testing.T) {
	// A twin that ran any of these would never answer.
	const text = "while (last);\nfunction last(a) {\n  return a.called();\n}"
	for name, build := range map[string]struct {
		start func(testing.TB) subject
		jobs  []calibrate.Job
	}{
		"Chromium": {start: startChromium, jobs: []calibrate.Job{{Text: text + " //"}, {Text: text, Module: true}, {Text: text, Parameters: []string{"event"}}}},
		"workerd":  {start: startWorkerd, jobs: []calibrate.Job{{Text: text + "\nimport 'absent';", Module: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := build.start(t)
			facts := s.calibrate(t)
			// Chromium is the system's, and may be another build than the one that is known.
			if known := calibrate.Recall(s.file, target.NoProber{}); known != nil || s.runtime == calibrate.Workerd {
				if diff := cmp.Diff(known, facts); diff != "" {
					t.Errorf("(-known +calibrated):\n%s", diff)
				}
			}
			b, err := fromFacts(s.runtime, facts, s.file, s.frames, s.host)
			if err != nil {
				t.Fatal(err)
			}
			var scripts []*twinScript
			for n := range build.jobs {
				build.jobs[n].Name, scripts = "twin:"+strconv.Itoa(n), append(scripts, &twinScript{})
			}
			probe := s.runtime.Twin(build.jobs)
			probe.Limit = time.Minute
			if err := s.host.Prober.Run(probe, func(p target.Probed) error { return (&twins{binary: b}).read(p, scripts, build.jobs) }); err != nil {
				t.Fatal(err)
			}
			for n, script := range scripts {
				var found bool
				for _, f := range script.functions {
					_, hasCall := f.positions.OffsetOf(int32(strings.Index(text, "called")))
					found = found || hasCall && f.start == int32(strings.Index(text, "(a)"))
				}
				if !found {
					t.Errorf("the twin has no position for the call in %+v", build.jobs[n])
				}
			}
		})
	}
}
