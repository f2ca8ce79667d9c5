package graph

import "testing"

func TestScriptNameHasNoData(t *testing.T) {
	for url, want := range map[string]string{
		"/app/a?b.js":                          "/app/a?b.js",
		`C:\app\a.js`:                          `C:\app\a.js`,
		"node:fs":                              "node:fs",
		"file:///app/a.mjs?token=1":            "/app/a.mjs",
		"https://me:pw@host/@scope/a.js#token": "https://host/@scope/a.js",
		"data:text/javascript,token":           "data:",
	} {
		if got := ScriptName(url); got != want {
			t.Errorf("%q gives %q, want %q", url, got, want)
		}
	}
}
