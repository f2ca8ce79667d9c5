package cli_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

const topTarget = `
function spin() { let x = 1; for (let i = 0; i < 1e7; i++) x = Math.imul(x, 31) + i; return x; }
function onTimer() { globalThis.result = spin(); }
setInterval(onTimer, 20);
console.log('ready');`

func TestTopInARealTerminal(t *testing.T) {
	node := exec.Command(testenv.Node(t, "24"), "-e", topTarget)
	ready, err := node.StdoutPipe()
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = node.Process.Kill(), node.Wait() })
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}

	socket := filepath.Join(t.TempDir(), "s")
	tmux := func(args ...string) string {
		return testenv.Run(t, exec.Command(testenv.Installed(t, "tmux"), append([]string{"-S", socket, "-f", "/dev/null"}, args...)...)).Stdout
	}
	tmux("new-session", "-d", "-x", "100", "-y", "24", "sh", "-c",
		`"$0" top --pid "$1"; echo "status $?"; read -r line`, testenv.Binary(t), fmt.Sprint(node.Process.Pid))
	t.Cleanup(func() { tmux("kill-server") })

	for _, step := range []struct{ key, want string }{
		{"", `(?m)^>.* spin `},
		{"p", `PAUSED(?s:.*)spin`},
		{"c", `PAUSED.*\nWaiting for samples`},
		{"p", `(?m)\AProcess.*\n\d\d+ samples(?s:.*)^>.* spin `},
		{"p", `(?m)PAUSED(?s:.*)^>.* spin `},
		{"Enter", `Callers of spin\n.*\n.* onTimer`},
		{"t", fmt.Sprintf(`%d/%[1]d`, node.Process.Pid)},
		{"Escape", `sort:self`},
		{"s", `sort:total`},
		{"q", `spin(?s:.*)status 0`},
	} {
		if step.key != "" {
			tmux("send-keys", step.key)
		}
		want := regexp.MustCompile(step.want)
		for deadline := time.Now().Add(time.Minute); !want.MatchString(tmux("capture-pane", "-p")); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("after key %q, no %s on the screen:\n%s", step.key, want, tmux("capture-pane", "-p"))
			}
		}
	}
}
