package v8

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/testenv"
)

var addKnown = flag.Int("known", 0, "the process of a release of Deno, Chromium or workerd whose layout is to be added to calibrate/known")

// subject is a runtime that waits, and its own file.
type subject struct {
	runtime calibrate.Runtime
	file    *objfile.File
	frames  *unwind.Table
	host    engine.Host
}

func startSubject(t testing.TB, r calibrate.Runtime, program string) subject {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	eval := map[calibrate.Runtime]string{calibrate.Node: "-e", calibrate.Deno: "eval"}[r]
	command := exec.Command(program, eval, "console.log('up'); setTimeout(() => {}, 3e5)")
	command.Env = append(os.Environ(), "DENO_NO_UPDATE_CHECK=1")
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return subjectOf(t, r, command.Process.Pid)
}

func subjectOf(t testing.TB, r calibrate.Runtime, pid int) subject {
	t.Helper()
	process := live.System{}.Process(pid)
	for _, m := range process.Mappings() {
		if m.Path != process.Executable() || m.End-m.Start < 8<<20 {
			continue
		}
		file, err := process.Binary(m)
		if err != nil {
			t.Fatal(err)
		}
		address, _ := file.AddressOf(m.Offset)
		host := engine.Host{Target: process, Bias: m.Start - address, Prober: process.(target.Probing).Prober(m, file.BuildID, true)}
		return subject{runtime: r, file: file, frames: unwind.NewTable(file.Bytes, file.FrameHeader), host: host}
	}
	t.Fatal("the program is not mapped")
	return subject{}
}

func (s subject) calibrate(t *testing.T) calibrate.Facts {
	t.Helper()
	facts, err := calibrateAndCheck(s.runtime, s.file, s.frames, s.host)
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

// Calibration also fails if it disagrees with any of the binary's debug constants.
func TestCalibrationAgreesWithTheTable(t *testing.T) {
	for _, major := range testenv.NodeMajors {
		s := startSubject(t, calibrate.Node, testenv.StaticNode(t, major))
		want, _ := inspect(s.file, s.frames)
		got, err := fromFacts(s.runtime, s.calibrate(t), s.file, s.frames, s.host)
		if err != nil {
			t.Fatal(err)
		}
		values := func(b *Binary) map[string]any {
			all := map[string]any{
				"version": b.version.String(), "bytecodePositions": b.bytecodePositions, "codeData": b.codeData, "codePositions": b.codePositions,
				"codeFlags": b.codeFlags, "codeSize": b.codeSize, "regexpKind": b.regexpKind, "frameVector": b.frameVector, "scopeStart": b.scopeStart,
				"moduleScope": b.moduleScope, "moduleSlot": b.moduleSlot, "positionFlags": b.positionFlags, "callbackTarget": b.callbackTarget,
				"collections": b.collections, "bytecodeSizes": string(b.bytecodeSizes), "builtinsStart": b.builtinsStart,
				"places": [...]uint64{b.vectorShared, b.codeStart, b.scriptID, b.scriptOrigin, b.scriptSourceURL, b.scriptMapURL, b.regexpSource},
			}
			// Only these run Maglev, and have data of their own for an expression.
			if major >= "24" {
				all["opcodes"], all["regexpDataSource"] = b.opcodes, b.regexpDataSource
				all["deoptEntry"], all["deoptReasons"], all["relocation"] = b.deoptEntry, b.deoptReasons.Address, b.relocation
				all["wasm"], all["wasmState"] = b.wasmLayout, b.wasmState
			}
			return all
		}
		if diff := cmp.Diff(values(want), values(got)); diff != "" {
			t.Errorf("Node.js %s (-table +calibrated):\n%s", major, diff)
		}
		for _, builtin := range got.calibration.table {
			symbol, _ := s.file.FunctionAt(builtin.start)
			if name, _ := s.file.CString(builtin.name); s.file.Name(symbol) != "Builtins_"+name {
				t.Fatalf("Node.js %s: %s is taken for %s", major, s.file.Name(symbol), name)
			}
		}
	}
}

func TestKnownLayoutsAreThoseThatCalibrationFinds(t *testing.T) {
	if *addKnown != 0 {
		s := subjectOf(t, 0, *addKnown)
		s.runtime = calibrate.RuntimeOf(s.file, s.host.Executable)
		testenv.WriteFile(t, filepath.Join("calibrate", "known", s.file.BuildID+".json"), jsonOf(t, s.calibrate(t)))
		return
	}
	for _, path := range []string{testenv.DenoPath, testenv.NewerDenoPath} {
		s := startSubject(t, calibrate.Deno, testenv.Tool(t, path))
		if diff := cmp.Diff(calibrate.Recall(s.file, target.NoProber{}), s.calibrate(t)); diff != "" {
			t.Errorf("%s (-known +calibrated):\n%s", path, diff)
		}
	}
}

func jsonOf(t testing.TB, value any) string {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n"
}

func TestWrongLayoutFailsItsCheck(t *testing.T) {
	s := startSubject(t, calibrate.Deno, testenv.Deno(t))
	for name, change := range map[string]int32{
		"positionFlags": -1, "scopeinfo_idx_first_vars": 1, "DeoptimizationDataLiteralArrayIndex": -1, "scriptSourceURL": -8, "CodeKindBaseline": 1, "builtinNames": 24,
	} {
		facts := maps.Clone(calibrate.Recall(s.file, target.NoProber{}))
		facts[name] += change
		if check(s.runtime, facts, s.file, s.frames, s.host.Prober) == nil {
			t.Errorf("a wrong %s passes", name)
		}
	}
}

func TestLayoutIsKeptForThoseThatMayNotProbe(t *testing.T) {
	s := startSubject(t, calibrate.Deno, testenv.Tool(t, testenv.OlderDenoPath))
	barred := s.host
	barred.Prober = onlyCache{Prober: s.host.Prober}
	if _, err := (Engine{}).Recognise(s.file, s.frames, barred); !errors.Is(err, target.ErrNoProbes) || !strings.Contains(err.Error(), "V8 14.0") {
		t.Errorf("without a probe: %v", err)
	}
	for _, host := range []engine.Host{s.host, barred} {
		if b, err := (Engine{}).Recognise(s.file, s.frames, host); err != nil || b.Version() != "14.0" {
			t.Errorf("%v, %v", b, err)
		}
	}
}

type onlyCache struct{ target.Prober }

func (onlyCache) Run(target.Probe, func(target.Probed) error) error { return target.ErrNoProbes }

func TestPackedApplicationIsNotRun(t *testing.T) {
	plain, err := os.ReadFile(testenv.Tool(t, testenv.Node23Path))
	if err != nil {
		t.Fatal(err)
	}
	isInert := func(data []byte, program string) bool {
		file, err := objfile.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		return calibrate.Node.CheckInert(file, program) == nil
	}
	if !isInert(plain, "/usr/bin/node") || isInert(plain, "/opt/editor") || isInert(append(plain, "payload"...), "/usr/bin/node") {
		t.Error("only the plain program may be run")
	}
	file, _ := objfile.Parse(plain)
	const fuse = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2:"
	file.Bytes(file.First(fuse)+uint64(len(fuse)), 1)[0] = '1'
	if isInert(plain, "/usr/bin/node") {
		t.Error("a single executable application would be run")
	}
}
