package share_test

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

const secret = "zq7Kx9vw"

func newProfile() *profile.Builder {
	return profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
}

func isHidden(name string) bool { return strings.Contains(name, "(hidden ") }

func TestURLsLoseQueriesFragmentsAndCredentials(t *testing.T) {
	for url, want := range map[string]string{
		"https://host/a.js?key=S#S":                   "https://host/a.js",
		"https://user:S@host:8080/@scope/a.js;jsid=S": "https://host:8080/@scope/a.js",
		"https://user:S#S?S@host/a.js":                "https://host/a.js",
		"https://host?mail=a@S":                       "https://host",
		"https://host/a.js?S line 3 > eval":           "https://host/a.js line 3 > eval",
		"/nowhere/C#/a.mjs#S/S":                       "/nowhere/C#/a.mjs",
		`\\?\Q:\app\a.js?S`:                           `\\?\Q:\app\a.js`,
		"webpack://app/./a.js?S":                      "webpack://app/./a.js",
		"node:fs":                                     "node:fs",
	} {
		b := newProfile()
		b.Source(profile.Source{URL: url})
		if got := share.Profile(b.Profile).Sources[1].URL; got != want {
			t.Errorf("%s became %s, want %s", url, got, want)
		}
	}
}

func TestANameIsShownIfAFileSpellsItOut(t *testing.T) {
	b := newProfile()
	file := b.Source(profile.Source{URL: "/nowhere/a.js", Origin: profile.OriginStatic, Text: `
		class Größe { #run() {} get size() {} [Symbol.iterator]() {} }
		const routes = { 'GET /users': () => a / b + /[/]\/x+/g.test(s) }, built = new RegExp('\\d+/'), token = 'hard-coded';
		eval("x\nlater();\n//# sourceURL=webpack://app/./b.js\n");`})
	made := b.Source(profile.Source{URL: "webpack://app/./b.js", Origin: profile.OriginRunTime, Text: "function other() { /made/ }"})
	shown := map[string]bool{
		"Größe": true, "Größe.#run": true, "get size": true, "[Symbol.iterator]": true, "GET /users": true, "routes.<computed>": true,
		"later": true, "(anonymous)": true, `RegExp: [/]\/x+`: true, `RegExp: \d+\/`: true,
		"other": false, "size size": false, "Größe(size)": false, "size2": false, "RegExp: made": false, "RegExp: hard-coded": false, "RegExp: size": false,
	}
	for name := range shown {
		for _, source := range []profile.SourceID{file, made} {
			b.Function(profile.Function{Name: name, Kind: profile.KindJS, Source: source})
		}
	}
	p := share.Profile(b.Profile)
	for i, f := range b.Functions[1:] {
		if got := p.Functions[i+1].Name; (got == f.Name) != shown[f.Name] || isHidden(got) == shown[f.Name] {
			t.Errorf("%q became %q", f.Name, got)
		}
	}
	if p.Sources[made].URL != b.Sources[made].URL || !slices.Equal(p.Notes, []string{share.Note}) {
		t.Errorf("URL %q, notes %q", p.Sources[made].URL, p.Notes)
	}
	if quotable := share.Quotable(b.Profile); quotable.Sources[file].Text == "" || quotable.Sources[made].Text != "" || p.Sources[file].Text != "" {
		t.Error("only a report may quote, and only from files")
	}
}

func TestAFileWithNoTextsKeepsItsNamesAndLosesTheRest(t *testing.T) {
	b := newProfile()
	b.Meta.Program = "chrome https://host/?" + secret
	b.Function(profile.Function{Name: "render", Kind: profile.KindJS, Source: b.Source(profile.Source{URL: "https://host/a.js", MapURL: secret})})
	for _, url := range []string{"data:text/javascript," + secret, "blob:https://host/" + secret, "evalmachine.<anonymous>", "https://host/a.js line 1 > Function"} {
		b.Function(profile.Function{Name: secret, Kind: profile.KindJS, Source: b.Source(profile.Source{URL: url})})
	}
	for _, name := range []string{"RegExp: " + secret, "/" + secret + "/g", "f data:text/javascript,a b " + secret, "Load (https://host/?" + secret + ")", "f /a.js?" + secret + ":1:1"} {
		b.Function(profile.Function{Name: name})
	}
	b.Thread(profile.Thread{Name: secret, Process: "node"})
	b.Thread(profile.Thread{Name: "Java thread", Process: "https://" + secret + "@host/"})
	b.AttrSet(profile.Attr{Key: profile.AttrTitle, Value: secret}, profile.Attr{Key: "route", Value: "https://host/?" + secret})
	b.AddMarker(profile.Marker{Name: "Load 1: https://host/?" + secret, Detail: secret})
	b.AddMarker(profile.Marker{Kind: profile.MarkerUser, Name: secret})
	b.AddMarker(profile.Marker{Kind: profile.MarkerProfile, Name: secret})
	b.Note("Its source map https://host/a.map?" + secret + " is missing.")
	before, _ := json.Marshal(b.Profile)

	p := share.Profile(b.Profile)
	if text, _ := json.Marshal(p); strings.Contains(string(text), secret) || p.Functions[1].Name != "render" || p.Threads[2].Name != "Java thread" {
		t.Errorf("shared as %s", text)
	}
	if after, _ := json.Marshal(b.Profile); string(after) != string(before) {
		t.Error("the profile itself was changed")
	}
	if diff := cmp.Diff(p, share.Profile(p)); diff != "" {
		t.Errorf("sharing it again changes it:\n%s", diff)
	}
}

func TestAHiddenPatternHasAStableName(t *testing.T) {
	b := newProfile()
	b.Function(profile.Function{Name: "RegExp: one", Kind: profile.KindRegExp})
	b.Function(profile.Function{Name: "RegExp: two", Kind: profile.KindRegExp})
	p := share.Profile(b.Profile)
	if got, want := []string{p.Functions[1].Name, p.Functions[2].Name}, []string{"RegExp: (hidden a3c8)", "RegExp: (hidden 360d)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// module returns a Wasm module whose name section names one function.
func module(name string) string {
	vector := func(content string) string { return string([]byte{byte(len(content))}) + content }
	return "\x00asm\x01\x00\x00\x00\x00" + vector(vector("name")+"\x01"+vector("\x01\x00"+vector(name)))
}

func TestWasmNamesAreLookedUpInTheProgramsModules(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "any.wasm"), module("core::beside"))
	if err := os.Mkdir(filepath.Join(dir, "lib"), 0o700); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, filepath.Join(dir, "lib", "a.wasm"), module("core::named"))
	text := "load('lib/a.wasm', '" + base64.StdEncoding.EncodeToString([]byte(module("core::embedded"))) + "')"
	b := newProfile()
	b.Source(profile.Source{URL: testenv.WriteFile(t, filepath.Join(dir, "a.js"), text)})
	for _, name := range []string{"core::beside", "$core::named", "core::embedded", "wasm-function[7]", secret} {
		b.Function(profile.Function{Name: name, Kind: profile.KindWasm})
	}
	for i, f := range share.Profile(b.Profile).Functions {
		if name := b.Functions[i].Name; isHidden(f.Name) != (name == secret) {
			t.Errorf("%q became %q", name, f.Name)
		}
	}
}

func TestAnImportIsCheckedAgainstItsFilesIfTheyAreHere(t *testing.T) {
	dir := t.TempDir()
	file := testenv.WriteFile(t, filepath.Join(dir, "a.ts"), "function real() { /a+/ }")
	b := newProfile()
	for _, url := range []string{file, file + profile.GeneratedMark, filepath.Join(dir, secret+".js")} {
		for _, name := range []string{"real", secret} {
			b.Function(profile.Function{Name: name, Kind: profile.KindJS, Source: b.Source(profile.Source{URL: url})})
		}
	}
	pattern := b.Function(profile.Function{Name: "RegExp: a+", Kind: profile.KindRegExp})
	p := share.Profile(b.Profile)
	text, _ := json.Marshal(p)
	if strings.Contains(string(text), secret) || strings.Count(string(text), `"real"`) != 3 || isHidden(p.Functions[pattern].Name) || p.Sources[2].URL != b.Sources[2].URL {
		t.Errorf("shared as %s", text)
	}
}

func FuzzProfile(f *testing.F) {
	f.Add("/a[/]b/ 'c' 0,97,115,109,1,0,0,0,7,3,1,1,97 AGFzbQEAAAA sourceURL=", "https://a@b/c?d", "RegExp: a")
	f.Add(`RegExp("\`, "wasm://wasm/-", "/.wasm-function[/")
	f.Fuzz(func(t *testing.T, text, url, name string) {
		b := newProfile()
		b.Function(profile.Function{Name: name, Kind: profile.KindJS, Source: b.Source(profile.Source{URL: url, Text: text})})
		b.Note(name + url)
		if p := new(share.Rule).Apply(b.Profile); p.Validate() != nil || p.Sources[len(p.Sources)-1].Text != "" {
			t.Errorf("shared as %+v", p)
		}
	})
}
