package agent

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestRenderersAreFound(t *testing.T) {
	if !testenv.OwnPIDNamespace(t) {
		return
	}
	testenv.Installed(t, "chromium")
	// Its children may write there to the last, which t.TempDir would take for a failure.
	home, err := os.MkdirTemp("", "jsprof-browser")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	jsprof, env := testenv.Binary(t), []string{"XDG_CACHE_HOME=" + home, "HOME=" + home, "PATH=" + os.Getenv("PATH")}
	page, up := testenv.ServePage(map[string]string{"page.js": "function pageWork() { up(); for (;;) JSON.parse('[1]'); }\npageWork();"}, "page.js")
	t.Cleanup(page.Close)
	// The user is root in here, for whom Chromium has no sandbox.
	browser := start(t, env, append(testenv.Chromium(home), "--no-sandbox", page.URL)...)
	browser.await("the page", func() bool { return len(up) > 0 })
	// The agent runs no probe, and this build may be one that jsprof does not know.
	_ = start(t, env, jsprof, "dump", "--pid", browser.pid()).Wait()

	server := newCollector(t, http.StatusOK)
	agent := startAgent(t, env, "--otlp", server.URL)
	agent.await("the page's function", func() bool { return server.saw("pageWork") })
	agent.stop()

	list := start(t, env, jsprof, "ps", "--json")
	_ = list.Wait()
	if !regexp.MustCompile(`"runtime": ?"Chromium"[^}]*"attachable": ?true`).MatchString(list.output()) {
		t.Errorf("ps lists no renderer: %s", list.output())
	}
	if regexp.MustCompile(`"pid": ?` + browser.pid() + `\b`).MatchString(list.output()) {
		t.Errorf("ps lists the browser, which runs no page: %s", list.output())
	}
}
