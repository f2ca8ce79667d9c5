package inside

import (
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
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

func TestPIDOfAnUnreadableRuntime(t *testing.T) {
	for name, runtime := range map[string][]string{"Bun": {"bun"}} {
		s := newScene(t)
		target := s.start(s.command(append(runtime, s.write("a.js", "console.log('busy'); for (;;) JSON.parse('[1]');"))...))
		target.await("busy")
		pid := strconv.Itoa(target.Process.Pid)
		refusal := testenv.Run(t, s.recorder("--pid", pid))
		for _, want := range []string{"is " + name, "jsprof record --'", "--inspect", "--sampler perf"} {
			if refusal.Status != 1 || !strings.Contains(refusal.Stderr, want) {
				t.Errorf("status %d and no %q in: %s", refusal.Status, want, refusal.Stderr)
			}
		}
		if name == "Bun" && strings.Contains(refusal.Stderr, "USR1") {
			t.Errorf("that would kill it: %s", refusal.Stderr)
		}
		s.record(0, "--pid", pid, "--sampler", "perf", "--rate", "1000", "--duration", "1s")
		p, err := format.ReadFile(s.dir + "/out.jsprof")
		if err != nil || p.Samples.Len() == 0 || len(p.Mappings) < 2 || !target.alive() {
			t.Errorf("%s: no native frames, or it has ended: %v", name, err)
		}
		_ = target.Process.Signal(os.Kill)
	}
}
