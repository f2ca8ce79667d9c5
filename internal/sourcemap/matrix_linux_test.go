package sourcemap_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

// outcome is how much of the app a profile can place in the user's files. The rest must be marked as generated.
type outcome int

const (
	// everything is each function, and the lines that ran.
	everything outcome = iota
	// functions is each function that has a name, and no lines.
	functions
	// someFunctions is for a profile in which many have neither their own names nor their own places.
	someFunctions
	// nothing is for a profile with no way back to the files, whose rows must not seem to be the user's.
	nothing
)

const (
	recordAny   = `"$jsprof" record -o out -- `
	nodeCPUProf = `"$node" --cpu-prof --cpu-prof-name=out `
	nodeProf    = `"$node" --prof --no-logfile-per-isolate --logfile=out `
	bunCPUProf  = `"$bun" --cpu-prof --cpu-prof-name=out `
	denoCPUProf = `"$deno" run --cpu-prof --cpu-prof-name=out `
	denoProf    = `"$deno" run --v8-flags=--prof,--no-logfile-per-isolate,--logfile=out `

	commonJS = `sed -i s/module/commonjs/ package.json; echo '{"compilerOptions":{"target":"es2022","module":"commonjs","isolatedModules":true}}' >tsconfig.json; `
	// plainJS turns the app into JavaScript files with the same lines and columns.
	plainJS = `for f in main shapes spin; do "$node" --no-warnings -p "require('module').stripTypeScriptTypes(fs.readFileSync('$f.ts', 'utf8')).replaceAll('.ts\"', '.js\"')" >$f.js; rm $f.ts; done; sed -i s/main.ts/main.js/ drivers/*; `
	vitest  = `node_modules/vitest/vitest.mjs run --no-cache vitest.spec`
	jest    = `node_modules/jest/bin/jest.js --runInBand --no-watchman --testMatch='**/jest.test.cjs' `
	tsJest  = jest + `--transform='{"[.]ts$":"ts-jest"}'`
	tsNode  = `-r ts-node/register/transpile-only main.ts`

	bunBuild   = `"$bun" build main.ts --minify --outdir=dist `
	bunCompile = `"$bun" build main.ts --compile --minify --outfile=dist/app `
	// denoBundle gives Deno the esbuild that it would otherwise download.
	denoBundle = `mkdir -p "$DENO_DIR/dl/esbuild-0.25.5-1"; ln -s "$loaders/esbuild-for-deno/bin/esbuild" "$DENO_DIR/dl/esbuild-0.25.5-1/esbuild-linux-x64"; ` +
		`"$deno" bundle --quiet --minify --sourcemap=linked -o dist/main.js main.*s; `
	// sea builds dist/main.js into an executable.
	sea = `; echo '{"main":"dist/main.js","output":"dist/app","disableExperimentalSEAWarning":true}' >sea.json; "$staticNode" --build-sea sea.json; `
	// inZip has Yarn install dist as a package, and leaves it in the zip only.
	inZip = minify + `--sourcemap; rm node_modules *.ts; echo '{"name":"lib","version":"1.0.0"}' >dist/package.json; ` +
		`echo '{"dependencies":{"lib":"file:./dist"}}' >package.json; touch yarn.lock; "$node" "$yarn" install; rm -r dist; `
	fromZip = `-r ./.pnp.cjs -e 'require("lib/main.js")'`
)

// matrix has the lines of shell that leave a profile of testdata/app in "out".
var matrix = []struct {
	name, shell string
	want        outcome
}{
	{"node/plain/cpu-prof", plainJS + nodeCPUProf + "main.js", everything},
	{"node/plain/recorded", plainJS + recordAny + `"$node" main.js`, everything},
	{"node/type stripping/recorded", recordAny + `"$node" main.ts`, everything},
	{"node/type stripping/cpu-prof", nodeCPUProf + "main.ts", everything},
	{"node/type stripping/prof", nodeProf + "--log-code main.ts", everything},
	{"node/type transforming/cpu-prof", nodeCPUProf + "--experimental-transform-types main.ts", functions},
	{"node/vitest/recorded", recordAny + `"$node" ` + vitest, everything},
	{"node/vitest on JavaScript/recorded", plainJS + recordAny + `"$node" ` + vitest, everything},
	{"node/vitest/engine", `"$jsprof" record --sampler engine -o out -- "$node" ` + vitest + " --pool=threads", everything},
	{"node/vitest/cpu-prof", `"$node" ` + vitest + " --execArgv=--cpu-prof --execArgv=--cpu-prof-name=out", functions},
	{"node/vite ssr/recorded", recordAny + `"$node" drivers/vite-ssr.mjs`, everything},
	{"node/vite runner/recorded", recordAny + `"$node" drivers/vite-ssr.mjs runner`, everything},
	{"node/vite ssr/cpu-prof", nodeCPUProf + "drivers/vite-ssr.mjs", functions},
	{"node/jest/recorded", commonJS + recordAny + `"$node" ` + tsJest, everything},
	{"node/jest/cpu-prof", commonJS + nodeCPUProf + tsJest, everything},
	{"node/jest on JavaScript with no cache/cpu-prof", commonJS + plainJS + nodeCPUProf + jest + `--cacheDirectory=other --transform='{"[.]js$":"ts-jest"}'`, functions},
	{"node/tsx/recorded", recordAny + `"$node" "$tsx" main.ts`, everything},
	{"node/tsx/cpu-prof", nodeCPUProf + `--import "$(dirname "$tsx")/loader.mjs" main.ts`, functions},
	{"node/ts-node/recorded", commonJS + recordAny + `"$node" ` + tsNode, everything},
	{"node/ts-node/cpu-prof", commonJS + nodeCPUProf + tsNode, functions},
	{"node/ts-node/prof", commonJS + nodeProf + tsNode, everything},
	{"node/unknown loader/recorded", commonJS + plainJS + recordAny + `"$node" -r ./drivers/hook.cjs main.js`, everything},
	{"node/unknown loader/cpu-prof", commonJS + plainJS + nodeCPUProf + "-r ./drivers/hook.cjs main.js", functions},
	{"node/zip/recorded", inZip + recordAny + `"$node" ` + fromZip, everything},
	{"node/zip/cpu-prof", inZip + nodeCPUProf + fromZip, functions},
	{"node/executable/recorded", minify + "--sourcemap" + sea + recordAny + "dist/app", everything},
	{"node/executable with no map/recorded", minify + sea + recordAny + "dist/app", nothing},
	{"node/executable/cpu-prof", minify + "--sourcemap" + sea + `NODE_OPTIONS="--cpu-prof --cpu-prof-name=out" dist/app`, functions},

	{"bun/plain/recorded", plainJS + recordAny + `"$bun" main.js`, everything},
	{"bun/TypeScript/recorded", recordAny + `"$bun" main.ts`, everything},
	{"bun/TypeScript/cpu-prof", bunCPUProf + "main.ts", everything},
	{"bun/vite ssr/recorded", recordAny + `"$bun" drivers/vite-ssr.mjs`, everything},
	{"bun/vitest/recorded", recordAny + `"$bun" --bun ` + vitest, everything},
	{"bun/vitest/engine", `"$jsprof" record --sampler engine -o out -- "$bun" --bun ` + vitest, functions},
	{"bun/executable/engine", bunCompile + `--sourcemap; rm *.ts dist/*.map; "$jsprof" record --sampler engine -o out -- dist/app`, everything},
	{"bun/vite ssr/cpu-prof", bunCPUProf + "drivers/vite-ssr.mjs", nothing},
	{"bun/bundle/recorded", bunBuild + "--sourcemap=linked --target=bun; " + recordAny + `"$bun" dist/main.js`, everything},
	{"bun/bundle/cpu-prof", bunBuild + "--sourcemap=linked --target=bun; " + bunCPUProf + "dist/main.js", everything},
	{"bun/bundle for node/recorded", bunBuild + "--sourcemap=linked --target=node; " + recordAny + `"$bun" dist/main.js`, everything},
	{"bun/bundle for node/cpu-prof", bunBuild + "--sourcemap=linked --target=node; " + bunCPUProf + "dist/main.js", functions},
	{"bun/executable/recorded", bunCompile + "--sourcemap; rm *.ts dist/*.map; " + recordAny + "dist/app", everything},
	{"bun/executable with bytecode/recorded", bunCompile + "--sourcemap --bytecode; " + recordAny + "env dist/app", everything},
	{"bun/executable with no map/recorded", bunCompile + "; " + recordAny + "dist/app", nothing},
	{"bun/executable/cpu-prof", bunCompile + `--sourcemap; BUN_OPTIONS="--cpu-prof --cpu-prof-name=out" dist/app`, everything},

	{"deno/plain/cpu-prof", plainJS + denoCPUProf + "main.js", everything},
	{"deno/TypeScript/recorded", recordAny + `"$deno" run main.ts`, everything},
	{"deno/TypeScript with another cache/recorded", recordAny + `env DENO_DIR=other "$deno" run main.ts`, everything},
	{"deno/TypeScript/cpu-prof", denoCPUProf + "main.ts", everything},
	{"deno/TypeScript with no cache/cpu-prof", denoCPUProf + `main.ts; rm -r "$DENO_DIR"`, functions},
	{"deno/TypeScript/prof", denoProf + "main.ts", everything},
	{"deno/vite ssr/recorded", recordAny + `"$deno" run -A drivers/vite-ssr.mjs`, everything},
	{"deno/vite ssr/cpu-prof", denoCPUProf + "-A drivers/vite-ssr.mjs", functions},
	{"deno/bundle/recorded", denoBundle + recordAny + `"$deno" run dist/main.js`, everything},
	{"deno/bundle of JavaScript/recorded", plainJS + denoBundle + recordAny + `"$deno" run dist/main.js`, everything},
	{"deno/bundle of JavaScript/cpu-prof", plainJS + denoBundle + denoCPUProf + "dist/main.js", someFunctions},
	{"deno/bundle/cpu-prof", denoBundle + denoCPUProf + "dist/main.js", functions},
}

// lastLines has where the functions of the app end, by their starts. The others have one line.
var lastLines = map[string]int{
	"spin:2": 8, "shapes:10": 12, "shapes:14": 16, "shapes:18": 20, "shapes:22": 24, "shapes:26": 28, "shapes:36": 38,
	"shapes:39": 41, "shapes:45": 47, "main:4": 6, "main:8": 10, "main:12": 22,
}

func TestNoWayOfRunningGivesAWrongPosition(t *testing.T) {
	for _, cell := range matrix {
		t.Run(cell.name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.check(os.CopyFS(a.path("drivers"), os.DirFS("testdata/drivers")))
			tools := map[string]string{
				"bun": testenv.Bun(t), "deno": testenv.Deno(t), "staticNode": testenv.StaticNode(t, "26"), "DENO_DIR": a.path("deno"),
				"loaders": testenv.Tool(t, "npm/loaders/node_modules"), "yarn": testenv.Tool(t, "npm/loaders/node_modules/@yarnpkg/cli-dist/bin/yarn.js"),
				"DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1", "TMPDIR": t.TempDir(), "TSX_DISABLE_CACHE": "", "BUN_JSC_alwaysGeneratePCToCodeOriginMap": "1", "YARN_GLOBAL_FOLDER": a.path("yarn"),
				"YARN_ENABLE_NETWORK": "0", "YARN_ENABLE_TELEMETRY": "0", "YARN_ENABLE_IMMUTABLE_INSTALLS": "0",
			}
			for name, value := range tools {
				a.env = append(a.env, name+"="+value)
			}
			a.run(`sed -i s/20e6/10e6/ spin.ts; ln -s "$loaders" node_modules; ` + cell.shell)
			a.checkPositions("out", cell.want)
			// What jsprof has written must not be corrected a second time.
			a.run(`"$jsprof" convert out -o again.cpuprofile`)
			a.checkPositions("again.cpuprofile", cell.want)
		})
	}
}

// ownFile returns the name, without its extension, of the app's file that a row claims to be in.
func (a app) ownFile(file string) (string, bool) {
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(file), ".ts"), ".js")
	isOwn := filepath.Dir(file) == a.dir || !strings.Contains(file, "/") || strings.Contains(file, ".zip/node_modules/") && strings.HasSuffix(file, ".ts")
	return name, isOwn && slices.Contains([]string{"main", "shapes", "spin"}, name)
}

func (a app) checkPositions(file string, want outcome) {
	a.Helper()
	// The functions of the app, as "name file", and their first and last lines.
	written, places := map[string][2]int{"(anonymous) main": {19, 25}, "(anonymous) shapes": {7, 8}, "Polygon shapes": {7, 12}}, []string{"(anonymous) main:25:22"}
	// JavaScriptCore starts the first after its keyword, and V8 has a function that sets the class's fields.
	places = append(places, "asyncArrow shapes:33:33", "(anonymous) shapes:7:3", "Polygon shapes:7:3")
	for _, function := range appFunctions {
		place := strings.Replace(function, ".ts", "", 1)
		var line int
		name, position, _ := strings.Cut(place, ":")
		_, err := fmt.Sscan(strings.Replace(position, ":", " ", 1), &line)
		a.check(err)
		if places = append(places, place); written[name] == [2]int{} {
			written[name] = [2]int{line, max(line, lastLines[fmt.Sprint(name[strings.LastIndex(name, " ")+1:], ":", line)])}
		}
	}
	isFunction := func(name string) bool {
		return name != "(program)" && name != "(module)" && !strings.HasPrefix(name, "<")
	}
	var found, all []string
	for _, row := range a.report(file).Rows {
		name := strings.Replace(row.Name, "Polygon.", "", 1)
		if row.Line > 0 && !strings.HasPrefix(row.File, "node:") && !strings.Contains(row.File, ".tools/") {
			all = append(all, fmt.Sprintf("%s %s:%d:%d", name, row.File, row.Line, row.Column))
		}
		// A row with no line claims no position, and does not count as found.
		if own, ok := a.ownFile(row.File); ok && isFunction(name) && row.Line > 0 {
			place := fmt.Sprintf("%s %s:%d:%d", name, own, row.Line, row.Column)
			if found = append(found, place); !slices.Contains(places, place) {
				a.Errorf("%s: there is no %s", file, place)
			}
		}
	}
	if want == nothing {
		if len(found) > 0 || len(all) < len(appFunctions)/2 {
			a.Errorf("%s: rows %q", file, all)
		}
		return
	}
	// Each function runs for ten samples or more. Engines inline a few away, and some compilers rename one or two.
	atLeast := len(appFunctions) - 3
	if want == someFunctions {
		atLeast = len(appFunctions) / 2
	}
	if len(found) < atLeast || !slices.Contains(found, "spinFor spin:2:24") {
		a.Errorf("%s: only %q among %q", file, found, all)
	}
	hottest := 0
	for _, row := range a.report(file + " --by line").Rows {
		own, ok := a.ownFile(row.File)
		if !ok || row.Line == 0 || !isFunction(row.Name) {
			continue
		}
		if lines := written[strings.Replace(row.Name, "Polygon.", "", 1)+" "+own]; row.Line < lines[0] || row.Line > lines[1] {
			a.Errorf("%s: %s has no line %d", file, row.Name, row.Line)
		}
		if row.Name == "spinFor" && hottest == 0 {
			hottest = row.Line
		}
	}
	if hottest != 6 && (want == everything || hottest != 0) {
		a.Errorf("%s: the hot line is %d", file, hottest)
	}
}
