package calltrace

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestCacheNeverChangesATrace(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		p := inline(t, node, "main.cjs", "for (const name of process.argv.slice(2)) console.log(require(name).toString());",
			"a.cjs", "function a() {} a(); module.exports = a;",
			"b.cjs", "function* b() { yield 1 } [...b(), ...b()]; module.exports = b;")
		home := t.TempDir()
		p.env = []string{"XDG_CACHE_HOME=" + home}
		check := func(want map[string]int64, flags []string, modules ...string) {
			t.Helper()
			p.args = append(p.args[:2], modules...)
			p.traceSame(t, flags...).wantCalls(t, want)
		}
		both := map[string]int64{"a": 1, "b": 2}
		entries := func() map[string]time.Time {
			paths, _ := filepath.Glob(filepath.Join(home, "jsprof", "parsed", "*"))
			written := map[string]time.Time{}
			for _, path := range paths {
				if info, _ := os.Stat(path); !info.IsDir() {
					written[path] = info.ModTime()
				}
			}
			return written
		}

		check(both, nil, "./a.cjs", "./b.cjs")
		first := entries()
		check(both, nil, "./b.cjs", "./a.cjs") // the functions get other ids
		if len(first) != 3 {
			t.Fatalf("three scripts left %v", first)
		}
		for path, written := range entries() {
			if !written.Equal(first[path]) {
				t.Errorf("the second run wrote %s", path)
			}
			text, _ := os.ReadFile(path)
			testenv.WriteFile(t, path, strings.ReplaceAll(string(text), `"a"`, `"z"`))
		}
		check(both, nil, "./a.cjs", "./b.cjs")
		check(both, []string{"--time"}, "./a.cjs", "./b.cjs")

		testenv.WriteFile(t, filepath.Join(p.dir, "a.cjs"), "function c() {} c(); module.exports = c;")
		check(map[string]int64{"a": 0, "c": 1}, nil, "./a.cjs")
	})
}

func TestCompiledCodeChangesNothing(t *testing.T) {
	eachNode(t, func(t *testing.T, node string) {
		p := inline(t, node, "main.cjs", `
			function thrower() { throw new Error('from a cache'); }
			console.log(require('node:module').getCompileCacheDir?.(), String(thrower));
			import('./a.mjs').then(({ a }) => setImmediate(() => a(thrower)));`,
			"a.mjs", "export const a = (f) => f();")
		home := t.TempDir()
		p.env = []string{"XDG_CACHE_HOME=" + home}
		// The second run fills the cache.
		for range 3 {
			p.traceSame(t).wantCalls(t, map[string]int64{"a>thrower": 1})
		}
		kept, _ := filepath.Glob(filepath.Join(home, "jsprof", "parsed", "counts", "*", "*"))
		if hasCache := node != testenv.Node(t, "20"); hasCache && len(kept) < 2 {
			t.Errorf("compiled code is in %q", kept)
		}
	})
}

// Node's compiled code for its own modules fits only V8's usual flags.
func TestLargerStackLeavesCompiledCodeValid(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("V8's usual stack differs by version")
	}
	eachNode(t, func(t *testing.T, node string) {
		inline(t, node, "main.cjs", "console.log(require('node:v8').cachedDataVersionTag());").traceSame(t)
	})
}

func TestPruningKeepsTheNewestFiles(t *testing.T) {
	folder := t.TempDir()
	if err := os.Mkdir(filepath.Join(folder, "d"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, age := range map[string]time.Duration{"a": 1, "b": 3, "d/c": 2, "d/e": 4} {
		at := time.Now().Add(-age * time.Hour)
		if err := os.Chtimes(testenv.WriteFile(t, filepath.Join(folder, name), "text"), at, at); err != nil {
			t.Fatal(err)
		}
	}
	pruneCache(folder, 2*(fileOverhead+4))
	if left, _ := fs.Glob(os.DirFS(folder), "[ab]"); !slices.Equal(left, []string{"a"}) {
		t.Errorf("%q are left", left)
	}
	if left, _ := fs.Glob(os.DirFS(folder), "d/*"); !slices.Equal(left, []string{"d/c"}) {
		t.Errorf("%q are left", left)
	}
}
