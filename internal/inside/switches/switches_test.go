package switches

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/inside/logdir"
)

func TestByName(t *testing.T) {
	for name, want := range map[string]Runtime{
		"/usr/bin/node": Node, "node22": Node, "NODE.EXE": Node, "nodemon": Other, "node-gyp": Other,
		"bun.exe": Bun, "bunx": Bun, "bundle": Other, "deno": Deno, "jsc": Shell, "jscodeshift": Other,
		"chromium-browser": Chromium, "google-chrome-stable": Chromium, "Google Chrome Canary": Chromium, "chrome-headless-shell": Chromium,
		"chromedriver": Other, "firefox-esr": Firefox, "npm": Other,
	} {
		if got := ByName(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func command(t *testing.T, args ...string) *Command {
	t.Helper()
	cache := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, cache)
	}
	logs, err := logdir.Create()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { logs.Close() })
	return NewCommand(args, logs, time.Millisecond)
}

func TestChromiumKeepsTheUsersFlags(t *testing.T) {
	c := command(t, "chromium", "--js-flags=--expose-gc", "--no-sandbox", "page.html")
	if err := c.ChromiumLog(); err != nil {
		t.Fatal(err)
	}
	if flags := c.Args[1]; !strings.Contains(flags, "--prof") || !strings.HasSuffix(flags, " --expose-gc") || len(c.Args) != 4 {
		t.Errorf("the command is %q", c.Args)
	}
	c = command(t, "chromium", "page.html")
	_, err := c.ChromiumTrace(0)
	if err != nil || slices.ContainsFunc(c.Args, func(arg string) bool {
		return strings.Contains(arg, "no-sandbox") || strings.Contains(arg, "debugging")
	}) {
		t.Errorf("the command is %q; %v", c.Args, err)
	}
}

func TestTheUsersOwnLogIsNotTaken(t *testing.T) {
	if err := command(t, "node", "--prof", "app.js").Node(Node); err == nil || !strings.Contains(err.Error(), "--prof") {
		t.Errorf("got %v", err)
	}
	// After the script, a flag is the program's.
	if err := command(t, "node", "switches_test.go", "--logfile=x").Node(Node); err != nil {
		t.Error(err)
	}
}
