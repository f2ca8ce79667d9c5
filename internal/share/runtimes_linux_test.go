package share_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	_ "github.com/jsprof/jsprof/format/html"
	_ "github.com/jsprof/jsprof/format/svg"
	"github.com/jsprof/jsprof/internal/testenv"
)

// plant runs a command in a folder that holds secrets.mjs.
func plant(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), "SECRET="+secret)
	result := testenv.Run(t, command)
	if result.Status != 0 {
		t.Fatalf("%q: status %d\n%s", args, result.Status, result.Stderr)
	}
	return result.Stdout
}

func script(t *testing.T) string {
	text, err := os.ReadFile("testdata/secrets.mjs")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func folder(t *testing.T) string {
	return filepath.Dir(testenv.WriteFile(t, filepath.Join(t.TempDir(), "secrets.mjs"), script(t)))
}

// revealed returns a file's bytes and, since it may be compressed, all that reading it gives.
func revealed(t *testing.T, data string) string {
	if strings.HasPrefix(data, "<!doctype html>") {
		packed := regexp.MustCompile(`H4sI[A-Za-z0-9+/=]{100,}`).FindString(data) // gzip in base64
		unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
		if err != nil {
			t.Fatal(err)
		}
		answers, err := io.ReadAll(unpacker)
		if err != nil {
			t.Fatal(err)
		}
		return data + string(answers)
	}
	p, err := format.Read(bytes.NewReader([]byte(data)))
	if err != nil {
		return data
	}
	tables, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return data + string(tables)
}

func wantShared(t *testing.T, what, text string, shown ...string) {
	t.Helper()
	if at := strings.Index(text, secret); at >= 0 {
		t.Errorf("%s holds the secret: %q", what, text[max(at-60, 0):min(at+40, len(text))])
	}
	for _, name := range shown {
		if !strings.Contains(text, name) {
			t.Errorf("%s lacks %q", what, name)
		}
	}
}

func TestNoOutputHoldsWhatARealProgramMadeAtRunTime(t *testing.T) {
	jsprof, node, bun, deno := testenv.Binary(t), testenv.Node(t, "24"), testenv.Bun(t), testenv.Deno(t)
	record := func(args ...string) []string {
		return append(append([]string{jsprof, "record", "--rate=1000", "-o", "in"}, args...), "secrets.mjs")
	}
	patterns := []string{"builtPattern", "RegExp: (hidden ", "(?:spelled"}
	for name, c := range map[string]struct{ command, shown []string }{
		"node":            {record("--", node), append(patterns, "A spelled-out label", "spelledWasm", "loaded")},
		"node's sampler":  {record("--sampler=engine", "--", node), append(patterns, "spelledWasm")},
		"bun":             {record("--", bun), append(patterns, "A spelled-out label", "spelledWasm")},
		"bun's sampler":   {record("--sampler=engine", "--", bun), append(patterns, "A spelled-out label")},
		"deno":            {record("--", deno, "run", "-A"), append(patterns, "spelledWasm")},
		"trace":           {[]string{jsprof, "trace", "-o", "in", "--", node, "secrets.mjs"}, []string{"builtPattern"}},
		"node --cpu-prof": {[]string{node, "--cpu-prof", "--cpu-prof-name=in", "secrets.mjs"}, append(patterns, "spelledWasm")},
		"bun --cpu-prof":  {[]string{bun, "--cpu-prof", "--cpu-prof-name=in", "secrets.mjs"}, patterns},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t)
			plant(t, dir, c.command...)
			convert := func(args ...string) string {
				return revealed(t, plant(t, dir, append([]string{jsprof, "convert", "in", "-o", "-", "--frames=all", "--format"}, args...)...))
			}
			if !strings.Contains(convert("jsprof", "--with-sources"), secret) {
				t.Fatal("the profile itself does not hold the secret")
			}
			wantShared(t, "collapsed", convert("collapsed"), c.shown...)
			for _, name := range format.Names() {
				wantShared(t, name, convert(name))
			}
			for _, args := range []string{"report in", "report in --by=line", "report in --by=file", "report in --by=thread", "report in --by=package", "report in --by=module", "report in --tree", "deopts in", "diff in in"} {
				wantShared(t, args, plant(t, dir, append([]string{jsprof}, strings.Fields(args+" --markdown --top=0")...)...))
			}
			wantShared(t, "the summary", plant(t, dir, jsprof, "report", "in", "--summary"))
			if name != "node" {
				return
			}
			if !strings.Contains(plant(t, dir, jsprof, "report", "in", "--markdown", "--top=0", "--with-sources"), secret) {
				t.Error("--with-sources hides the secret")
			}
			before, _, _ := strings.Cut(script(t), "text.replace(pattern")
			callingLine := fmt.Sprint("secrets.mjs:", 1+strings.Count(before, "\n"))
			wantShared(t, "one function", plant(t, dir, jsprof, "report", "in", "--markdown", "--focus=builtPattern"), "RegExp: (hidden ", callingLine)
			// A recording needs no file to be judged by.
			if err := os.Remove(filepath.Join(dir, "secrets.mjs")); err != nil {
				t.Fatal(err)
			}
			wantShared(t, "with its script gone", convert("firefox"), patterns...)
		})
	}
}

func TestRecordingIntoAnExportHoldsNothingMadeAtRunTime(t *testing.T) {
	dir := folder(t)
	plant(t, dir, testenv.Binary(t), "record", "--rate=1000", "-o", "out.json", "--", testenv.Node(t, "24"), "secrets.mjs")
	text, err := os.ReadFile(filepath.Join(dir, "out.json"))
	if err != nil {
		t.Fatal(err)
	}
	wantShared(t, "out.json", string(text), "builtPattern", "RegExp: (hidden ", "(?:spelled", "spelledWasm")
}

func TestTheSummaryOfRecordHoldsNothingMadeAtRunTime(t *testing.T) {
	command := exec.Command(testenv.Binary(t), "record", "--summary", "--", testenv.Node(t, "24"), "secrets.mjs")
	command.Dir, command.Env = folder(t), append(os.Environ(), "SECRET="+secret)
	wantShared(t, "the summary", testenv.Run(t, command).Stderr, "secrets.mjs", "Saved ")
}
