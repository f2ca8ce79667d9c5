package jsc

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/testenv"
)

var learn = flag.String("learn", "", "add the layouts of these builds of Bun, with commas between them, to those that are known")

// started runs a program until it has printed a line, and returns its engine.
func started(t *testing.T, args ...string) (*objfile.File, engine.Host) {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	process := live.System{}.Process(cmd.Process.Pid)
	for _, m := range process.Mappings() {
		file, err := process.Binary(m)
		if err != nil {
			continue
		}
		if holdsEngine, _ := kindOf(file); holdsEngine {
			address, _ := file.AddressOf(m.Offset)
			return file, engine.Host{Target: process, Bias: m.Start - address, Prober: process.(target.Probing).Prober(m, file.BuildID, true)}
		}
	}
	t.Fatalf("%s has no JavaScriptCore", args[0])
	return nil, engine.Host{}
}

const waitInBun = "console.log(1); Bun.sleepSync(600_000)"

func TestCalibrationGivesTheKnownLayout(t *testing.T) {
	builds := strings.Split(*learn, ",")
	if *learn == "" {
		builds = []string{testenv.Bun(t), testenv.Tool(t, testenv.EarlierBunPath)}
	}
	for _, bun := range builds {
		file, host := started(t, bun, "--eval", waitInBun)
		got, err := calibrate(file, host, true)
		if err != nil {
			t.Errorf("%s: %v", bun, err)
			continue
		}
		if *learn != "" {
			text, _ := json.Marshal(got, jsontext.SpaceAfterComma(true), jsontext.SpaceAfterColon(true))
			if err := os.WriteFile(filepath.Join("layouts", file.BuildID+".json"), append(text, '\n'), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if want := knownLayout(file.BuildID); want == nil || *got != *want {
			t.Errorf("%s calibrates as\n%+v, want\n%+v", bun, got, want)
		}
	}
}

func TestShellIsCalibratedOnce(t *testing.T) {
	file, host := started(t, testenv.Installed(t, "jsc"), "-e", "print(1); sleepSeconds(600)")
	first, err := Engine{}.Recognise(file, nil, host)
	if err != nil {
		t.Fatal(err)
	}
	l := first.(*Binary).layout
	if l.Regexp.Code == 0 || l.Wasm.Bias == 0 || l.Top.Exits.List == 0 || l.Mid.Exits.List == 0 || l.Top.CodeMap == 0 {
		t.Errorf("a feature is missing from %+v", l)
	}
	host.Prober = onlyStored{Prober: host.Prober}
	if again, err := (Engine{}).Recognise(file, nil, host); err != nil || *again.(*Binary).layout != *l {
		t.Errorf("without a probe, it is then %+v (%v)", again, err)
	}
}

type onlyStored struct{ target.Prober }

func (onlyStored) Run(target.Probe, func(target.Probed) error) error { return target.ErrNoProbes }
