package inside

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

// servePage serves a page that runs inlined.js, and refuses all else. done gets a value when it has run.
func servePage(t *testing.T) (address *url.URL, done chan struct{}) {
	t.Helper()
	// Longer loops drown a fixed cost of each call, which on some processors gives light a third of Firefox's time.
	script := strings.NewReplacer("i < 100;", "i < 1000;", "i < 300;", "i < 3000;", "i < 2000;", "i < 200;").Replace(inlinedByWork(t))
	done = make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.RequestURI {
		case "/":
			_, _ = io.WriteString(w, `<!doctype html><script src="inlined.js"></script><script>fetch('done')</script>`)
		case "/inlined.js":
			_, _ = io.WriteString(w, script)
		case "/done":
			done <- struct{}{}
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	address, _ = url.Parse(server.URL)
	return address, done
}

func TestChromium(t *testing.T) {
	for _, name := range []string{"outside", "tracing", "no-sandbox"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			page, _ := servePage(t)
			// V8 puts off its top tier in a renderer that has yet to hear that it is visible, and a compiler's own thread may be late.
			args := slices.Concat([]string{"--"}, testenv.Chromium("profile"), []string{"--js-flags=--no-efficiency-mode --no-concurrent-recompilation"})
			if name == "tracing" {
				args = append([]string{"--sampler", "engine"}, args...)
			}
			if name == "no-sandbox" {
				args = append(args, "--no-sandbox")
			} else if os.Geteuid() == 0 {
				s.becomeNobody()
			}
			p, output := s.record(0, append(args, "--dump-dom", page.String())...)
			if checkInlined(t, p, name != "tracing"); !strings.HasPrefix(output, "<!DOCTYPE html>") || strings.Contains(output, "code-creation") {
				t.Errorf("Chromium printed %.200q", output)
			}
			if (p.Meta.Sampler != "engine") != (name == "outside") {
				t.Errorf("the sampler is %s; notes: %q", p.Meta.Sampler, p.Notes)
			}
			for _, source := range p.Sources {
				if strings.HasPrefix(source.URL, "chrome://") {
					t.Errorf("%s is Chromium's own", source.URL)
				}
			}
		})
	}
}

// becomeNobody is for Chromium, which has no sandbox for root.
func (s *scene) becomeNobody() {
	const nobody = 65534
	binary, err := os.ReadFile(s.jsprof)
	if err == nil {
		err = os.Chown(s.dir, nobody, nobody)
	}
	if err != nil {
		s.Fatal(err)
	}
	s.jsprof, s.user = s.write("jsprof-copy", string(binary)), &syscall.Credential{Uid: nobody, Gid: nobody}
}

func TestFirefoxUntilCtrlC(t *testing.T) {
	s := newScene(t)
	page, done := servePage(t)
	if err := os.Mkdir(filepath.Join(s.dir, "profile"), 0o700); err != nil {
		t.Fatal(err)
	}
	s.write("profile/user.js", testenv.FirefoxPreferences(page.Port()))
	r := s.start(s.recorder("--", "firefox-esr", "--headless", "--new-instance", "--profile", "profile", page.String()))
	// Firefox has a process group of its own, and jsprof passes this on to it.
	t.Cleanup(func() {
		_ = r.Process.Signal(syscall.SIGTERM)
		r.wait()
	})
	select {
	case <-done:
	case <-time.After(patience):
		t.Fatal("the page did not finish")
	}
	_ = syscall.Kill(-r.Process.Pid, syscall.SIGINT)
	r.await("Saved")
	if status := r.wait(); status != 128+int(syscall.SIGINT) {
		t.Errorf("exit status %d", status)
	}
	p := s.result()
	if checkInlined(t, p, true); len(p.Markers) == 0 {
		t.Error("there are no markers")
	}
}
