package jsimport

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const module = `import a, { b as c } from './a.js';
// import x from 'comment';
import {
  d,
} from "d";
import type { T } from 'types';
export * as e from 'e';export{f}from"f";import"g"
const transport = await import('h'), report = "import 'text'";
export const from = 1;
`

func TestScan(t *testing.T) {
	for _, text := range []string{module, "\ufeff" + strings.ReplaceAll(module, "\n", "\r\n")} {
		imports, isESM := Scan(text)
		if got, want := fmt.Sprint(imports, isESM), "[{./a.js 1 false} {d 3 false} {e 7 false} {f 7 false} {g 7 false} {h 8 true}] true"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, isESM := Scan("exports.a = import('a');\nmodule.exports = {};"); isESM {
		t.Error("CommonJS was taken for an ES module")
	}
}

func TestRequired(t *testing.T) {
	for line, want := range map[string]string{
		"x = require('a'), y = |require(\"b\");": "b",
		"|const x = __require(`a`);":             "a",
		"require('a'); |require(name);":          "",
		"|require(`./${name}`);":                 "",
	} {
		before, after, _ := strings.Cut(line, "|")
		if got := Required(before, after); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"src/near.js": "", "node_modules/old/lib/main.js": "", "node_modules/bare/index.js": "",
		"node_modules/old/package.json":  `{"main": "lib/main"}`,
		"node_modules/@a/b/package.json": `{"exports": {".": {"types": "./x.d.ts", "node": {"import": "./i.mjs"}, "default": ["./r.cjs"]}, "./*": "./lib/*.js"}}`,
		"node_modules/@a/b/i.mjs":        "", "node_modules/@a/b/r.cjs": "", "node_modules/@a/b/lib/c.js": "",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for call, want := range map[string]string{
		"require ./near": "src/near.js", "import old": "node_modules/old/lib/main.js", "import bare": "node_modules/bare/index.js",
		"import @a/b": "node_modules/@a/b/i.mjs", "require @a/b": "node_modules/@a/b/r.cjs", "import @a/b/c": "node_modules/@a/b/lib/c.js", "import gone": "",
	} {
		how, specifier, _ := strings.Cut(call, " ")
		if want != "" {
			want = filepath.Join(root, want)
		}
		if got := new(Disk).Resolve(filepath.Join(root, "src", "main.js"), specifier, how == "require"); got != want {
			t.Errorf("%s: got %q, want %q", call, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(module)
	f.Add(`{".": [{"import": "./a"}], "./*": null}`)
	f.Fuzz(func(t *testing.T, text string) {
		imports, _ := Scan(text)
		for _, i := range imports {
			if !strings.Contains(text, i.Specifier) || int(i.Line) > 1+strings.Count(text, "\n") {
				t.Errorf("%+v is not in the text", i)
			}
		}
		Required(text[:len(text)/2], text[len(text)/2:])
		exported([]byte(text), "./a", false)
	})
}
