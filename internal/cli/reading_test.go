//go:build linux

package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
)

// profileFolder holds before.jsprof, after.jsprof, in which parse is slower, and runs/ with both.
type profileFolder string

func newProfileFolder(t *testing.T) profileFolder {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "runs"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, samples := range map[string]int{"before": 300, "after": 600} {
		b := analysistest.New()
		b.Meta.Start, b.Texts["secret.js"] = time.Unix(1e9, 0), "function render() {} // the text"
		b.Run(samples, "start kind=native;main;parse;memcpy kind=native").On(2, "worker").Run(700, "render@secret.js:1:1")
		for path, as := range map[string]string{name + ".jsprof": "jsprof", "runs/" + name + ".jsprof": "jsprof", "runs/" + name + ".folded": "collapsed"} {
			if err := format.WriteFile(filepath.Join(dir, path), b.Profile, as, format.Options{WithSources: true}); err != nil {
				t.Fatal(err)
			}
		}
	}
	return profileFolder(dir)
}

// shell runs a command line in which jsprof is on the path.
func (dir profileFolder) shell(t *testing.T, line string) testenv.Result {
	command := exec.Command("sh", "-c", line)
	command.Dir = string(dir)
	command.Env = append(os.Environ(), "PATH="+filepath.Dir(testenv.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	return testenv.Run(t, command)
}

func TestReportReadsMergesAndFilters(t *testing.T) {
	dir := newProfileFolder(t)
	for line, want := range map[string]map[string]float64{
		"jsprof report before.jsprof --json":                                                                        {"render": 700, "parse": 300, "main": 0},
		"jsprof report - --json --top 1 <before.jsprof":                                                             {"render": 700},
		"jsprof report before.jsprof after.jsprof --json --focus parse":                                             {"parse": 900, "main": 0},
		"jsprof report before.jsprof --json --from -100ms --value cpu":                                              {"render": 100},
		"jsprof report before.jsprof --json --by process":                                                           {"node": 1000},
		"jsprof report runs --json --thread worker":                                                                 {"render": 1400},
		"jsprof report before.jsprof --json --frames all --to 100ms --top 1":                                        {"memcpy": 100},
		"jsprof report before.jsprof --json --by thread --ignore render":                                            {"node": 300},
		"jsprof convert before.jsprof --format collapsed -o - | jsprof report - --json":                             {"render": 700, "parse": 300, "main": 0},
		"jsprof convert runs --from 1.2s -o x.jsprof.gz; jsprof report x.jsprof.gz --json":                          {"render": 100},
		"jsprof convert before.jsprof -o x.pprof; jsprof report x.pprof --json --frames all --focus memcpy --top 1": {"memcpy": 300},
	} {
		var report struct {
			Rows []struct {
				Name string
				Self float64
			}
		}
		result := dir.shell(t, line)
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
			t.Fatalf("%s: %v: %+v", line, err, result)
		}
		got := map[string]float64{}
		for _, row := range report.Rows {
			got[row.Name] = row.Self
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
}

func TestExitStatusOfCommandsThatRead(t *testing.T) {
	dir := newProfileFolder(t)
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"jsprof report", 2, "name a profile"},
		{"jsprof report before.jsprof --by colour", 2, "choose one of function"},
		{"jsprof report before.jsprof --frames some", 2, "own, js or all"},
		{"jsprof report before.jsprof --from noon", 2, "2.5s"},
		{"jsprof report before.jsprof --top -1", 2, "--top"},
		{"jsprof report before.jsprof --json --markdown", 2, "json"},
		{"jsprof report - -", 2, "only once"},
		{"jsprof report missing.jsprof", 1, "missing.jsprof"},
		{"mkdir empty; jsprof report empty", 1, "no file that ends in"},
		{"jsprof report before.jsprof --thread gpu", 1, "worker"},
		{"jsprof report before.jsprof >/dev/full", 1, "no space"},
		{"jsprof deopts before.jsprof --json", 0, ""},
		{"jsprof convert before.jsprof", 2, "-o"},
		{"jsprof convert before.jsprof -o x.unheard", 2, "--format"},
		{"jsprof convert before.jsprof -o x --format v8-log", 2, "cannot write"},
		{"jsprof diff before.jsprof", 2, "two profiles"},
		{"jsprof diff before.jsprof after.jsprof --fail-above much", 2, "percentage"},
		{"jsprof diff before.jsprof after.jsprof", 0, ""},
		{"jsprof diff before.jsprof after.jsprof --fail-above 31", 0, ""},
		{"jsprof diff before.jsprof after.jsprof --fail-above 29% --json", 3, "parse grew by 30.0%"},
		{"jsprof diff before.jsprof after.jsprof --fail-above 0 --thread worker", 0, ""},
		{"jsprof diff after.jsprof before.jsprof --fail-above 0", 0, ""},
		{"jsprof diff before.jsprof after.jsprof --focus pares", 1, `nearest names are ["parse"]`},
		{"jsprof diff --runs 1 true true", 2, "at least 2"},
		{"jsprof diff --runs 5 true ' '", 2, "two commands"},
		{"jsprof report before.jsprof --sort name", 2, "self or total"},
		{"jsprof report before.jsprof --summary --json", 2, "summary"},
		{"jsprof report before.jsprof --label state", 2, "KEY=VALUE"},
		{"jsprof top", 2, "--pid"},
	} {
		if result := dir.shell(t, c.line); result.Status != c.status || !strings.Contains(result.Stderr, c.says) {
			t.Errorf("%s: status %d and %q, want %d and %q", c.line, result.Status, result.Stderr, c.status, c.says)
		}
	}
}

func TestConvertNeverHarmsAFile(t *testing.T) {
	dir := newProfileFolder(t)
	dir.shell(t, "ln -s before.jsprof soft.jsprof; ln before.jsprof hard.jsprof; echo junk >junk")
	const state = "ls -AR; cksum *.jsprof runs/*"
	want := dir.shell(t, state).Stdout
	for _, line := range []string{
		"jsprof convert before.jsprof -o ./before.jsprof",
		"jsprof convert before.jsprof -o soft.jsprof",
		"jsprof convert after.jsprof before.jsprof -o hard.jsprof",
		"jsprof convert - -o before.jsprof <before.jsprof",
		"jsprof convert before.jsprof --format collapsed -o - >>before.jsprof",
		"jsprof convert runs -o runs/after.jsprof",
		"jsprof convert junk -o after.jsprof",
		"jsprof convert junk -o new.jsprof",
	} {
		if result := dir.shell(t, line); result.Status != 1 || dir.shell(t, state).Stdout != want {
			t.Fatalf("%s: %+v, and the folder holds\n%s", line, result, dir.shell(t, state).Stdout)
		}
	}
}

func TestConvertKeepsSourcesOnlyWhenAskedAndUsed(t *testing.T) {
	dir := newProfileFolder(t)
	for flags, want := range map[string]bool{"": false, "--with-sources": true, "--with-sources --thread main": false} {
		dir.shell(t, "jsprof convert before.jsprof -o out.jsprof "+flags)
		p, err := format.ReadFile(filepath.Join(string(dir), "out.jsprof"))
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Sources[len(p.Sources)-1].Text != ""; got != want {
			t.Errorf("with %q, text is kept: %v", flags, got)
		}
	}
}
