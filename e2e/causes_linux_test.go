package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

// planted is a copy of a program of testdata/causes, with its packages.
type planted struct{ dir, node string }

func plant(t *testing.T, name, major string) planted {
	t.Helper()
	root := t.TempDir()
	p := planted{dir: filepath.Join(root, name), node: testenv.Node(t, major)}
	if err := os.CopyFS(p.dir, os.DirFS(testenv.Root("testdata", "causes", name))); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(testenv.Tool(t, "npm/causes/node_modules"), filepath.Join(root, "node_modules")); err != nil {
		t.Fatal(err)
	}
	if prepare := filepath.Join(p.dir, "prepare.js"); fileExists(prepare) {
		p.succeed(t, p.node, prepare)
	}
	return p
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p planted) run(t *testing.T, program string, args ...string) testenv.Result {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = p.dir
	return testenv.Run(t, command)
}

func (p planted) succeed(t *testing.T, program string, args ...string) testenv.Result {
	t.Helper()
	result := p.run(t, program, args...)
	if result.Status != 0 {
		t.Fatalf("%s %q: exit status %d\n%s%s", program, args, result.Status, result.Stdout, result.Stderr)
	}
	return result
}

var tableRow = regexp.MustCompile(`(?m)^ +~?[\d,.]+ ms +[\d.]+%.*$`)

func TestAPlantedCauseIsInTheFirstThreeRows(t *testing.T) {
	for _, c := range []struct{ folder, args, cause string }{
		{folder: "eslint", args: "../node_modules/eslint/bin/eslint.js input.mjs", cause: `checkIdentifier .*eslint\.config\.js:2`},
		{folder: "vite", args: "../node_modules/vite/bin/vite.js build", cause: `stampModule .*vite\.config\.mjs:6.* node:crypto`},
		{folder: "jest", args: "../node_modules/jest/bin/jest.js --runInBand", cause: `buildFixture .*fixture\.js:4.* lodash`},
		{folder: "import", args: "cjs/main.js", cause: `geo\.js.* loading atlas`},
		{folder: "import", args: "esm/main.js", cause: `geo\.js.* loading atlas`},
		{folder: "bcrypt", args: "main.js", cause: `\(bcrypt\)`},
		{folder: "pool", args: "main.js", cause: `\(PBKDF2\)`},
		{folder: "clone", args: "main.js", cause: `snapshot .*main\.js:6.* lodash`},
	} {
		t.Run(c.folder, func(t *testing.T) {
			p, jsprof := plant(t, c.folder, "24"), testenv.Binary(t)
			closing := p.succeed(t, jsprof, append([]string{"record", "-o", "run.jsprof", "--", p.node}, strings.Fields(c.args)...)...).Stderr
			for _, text := range []string{closing, p.succeed(t, jsprof, "report", "run.jsprof").Stdout} {
				if !regexp.MustCompile(c.cause).MatchString(strings.Join(tableRow.FindAllString(text, 3), "\n")) {
					t.Errorf("the first three rows lack %s:\n%s", c.cause, text)
				}
			}
			// Every command that the summary suggests must work.
			summary := p.succeed(t, jsprof, "report", "run.jsprof", "--summary").Stdout
			commands := regexp.MustCompile("Deeper: `jsprof (.*)`").FindAllStringSubmatch(summary, -1)
			if len(commands) == 0 || len(summary) > 6000 {
				t.Fatalf("a summary of %d bytes:\n%s", len(summary), summary)
			}
			for _, command := range commands {
				p.succeed(t, "sh", "-c", `"$0" `+command[1], jsprof)
			}
		})
	}
}

func TestTheSlowModuleAndItsImportersAreNamed(t *testing.T) {
	for _, major := range testenv.NodeMajors {
		t.Run(major, func(t *testing.T) {
			p, jsprof := plant(t, "import", major), testenv.Binary(t)
			for _, system := range []string{"cjs", "esm"} {
				p.succeed(t, jsprof, "record", "-o", "run.jsprof", "--", p.node, system+"/main.js")
				var report struct {
					Rows []struct {
						Name, File                  string
						Self, Compiling, Evaluating float64
						Importers                   []struct{ File string }
					}
				}
				read := func(by string) {
					report.Rows = nil
					if err := json.Unmarshal([]byte(p.succeed(t, jsprof, "report", "run.jsprof", "--json", "--thread", "main", "--by", by).Stdout), &report); err != nil {
						t.Fatal(err)
					}
				}
				read("module")
				top, chain := report.Rows[0], ""
				for _, importer := range top.Importers {
					chain += filepath.Base(importer.File) + " "
				}
				if !strings.HasSuffix(top.File, "/atlas/index.js") || top.Compiling < top.Self/4 || top.Evaluating == 0 || chain != "main.js routes.js geo.js " {
					t.Errorf("%s: the first module is %+v", system, top)
				}
				if read("package"); report.Rows[0].Name != "atlas" || report.Rows[0].Self < 0.9*top.Self {
					t.Errorf("%s: the first package is %+v, and its module has %v", system, report.Rows[0], top.Self)
				}
			}
		})
	}
}

func TestDiffRecordsCommandsInTurn(t *testing.T) {
	p, jsprof := plant(t, "clone", "24"), testenv.Binary(t)
	script := func(name, body string) string {
		return p.node + " " + testenv.WriteFile(t, filepath.Join(p.dir, name), `require('fs').appendFileSync('order', '`+name[:1]+`');
const state = Array.from({ length: 2000 }, (_, id) => ({ id }));
function snapshot() { return `+body+`; }
for (let i = 0; i < 400; i++) snapshot();`)
	}
	light, heavy := script("light.js", "state.map((row) => ({ ...row }))"), script("heavy.js", "JSON.parse(JSON.stringify(state))")
	result := p.run(t, jsprof, "diff", "--runs", "30", "--fail-above", "5", light, heavy)
	order, err := os.ReadFile(filepath.Join(p.dir, "order"))
	if result.Status != 3 || !strings.Contains(result.Stderr, "snapshot grew") || err != nil || !regexp.MustCompile(`^(lh){4,29}$`).Match(order) {
		t.Errorf("after the runs %s (%v): %+v", order, err, result)
	}
	result = p.run(t, jsprof, "diff", "--runs", "30", light, script("broken.js", "missing()"))
	if result.Status != 1 || !strings.Contains(result.Stderr, "AFTER command failed") || !strings.Contains(result.Stderr, "missing is not defined") {
		t.Errorf("a command that throws gives %+v", result)
	}
}

func TestARunThatEndedEarlyDoesNotPassTheGate(t *testing.T) {
	p, jsprof := planted{dir: t.TempDir(), node: testenv.Node(t, "24")}, testenv.Binary(t)
	p.succeed(t, jsprof, "record", "-o", "before.jsprof", "--", p.node, "-e", "for (let i = 0; i < 1e8; i++);")
	for script, says := range map[string]string{"missing()": "exited with status 1", "process.kill(process.pid, 'SIGKILL')": "crashed (SIGKILL"} {
		p.run(t, jsprof, "record", "-o", "after.jsprof", "--", p.node, "-e", script)
		if result := p.run(t, jsprof, "diff", "before.jsprof", "after.jsprof", "--fail-above", "5"); result.Status != 1 || !strings.Contains(result.Stderr, "AFTER "+says) {
			t.Errorf("%s: %+v", script, result)
		}
		if report := p.succeed(t, jsprof, "report", "after.jsprof").Stdout; !strings.Contains(report, says) {
			t.Errorf("%s: the report does not say so:\n%s", script, report)
		}
	}
}
