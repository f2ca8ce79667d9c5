package request

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRegularExpressionsOfRoutersBecomeTemplates(t *testing.T) {
	for source, want := range map[string]string{
		`^\/shops\/(?:([^\/]+?))\/?(?=\/|$)`:          "/shops/:shop", // Express 4.18
		`^\/shops(?:\/([^/]+?))\/?(?=\/|$)`:           "/shops/:shop", // 4.22
		`^(?:\/shops\/([^\/]+))(?:\/$)?(?=\/|$)`:      "/shops/:shop", // 5.1
		`^\/api\/v1\.2\/line\-items\/?(?=\/|$)`:       "/api/v1.2/line-items",
		`^\/v\d+\/files\/[a-f0-9]{8}\.json$`:          "/*/files/*",
		`^\/orders\/((?:a|b)[)]+)\/items\/(\d+)|\/x$`: "/orders/:shop/items/*",
	} {
		if got := patternOfRegexp(source, []string{"shop"}).String(); got != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

const program = "// see https://example.com/docs/intro, or a / b / c\n" +
	`if (url === '/health' || url.startsWith("/orders/") || /^\/orders\/(\d+)\/items$/.test(url)) get('/users/:name/avatar?size=1');` +
	"fetch(`/search/${term}`, '/pages/42')"

func TestAPlainServerHasThePathsThatItSpellsOut(t *testing.T) {
	var paths Paths
	paths.Learn(program)
	for url, want := range map[string]string{
		"/":                      "/",
		"/?token=1":              "/",
		"/health?probe=1":        "/health",
		"/orders":                "/orders",
		"/orders/7":              "/orders/*",
		"/orders/health":         "/orders/*",
		"/orders/7/items":        "/orders/*/items",
		"/orders/7/items/8/9":    "/orders/*/items/*",
		"/users/alice/avatar":    "/users/:name/avatar",
		"/users/alice":           "/*",
		"/search/cats":           "/search/*",
		"/pages/42":              "/pages/*",
		"/docs/intro":            "/*",
		"http://a.example/users": "/*",
	} {
		if got := paths.Template(url); got != want {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}

func checkTemplate(t rapid.TB, script, url string) {
	var paths Paths
	paths.Learn(script)
	for _, segment := range segmentsOf(paths.Template(url)) {
		// A regular expression spells a word with some signs in between.
		rest := script
		for _, c := range strings.Trim(segment, anyValue) {
			var found bool
			if _, rest, found = strings.Cut(rest, string(c)); !found {
				t.Fatalf("%q of %q is not in %q", segment, url, script)
			}
		}
	}
}

func TestATemplateHoldsOnlyTextOfTheProgram(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		script := rapid.StringMatching(`(['"]/|/\^\\/|[ab:*/'"()?|\[\]\\]|\\/)*`).Draw(t, "script")
		checkTemplate(t, " "+script, rapid.StringMatching(`(/[abAB1é]{0,2}){0,4}(\?x)?`).Draw(t, "url"))
	})
}

func FuzzPaths(f *testing.F) {
	f.Add(program, "/orders/7/items")
	f.Fuzz(func(t *testing.T, script, url string) { checkTemplate(t, script, url) })
}

func TestSpanNamesLoseTheirURLs(t *testing.T) {
	for name, want := range map[string]string{
		"GET /orders/7?token=1":            "GET *",
		"fetch GET https://a.example/b":    "fetch GET *",
		"render route (app) /orders/[id]":  "render route (app) /orders/[id]",
		"tools/call search":                "tools/call search",
		strings.Repeat("x", 127) + "élan ": strings.Repeat("x", 127),
	} {
		if got := spanName(name, "GET /orders/[id]"); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}
