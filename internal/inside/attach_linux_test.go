package inside

import (
	"net/url"
	"os"
	"strings"
	"testing"
)

func TestInspector(t *testing.T) {
	for _, runtime := range [][]string{{"node"}, {"deno", "run"}, {"bun"}} {
		t.Run(runtime[0], func(t *testing.T) {
			s := newScene(t)
			script := s.write("a.js", burner("work")+"work(); work(); console.log('finished');")
			target := s.start(s.command(append(runtime, "--inspect-wait=127.0.0.1:0", script)...))
			address, err := url.Parse(strings.Fields(target.await("ws://"))[0])
			if err != nil {
				t.Fatal(err)
			}
			given := address.String()
			if runtime[0] == "node" {
				given = address.Port()
			}
			recorder := s.start(s.recorder("--rate", "1000", "--inspect", given))
			// Bun neither exits nor says that it has finished while it has a client.
			if target.await("finished"); runtime[0] == "bun" {
				_ = recorder.Process.Signal(os.Interrupt)
			}
			recorder.wait()
			p := s.result()
			if requireSampled(t, p, "work"); !hasNote(p, "The inspector cannot see") {
				t.Errorf("the notes are %q", p.Notes)
			}
			if status := target.wait(); status != 0 {
				t.Errorf("the program ended with status %d", status)
			}
		})
	}
}
