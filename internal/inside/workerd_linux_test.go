package inside

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

const worker = `export default { fetch() { return new Response("" + grind(1e7)); } };
function grind(n) { let s = 1; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s; }`

func TestWorkerd(t *testing.T) {
	workerd := testenv.Tool(t, testenv.WorkerdPath)
	s := newScene(t)
	s.write("worker.js", worker)
	target := s.start(s.command(workerd, "serve", s.write("config.capnp", testenv.WorkerdConfig), "--inspector-addr=127.0.0.1:0", "--control-fd=1"))
	port := func(event string) int {
		var listening struct{ Port int }
		line := target.await(`{"event":"` + event + `"`)
		if err := json.Unmarshal([]byte(line), &listening); err != nil {
			t.Fatal(err)
		}
		return listening.Port
	}
	inspector, server := port("listen-inspector"), port("listen")
	recorder := s.start(s.recorder("--rate", "1000", "--inspect", fmt.Sprint(inspector)))
	var serving time.Duration
	for range 8 {
		time.Sleep(200 * time.Millisecond)
		started := time.Now()
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d", server))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		serving += time.Since(started)
	}
	_ = recorder.Process.Signal(os.Interrupt)
	recorder.wait()
	p := s.result()
	var grinding time.Duration
	for i, stack := range p.Samples.Stack {
		if f := p.FunctionOf(stack); f.Name == "grind" && f.Line == 2 && p.File(f) == "worker.js" {
			grinding += time.Duration(p.Samples.Values[0][i])
		}
	}
	if grinding == 0 || grinding > serving+serving/10 {
		t.Errorf("grind has %v, and the requests took %v", grinding, serving)
	}
}
