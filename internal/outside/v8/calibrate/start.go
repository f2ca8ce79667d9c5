package calibrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/target"
)

// Probe returns how to run a script that may import wait.mjs, with more flags for V8.
func (r Runtime) Probe(script string, flags ...string) target.Probe {
	return r.probeOf(map[string]string{ProbeFile: script}, flags...)
}

func (r Runtime) probeOf(files map[string]string, flags ...string) target.Probe {
	// A copy of the built-ins in anonymous memory would not be recognised.
	flags = append(flags, "--allow-natives-syntax", "--no-short-builtin-calls")
	files["wait.mjs"] = waitText
	p := target.Probe{Files: files, Limit: 30 * time.Second}
	switch r {
	case Node:
		p.Args, p.Reads = slices.Concat(flags, []string{ProbeFile}), true
	case Deno:
		p.Args = []string{"run", "--no-config", "--no-lock", "--no-remote", "--no-prompt", "--v8-flags=" + strings.Join(flags, ","), ProbeFile}
		p.Env, p.Reads = []string{"DENO_NO_UPDATE_CHECK=1", "DENO_NO_PACKAGE_JSON=1"}, true
	case Chromium:
		files["probe.html"] = `<!doctype html><meta charset="utf-8"><script type="module" src="` + ProbeFile + `"></script>`
		p.SandboxArgs = slices.Concat(browserFlags, []string{"--js-flags=" + strings.Join(flags, " "), "probe.html"})
		p.Args = slices.Concat([]string{"--no-sandbox", "--no-zygote", "--single-process"}, p.SandboxArgs)
		// It makes a socket on which a later start could find it, and gives up without one.
		p.Spins, p.Listens = true, true
	case Workerd:
		files["probe.capnp"] = workerConfig(slices.Collect(maps.Keys(files)), flags)
		p.Args, p.Spins = []string{"test", "probe.capnp"}, true
	}
	return p
}

// browserFlags keep Chromium from the user's profile, display and keys, and from all work but the page's.
var browserFlags = []string{
	"--headless", "--user-data-dir=profile", "--allow-file-access-from-files", "--password-store=basic", "--no-first-run", "--disable-gpu",
	"--disable-software-rasterizer", "--disable-extensions", "--disable-component-extensions-with-background-pages", "--disable-background-networking",
	"--disable-component-update", "--disable-sync", "--disable-breakpad", "--disable-hang-monitor", "--disable-dev-shm-usage",
}

func workerConfig(modules, flags []string) string {
	// The first module is the main one.
	list := []string{ProbeFile}
	for _, name := range modules {
		if name != ProbeFile {
			list = append(list, name)
		}
	}
	for n, name := range list {
		list[n] = fmt.Sprintf("(name = %q, esModule = embed %[1]q)", name)
	}
	return fmt.Sprintf(`using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (v8Flags = ["%s"], services = [(name = "probe", worker = (modules = [%s], compatibilityDate = "2025-06-01"))]);`,
		strings.Join(flags, `", "`), strings.Join(list, ", "))
}
