package cli

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
)

const spinBriefly = "for (const end = Date.now() + 100; Date.now() < end; );"

func TestARecordingSaysHowItsProgramCrashed(t *testing.T) {
	node := testenv.Node(t, "24")
	for name, c := range map[string]struct {
		command []string
		crash   string
	}{
		"exit":          {[]string{node, "-e", spinBriefly + "process.exit(3)"}, ""},
		"asked to end":  {[]string{node, "-e", spinBriefly + "process.kill(process.pid, 'SIGTERM')"}, ""},
		"killed":        {[]string{node, "-e", spinBriefly + "process.kill(process.pid, 'SIGKILL')"}, "SIGKILL"},
		"below a shell": {[]string{"sh", "-c", `"$0" -e "$1"; exit`, node, spinBriefly + "process.abort()"}, "SIGABRT"},
		"full heap":     {[]string{node, "--max-old-space-size=16", "-e", "for (const all = [];;) all.push({})"}, "SIGABRT, out of memory"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "out.cpuprofile")
			command := exec.Command(testenv.Binary(t), append([]string{"record", "-o", path, "--"}, c.command...)...)
			command.Dir = t.TempDir() // for a core file
			recorded := testenv.Run(t, command).Stderr
			p, err := format.ReadFile(path)
			if err != nil || !strings.HasPrefix(p.Meta.Crash, c.crash) || (p.Meta.Crash == "") != (c.crash == "") {
				t.Fatalf("%v: %+v, want the crash %q\n%s", err, p, c.crash, recorded)
			}
			for _, said := range []string{recorded, testenv.JSProf(t, "convert", path, "--format=collapsed", "-o", "-").Stderr} {
				if strings.Contains(said, "crashed ("+c.crash) != (c.crash != "") {
					t.Errorf("want the crash %q in:\n%s", c.crash, said)
				}
			}
		})
	}
}

func TestTopSaysThatItsProcessCrashed(t *testing.T) {
	target := exec.Command(testenv.Node(t, "24"), "-e", "console.log(); for (;;);")
	ready, _ := target.StdoutPipe()
	if err := target.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = target.Process.Kill(); _ = target.Wait() }()
	_, _ = ready.Read(make([]byte, 1))
	top := exec.Command(testenv.Binary(t), "top", "--pid", strconv.Itoa(target.Process.Pid))
	out, _ := top.StdoutPipe()
	if err := top.Start(); err != nil {
		t.Fatal(err)
	}
	var last string
	for lines := bufio.NewScanner(out); lines.Scan(); last = lines.Text() {
		_ = target.Process.Kill()
	}
	if err := top.Wait(); err != nil || !strings.Contains(last, "has crashed (SIGKILL") {
		t.Errorf("%v; the last line is %q", err, last)
	}
}

func TestNoSamplesFromABusyProgramIsAFailure(t *testing.T) {
	testenv.Needs(t, "a second of CPU time")
	// An engine's own sampler sees nothing of a shell.
	const busy = `(ulimit -t 1; while :; do :; done) 2>/dev/null; true`
	for script, fails := range map[string]bool{busy: true, "sleep 0.5": false} {
		path := filepath.Join(t.TempDir(), "out.jsprof")
		result := testenv.Run(t, exec.Command(testenv.Binary(t), "record", "--sampler=engine", "-o", path, "--", "sh", "-c", script))
		_, missing := os.Stat(path)
		explained := strings.Contains(result.Stderr, "no samples were recorded") && strings.Contains(result.Stderr, "No engine gave any samples")
		if (result.Status == 1) != fails || explained != fails || (missing != nil) != fails {
			t.Errorf("%s: status %d, file: %v\n%s", script, result.Status, missing, result.Stderr)
		}
	}
}
