package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

// These runtimes compress V8's pointers. They are started with no flag, and attached to.

func TestSandboxedChromium(t *testing.T) {
	// Chromium has no sandbox for root.
	s, home := unprivileged, scratch(t)
	testenv.Binary(t)
	t.Setenv("XDG_CACHE_HOME", home)
	// Blink keeps a long text in another way than a short one, and this one has wide characters.
	worker := "// " + strings.Repeat("π", 20000) + "\nfunction clone() {\n  structuredClone(new Array(500).fill('a'));\n}\npostMessage(0);\nfor (;;) clone();"
	inlined := testenv.EditedWorkload(t, "inlined.js", "for (const end = Date.now() + 3000; Date.now() < end; ) result = outer(result);",
		"new Worker('worker.mjs', { type: 'module' }).onmessage = function run() { up(); for (;;) result = outer(result); };")
	server, up := testenv.ServePage(map[string]string{"inlined.js": inlined, "worker.mjs": worker}, "inlined.js")
	t.Cleanup(server.Close)
	testenv.Installed(t, "chromium")
	command := s.command(t, append(testenv.Chromium(home), server.URL)...)
	command.Env = append(command.Environ(), "HOME="+home)
	browser := start(t, command)
	await(t, "the page", func() bool { return len(up) > 0 })

	r := s.recordUntil(t, browser.pid(), 2000, "middle", "structuredClone")
	var renderer int
	var cloning []sample
	r.samples = slices.DeleteFunc(r.samples, func(s sample) bool {
		if s.has("clone", "structuredClone") {
			cloning, renderer = append(cloning, s), s.thread.PID
		}
		// The row for the kernel is of no thread, and has a few samples that outweigh the rest.
		return s.thread.TID != s.thread.PID || s.thread.PID == 0
	})
	r.checkAttachedInlined(t, "run", true)
	if len(cloning) < 1000 || proc.PID(renderer).Status("Seccomp") != "2" {
		t.Fatalf("clone has %d samples, in the process %d", len(cloning), renderer)
	}
	for _, sample := range cloning {
		caller := sample.script()[slices.Index(names(sample.script()), "clone")]
		if file := r.File(caller.function); file != server.URL+"/worker.mjs" || caller.Line != 3 && (caller.Line != 2 || !r.noted("own line")) {
			t.Fatalf("the worker calls from %s:%d", file, caller.Line)
		}
	}
	await(t, "the page and its worker in a dump of the browser", func() bool {
		dump := testenv.Run(t, s.jsprof(t, "dump", "--pid", browser.pid())).Stdout
		return strings.Contains(dump, "inlined.js:") && strings.Contains(dump, "worker.mjs:")
	})
	s.checkOnlyStacks(t, strconv.Itoa(renderer))
}

func TestWorkerd(t *testing.T) {
	folder := scratch(t)
	testenv.Binary(t)
	t.Setenv("XDG_CACHE_HOME", folder)
	testenv.WriteFile(t, filepath.Join(folder, "worker.js"), testenv.EditedWorkload(t, "inlined.js",
		"for (const end = Date.now() + 3000; Date.now() < end; ) result = outer(result);",
		"export default { fetch() { for (;;) { result = outer(result); for (let i = 0; i < 500; i++) new URL('http://a/' + i); } } };"))
	config := testenv.WriteFile(t, filepath.Join(folder, "config.capnp"), testenv.WorkerdConfig)
	target := start(t, setting{}.command(t, testenv.Tool(t, testenv.WorkerdPath), "serve", config, "--control-fd=1"))
	var listening struct{ Port int }
	if err := json.Unmarshal([]byte(target.line(t)), &listening); err != nil {
		t.Fatal(err)
	}
	go func() {
		// No answer ever comes.
		if response, err := http.Get(fmt.Sprint("http://127.0.0.1:", listening.Port)); err == nil {
			response.Body.Close()
		}
	}()
	setting{}.awaitFrame(t, target.pid(), "outer")
	setting{}.checkOnlyStacks(t, target.pid())
	r := attachUntil(t, target, "middle", 2000)
	r.checkAttachedInlined(t, "fetch", true)
	// That is one of workerd's own scripts, whose text lies outside the heap.
	if !slices.ContainsFunc(r.samples, func(s sample) bool { return slices.Contains(names(s.script()), "URL") }) {
		t.Error("no sample is in URL")
	}
	if shared := testenv.Run(t, setting{}.jsprof(t, "report", "--summary", r.path)); !strings.Contains(shared.Stdout, "heavy") {
		t.Errorf("a module's names are hidden:\n%s%s", shared.Stdout, shared.Stderr)
	}
}
