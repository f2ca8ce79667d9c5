package report

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/profile"
)

func TestWindowsPathsAreShortened(t *testing.T) {
	for file, want := range map[string]string{
		`C:\app\node_modules\a\node_modules\@b\c\index.js`: `@b\c\index.js`,
		`C:\app\node_modules\a/node_modules/b/index.js`:    `b/index.js`,
		`C:\app\main.js`: `C:\app\main.js`,
	} {
		if got := new(Style).path(file); got != want {
			t.Errorf("%s is shown as %s, want %s", file, got, want)
		}
	}
}

func TestOnlyAWatchedProfileHasNoDeopts(t *testing.T) {
	for _, c := range []struct {
		sampler string
		engine  profile.Engine
		watched bool
	}{
		{sampler: "perf", engine: profile.V8, watched: true},
		{sampler: "perf", engine: profile.JavaScriptCore},
		{sampler: "v8-log", engine: profile.V8},
		{sampler: "cpuprofile", engine: profile.V8},
		{sampler: "gecko", engine: profile.SpiderMonkey},
		{sampler: "perf-script"},
	} {
		b := profile.NewBuilder(profile.Meta{Sampler: c.sampler, ValueTypes: []profile.ValueType{profile.WallTime}})
		b.Thread(profile.Thread{Name: "main", Engine: c.engine})
		var out strings.Builder
		if err := WriteDeopts(&out, b.Profile, 0, Style{}); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(out.String(), "No optimized code was thrown away") != c.watched {
			t.Errorf("%s of %s: %s", c.sampler, c.engine, out.String())
		}
	}
}
