package capture_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/capture"
	"github.com/jsprof/jsprof/internal/outside/capture/take"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/testenv"
)

// TestLiveCaptureReplays captures each version afresh, and with -capture saves that in place of the one in testdata.
func TestLiveCaptureReplays(t *testing.T) {
	for _, major := range testenv.NodeMajors {
		t.Run("node"+major, func(t *testing.T) {
			taken := captureWorkload(t, major)
			var saved bytes.Buffer
			if err := taken.Write(&saved); err != nil {
				t.Fatal(err)
			}
			loaded, err := capture.Read(bytes.NewReader(saved.Bytes()))
			if err != nil {
				t.Fatal(err)
			}
			checkTruth(t, major, replay(capture.NewReplay(loaded)))
			if *recapture && !t.Failed() {
				testenv.WriteFile(t, capturePath(major), saved.String())
			}
		})
	}
}

func captureWorkload(t *testing.T, major string) *capture.Capture {
	// A capture holds paths and the environment, so it is made in a place that tells nothing, and with none.
	folder, err := os.MkdirTemp("", "capture")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if out, err := exec.Command("cp", testenv.StaticNode(t, major), testenv.Workload("captured.js"), folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	command := exec.Command("./node", "--allow-natives-syntax", "--expose-gc", "--sparkplug", "--no-use-osr", "--no-concurrent-recompilation", "captured.js")
	command.Dir, command.Env = folder, []string{}
	inPhases := false
	taken, err := take.Command(command, 4*time.Millisecond, 4*time.Millisecond, func(e *sampler.Event) bool {
		if e.Kind == sampler.Renamed && e.TID == e.PID {
			inPhases = e.Text == "phases"
		}
		return !e.HasStack() && e.Kind != sampler.Unsampled || inPhases && e.TID == e.PID
	})
	if err != nil {
		t.Fatal(err)
	}
	workload, _ := os.ReadFile(filepath.Join(folder, "captured.js"))
	blankOtherText(taken, workload)
	return taken
}

var (
	longText = regexp.MustCompile(`[\n -~]{200,}`)
	letter   = regexp.MustCompile(`\w`)
)

// blankOtherText takes the words out of Node's own scripts, which are not ours to keep. Their lines stay.
func blankOtherText(c *capture.Capture, workload []byte) {
	for _, p := range c.Processes {
		for _, history := range p.Pages {
			for _, version := range history {
				for _, span := range longText.FindAllIndex(version.Value, -1) {
					if text := version.Value[span[0]:span[1]]; !bytes.Contains(workload, text[16:len(text)-16]) {
						copy(text, letter.ReplaceAll(text, []byte("x")))
					}
				}
			}
		}
	}
}
