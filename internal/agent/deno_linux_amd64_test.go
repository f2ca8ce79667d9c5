package agent

import (
	"net/http"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestDenoIsFoundAndNeverRun(t *testing.T) {
	if !testenv.OwnPIDNamespace(t) {
		return
	}
	jsprof, env := testenv.Binary(t), []string{"XDG_CACHE_HOME=" + t.TempDir(), "DENO_NO_UPDATE_CHECK=1"}
	for name, path := range map[string]string{"known": testenv.DenoPath, "unknown": testenv.OlderDenoPath} {
		program := "function " + name + "Work() { console.log('ready'); for (;;) JSON.parse('[1]'); }\n" + name + "Work();"
		start(t, env, testenv.Tool(t, path), "run", testenv.WriteFile(t, filepath.Join(t.TempDir(), name+".js"), program)).awaitOutput("ready")
	}
	server := newCollector(t, http.StatusOK)
	agent := startAgent(t, env, "--otlp", server.URL)
	agent.await("the release whose layout is known", func() bool { return server.saw("knownWork") })
	agent.awaitOutput("V8 14.0 cannot be read from outside: only 'jsprof record'")
	if agent.stop(); server.saw("unknownWork") {
		t.Error("the agent has calibrated a program")
	}
	list := start(t, env, jsprof, "ps", "--json")
	_ = list.Wait()
	if rows := regexp.MustCompile(`"runtime": ?"Deno"[^}]*"attachable": ?true`).FindAllString(list.output(), -1); len(rows) != 2 {
		t.Errorf("ps: %s", list.output())
	}
}
