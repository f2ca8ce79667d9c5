package agent

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestBunIsFound(t *testing.T) {
	if !testenv.OwnPIDNamespace(t) {
		return
	}
	env := []string{"XDG_CACHE_HOME=" + t.TempDir()}
	const program = "function workInBun() { console.log('ready'); for (;;) JSON.parse('[1]'); }\nworkInBun();"
	start(t, env, testenv.Bun(t), testenv.WriteFile(t, filepath.Join(t.TempDir(), "app.js"), program)).awaitOutput("ready")
	server := newCollector(t, http.StatusOK)
	agent := startAgent(t, env, "--otlp", server.URL)
	agent.await("its function", func() bool { return server.saw("workInBun") })
	agent.stop()
}
