package sourcemap_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

// appFunctions is every function of testdata/app that uses the processor, and where it is written.
var appFunctions = []string{
	"spinFor spin.ts:2:24", "measure shapes.ts:8:27", "Polygon shapes.ts:10:14", "get perimeter shapes.ts:14:16",
	"fromParts shapes.ts:18:55", "#secretArea shapes.ts:22:14", "area shapes.ts:26:7", "typedArrow shapes.ts:31:51",
	"asyncArrow shapes.ts:33:27", "onShorthand shapes.ts:36:14", "onProperty shapes.ts:39:24", "on-quoted shapes.ts:42:16",
	"generateSizes shapes.ts:45:31", "declaredOnce main.ts:4:31", "expressionOnce main.ts:8:33", "runEverything main.ts:12:29",
	"(anonymous) main.ts:19:20",
}

// app is a copy of testdata/app.
type app struct {
	*testing.T
	dir string
	// env has more variables for run.
	env []string
}

func newApp(t *testing.T) app {
	a := app{T: t, dir: filepath.Join(t.TempDir(), "my app")}
	a.check(os.CopyFS(a.dir, os.DirFS("testdata/app")))
	return a
}

func (a app) check(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a app) path(name string) string { return filepath.Join(a.dir, name) }

// run runs a line of shell in the folder, with the tools in variables.
func (a app) run(line string) string {
	a.Helper()
	command := exec.Command("sh", "-ec", line)
	command.Dir = a.dir
	command.Env = append(os.Environ(), "jsprof="+testenv.Binary(a), "node="+testenv.Node(a, "24"), "TSX_DISABLE_CACHE=1",
		"esbuild="+testenv.Tool(a, "npm/sourcemap/node_modules/@esbuild/linux-x64/bin/esbuild"),
		"tsx="+testenv.Tool(a, "npm/sourcemap/node_modules/tsx/dist/cli.mjs"),
		"terser="+testenv.Tool(a, "npm/programs/node_modules/terser/bin/terser"),
		"tsc="+testenv.Tool(a, "npm/programs/node_modules/typescript/bin/tsc"))
	command.Env = append(command.Env, a.env...)
	result := testenv.Run(a, command)
	if result.Status != 0 {
		a.Fatalf("%s: exit status %d\n%s%s", line, result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

type report struct {
	Rows []struct {
		Name, File   string
		Line, Column int
	}
	Notes []string
}

func (a app) report(args string) (r report) {
	a.Helper()
	a.check(json.Unmarshal([]byte(a.run(`"$jsprof" report --json `+args)), &r))
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return !strings.Contains(note, "source map") })
	return r
}

// places lists the rows that lie in the app as "name file:line:column".
func (a app) places(r report) (places []string) {
	for _, row := range r.Rows {
		if file, ok := strings.CutPrefix(row.File, a.dir+"/"); ok {
			// Samplers may put the class in front of a method's name.
			name := strings.Replace(row.Name, "Polygon.", "", 1)
			places = append(places, fmt.Sprintf("%s %s:%d:%d", name, file, row.Line, row.Column))
		}
	}
	return places
}

func (a app) wantOriginals(args string) {
	a.Helper()
	r := a.report(args)
	places := a.places(r)
	for _, want := range appFunctions {
		if !slices.Contains(places, want) {
			a.Errorf("no %s among %q", want, places)
		}
	}
	if len(r.Notes) > 0 {
		a.Errorf("notes %q", r.Notes)
	}
}

const (
	minify  = `"$esbuild" main.ts --bundle --minify --outfile=dist/main.js --log-level=error `
	bundle  = `"$esbuild" main.ts --bundle --format=esm --sourcemap --outfile=dist/plain.js --log-level=error; cd dist; `
	cpuProf = `"$node" --cpu-prof --cpu-prof-name=out.cpuprofile dist/main.js`
	record  = `"$jsprof" record -o out.jsprof -- "$node" `
)

func TestBuildsReportTheirOriginals(t *testing.T) {
	for name, build := range map[string]string{
		"esbuild":                 minify + "--sourcemap",
		"esbuild inline":          minify + "--sourcemap=inline --format=esm --charset=utf8",
		"esbuild keeping names":   minify + "--sourcemap --keep-names",
		"esbuild without sources": minify + "--sourcemap --sources-content=false",
		"terser":                  bundle + `"$node" "$terser" plain.js --module -c -m --source-map content=plain.js.map,url=main.js.map -o main.js`,
		"terser after esbuild":    bundle + `"$node" "$terser" plain.js --module -c -m --source-map url=main.js.map -o main.js`,
		"tsc":                     `"$node" "$tsc" --noCheck --lib es5 --target es2022 --module esnext --rewriteRelativeImportExtensions --sourceMap --outDir dist main.ts`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.run(build)
			a.run(cpuProf)
			a.wantOriginals("out.cpuprofile")

			a.run(record + "dist/main.js; rm -r dist *.ts package.json")
			a.wantOwnSource()
		})
	}
}

func TestEveryVersionOfNode(t *testing.T) {
	a := newApp(t)
	a.run(minify + "--sourcemap")
	for _, major := range testenv.NodeMajors {
		a.run(fmt.Sprintf(`"$jsprof" record -o out.jsprof -- '%s' dist/main.js`, testenv.Node(t, major)))
		a.wantOriginals("out.jsprof")
	}
}

func (a app) wantOwnSource() {
	a.Helper()
	a.wantOriginals("out.jsprof")
	lines := a.report("out.jsprof --by line --focus spinFor")
	if top := lines.Rows[0]; top.File != a.path("spin.ts") || top.Line != 6 {
		a.Errorf("the hottest line is %+v", top)
	}
	if text := a.run(`"$jsprof" report out.jsprof --by line --focus spinFor`); !strings.Contains(text, "// hot line") {
		a.Errorf("the original text is missing from\n%s", text)
	}
	if top := a.report("out.jsprof --by package --focus spinFor").Rows[0]; top.Name != "@shapes/app" {
		a.Errorf("the hottest package is %+v", top)
	}
}

func TestTypeScriptThatRunsWithoutABuild(t *testing.T) {
	for name, line := range map[string]string{
		"type stripping":     record + "main.ts",
		"type transforming":  record + "--experimental-transform-types main.ts",
		"tsx":                record + `"$tsx" main.ts`,
		"tsx with CommonJS":  `sed -i s/module/commonjs/ package.json; ` + record + `"$tsx" main.ts`,
		"the engine sampler": minify + `--sourcemap; "$jsprof" record --sampler engine -o out.jsprof -- "$node" dist/main.js`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.run(line)
			a.wantOwnSource()
		})
	}
}

func TestUnusableMapsLeaveGeneratedPositionsAndOneNote(t *testing.T) {
	a := newApp(t)
	a.run(minify + "--sourcemap; mkdir -p kept/deep; cp dist/main.js.map kept/deep")
	a.run(cpuProf)
	for cause, spoil := range map[string]string{
		"is missing":         "rm dist/main.js.map",
		"cut short":          "head -c 900 kept/deep/main.js.map >dist/main.js.map",
		"not a regular file": "rm dist/main.js.map; mkfifo dist/main.js.map",
		"is stale":           `sed 's/^  sides: number;/& corners = 4;/' -i shapes.ts; "$esbuild" main.ts --bundle --minify --sourcemap --outfile=new/main.js --log-level=error; cp new/main.js.map dist`,
	} {
		a.run("rm -f dist/main.js.map; cp kept/deep/main.js.map dist; " + spoil + "; " + record + "dist/main.js")
		for _, file := range []string{"out.jsprof", "out.cpuprofile"} {
			r := a.report(file)
			if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], cause) || !strings.Contains(r.Notes[0], "dist/main.js.map") {
				t.Errorf("%s, %s: notes %q", file, cause, r.Notes)
			}
			if places := a.places(r); len(places) == 0 || slices.ContainsFunc(places, func(place string) bool { return !strings.Contains(place, " dist/main.js:1:") }) {
				t.Errorf("%s, %s: rows %q", file, cause, places)
			}
			a.wantOriginals(file + " --source-maps kept")
		}
	}
}

func TestAProfileOfAnOlderBuild(t *testing.T) {
	a := newApp(t)
	a.run(minify + "--sourcemap; cp -r dist old")
	a.run(cpuProf)
	a.run(`sed 's/let total = 0;/let total = units + 1000;/' -i spin.ts; ` + minify + "--sourcemap")
	wantStale := func(args string) {
		if r := a.report(args); len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "is stale") {
			t.Errorf("%s: notes %q", args, r.Notes)
		}
	}
	wantStale("out.cpuprofile")
	a.wantOriginals("out.cpuprofile --source-maps old")

	// With no script to compare, the functions of the profile tell the two maps apart.
	a.run("mv dist new")
	wantStale("out.cpuprofile --source-maps new")
	a.wantOriginals("out.cpuprofile --source-maps new --source-maps old")
}

func TestNamesComeFromAMapThatHasNoText(t *testing.T) {
	a := newApp(t)
	a.run(minify + "--sourcemap --sources-content=false; rm *.ts")
	a.run(cpuProf)
	wantNames := func(args string, names ...string) {
		places := a.places(a.report(args))
		for _, want := range names {
			if !slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(place, want) }) {
				t.Errorf("%s: no %s among %q", args, want, places)
			}
		}
	}
	names := []string{"spinFor spin.ts:2:", "#secretArea shapes.ts:22:", "typedArrow shapes.ts:31:", "asyncArrow shapes.ts:33:", "expressionOnce main.ts:8:", "get perimeter shapes.ts:14:"}
	wantNames("out.cpuprofile", append(names, "Polygon shapes.ts:10:")...)
	a.run("rm dist/main.js")
	wantNames("out.cpuprofile --source-maps dist", names...)
}
