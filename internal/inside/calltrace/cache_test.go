package calltrace

import (
	"os"
	"path/filepath"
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
				info, _ := os.Stat(path)
				written[path] = info.ModTime()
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

func TestPruningKeepsTheNewestFiles(t *testing.T) {
	folder := t.TempDir()
	for name, age := range map[string]time.Duration{"a": 1, "b": 3, "c": 2} {
		at := time.Now().Add(-age * time.Hour)
		if err := os.Chtimes(testenv.WriteFile(t, filepath.Join(folder, name), "text"), at, at); err != nil {
			t.Fatal(err)
		}
	}
	pruneCache(folder, 2*(fileOverhead+4))
	if left, _ := filepath.Glob(filepath.Join(folder, "*")); !slices.Equal(left, []string{filepath.Join(folder, "a"), filepath.Join(folder, "c")}) {
		t.Errorf("%q are left", left)
	}
}
