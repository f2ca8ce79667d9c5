// Package switches knows how to turn on each runtime's own profiler, without taking
// away any of the user's flags, and how to tell which runtime a command starts.
package switches

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/system/launch"
)

// Runtime is a program that runs JavaScript.
type Runtime string

// Runtimes. Other is any other command, which may well start one of them.
const (
	Other    Runtime = ""
	Node     Runtime = "Node.js"
	Deno     Runtime = "Deno"
	Bun      Runtime = "Bun"
	Shell    Runtime = "jsc"
	Chromium Runtime = "Chromium"
	Firefox  Runtime = "Firefox"
)

// ByName returns the runtime that a program's file name suggests.
func ByName(path string) Runtime {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
	// A version or an edition may follow, as in node22, firefox-esr and "Google Chrome Beta".
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(want string) bool {
			rest, ok := strings.CutPrefix(name, want)
			return ok && (strings.Trim(rest, "0123456789.-_v") == "" || slices.Contains(editions, strings.Trim(rest, "-_ ")))
		})
	}
	switch {
	case is("node", "nodejs"):
		return Node
	case is("deno"):
		return Deno
	case is("bun", "bunx"):
		return Bun
	case is("jsc"):
		return Shell
	case is("chromium", "chrome", "google-chrome", "google chrome", "headless_shell", "msedge", "microsoft-edge", "microsoft edge", "brave"):
		return Chromium
	case is("firefox"):
		return Firefox
	}
	return Other
}

var editions = []string{
	"browser", "stable", "beta", "dev", "unstable", "canary", "nightly", "for testing", "headless-shell",
	"esr", "bin", "developer-edition", "profile", "debug",
}

// Recognise returns the runtime that a command's program is, by its name, by what it links to, or by what is built into it.
func Recognise(program string) Runtime {
	path, err := launch.Find(program)
	if err != nil {
		return Other
	}
	// The target comes first: Bun stands in for Node.js under its name.
	if target, err := filepath.EvalSymlinks(path); err == nil && ByName(target) != Other {
		return ByName(target)
	}
	if isBunExecutable(path) {
		return Bun
	}
	return ByName(path)
}

// ChangesUser reports whether a program runs its command as someone else, who could not read jsprof's preloads.
func ChangesUser(program string) bool {
	return slices.Contains([]string{"sudo", "su", "doas", "runuser", "setpriv", "gosu", "su-exec"}, filepath.Base(program))
}
