package sourcemap_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// recorded returns the frame of generatedText as a recording keeps it.
func (a app) recorded(source profile.Source) (*profile.Profile, string) {
	rec, store := newRecording()
	frame := addFrame(rec.Builder(), rec.AddSource(source, sourcemap.LocalFiles))
	a.check(rec.Flush())
	return store.last, describe(store.last, frame)
}

func TestATextThatIsNotItsFileIsAlignedOrMarked(t *testing.T) {
	for _, c := range []struct{ file, written, want string }{
		{"a.js", generatedText, generatedFrame},
		{"a.js", "\ufeff" + generatedText, generatedFrame},
		{"a.js", "// why\nfunction t() {\n  n();\n}", "t a.js:2:11 at 3:3"},
		{"a.ts", "type T = 1;\r\nfunction t(): T {\r\n  n();\r\n}", "t a.ts:2:11 at 3:3"},
		{"a.js", "const other = 100 + 2;", "t a.js (generated):1:11 at 1:14"},
		// Either could be the one that ran.
		{"a.ts", "{ function t(){n()} }\n{ function t(){n()} }", "t a.ts (generated):1:11 at 1:14"},
		{"a.ts", "", "t a.ts (generated):1:11 at 1:14"},
		{"a.js", "", generatedFrame},
	} {
		a := emptyApp(t)
		if c.written != "" {
			a.write(c.file, c.written)
		}
		_, frame := a.recorded(profile.Source{URL: a.path(c.file), Text: generatedText})
		a.want(frame, c.want)
	}
}

func TestAPlainScriptIsOpenedOnceAtMost(t *testing.T) {
	a := emptyApp(t)
	rec, _ := newRecording()
	opened := map[string]int{}
	for _, name := range []string{"a.js", "node_modules/lib/a.js"} {
		addFrame(rec.Builder(), rec.AddSource(profile.Source{URL: a.write(name, generatedText), Text: generatedText}, func(path string) (fs.File, error) {
			opened[path]++
			return os.Open(path)
		}))
	}
	a.check(rec.Flush())
	for path, count := range opened {
		if count > 1 || !strings.HasSuffix(path, "a.js") && !strings.HasSuffix(path, "package.json") {
			t.Errorf("%s was opened %d times", path, count)
		}
	}
}

func TestAMapIsOfTheCodeInsideAWrapper(t *testing.T) {
	a := emptyApp(t)
	const wrapper = "async (exports) => {{"
	text := wrapper + generatedText + "\n//# sourceMappingURL=" + inline(mapOf("a.ts", withContent)) + "\n}}"
	rec, store := newRecording()
	b := rec.Builder()
	id := rec.AddSource(profile.Source{URL: a.path("a.ts"), Text: text, ColumnOffset: -int32(len(wrapper))}, sourcemap.LocalFiles)
	frame := b.Frame(profile.Frame{Function: b.Function(profile.Function{Name: "t", Kind: profile.KindJS, Source: id, Line: 1, Column: 11}), Line: 1, Column: 14})
	a.check(rec.Flush())
	a.want(describe(store.last, frame), mappedFrame)
}

func TestEveryOutputShowsTheMark(t *testing.T) {
	a := emptyApp(t)
	rec, store := newRecording()
	b := rec.Builder()
	frame := addFrame(b, rec.AddSource(profile.Source{URL: a.write("a.ts", "const t = 1;"), Text: generatedText}, sourcemap.LocalFiles))
	b.AddSample(profile.Sample{Stack: b.Stack(0, frame)}, 1e6)
	store.onSave = func(p *profile.Profile) {
		var file bytes.Buffer
		a.check(format.Write(&file, p, "jsprof", format.Options{WithSources: true}))
		a.write("out.jsprof", file.String())
	}
	a.check(rec.Flush())
	for _, args := range []string{"report", "report --by line", "report --by file", "report --json", "report --markdown", "convert --format speedscope -o -"} {
		if text := testenv.JSProf(t, append(strings.Fields(args), a.path("out.jsprof"))...).Stdout; !strings.Contains(strings.ReplaceAll(text, `\`, ""), "a.ts (generated)") {
			t.Errorf("%s:\n%s", args, text)
		}
	}
}

func TestAMapInAZipBehindAVirtualPath(t *testing.T) {
	a := emptyApp(t)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range map[string]string{"a.js": generatedText + "\n//# sourceMappingURL=a.js.map", "a.js.map": mapOf("a.ts", withContent)} {
		member, err := w.Create("node_modules/lib/" + name)
		a.check(err)
		_, err = member.Write([]byte(text))
		a.check(err)
	}
	a.check(w.Close())
	a.write("cache/lib.zip", archive.String())
	a.write("cache/broken.zip", archive.String()[:100])
	for path, want := range map[string]string{
		"cache/lib.zip": mappedFrame, "app/.yarn/__virtual__/lib-virtual-1f/2/cache/lib.zip": mappedFrame, "cache/broken.zip": generatedFrame,
	} {
		_, frame := imported(profile.Source{URL: a.path(path + "/node_modules/lib/a.js")}, nil)
		a.want(frame, want)
	}
}

// A bundler may rewrite a library and keep the columns of the library's own map.
func TestABadSectionDoesNotMakeAnIndexMapStale(t *testing.T) {
	const everyThirdColumn = `{"version":3,"sources":["lib.js"],"mappings":"AAAA,GAAG,GAAG,GAAG,GAAG,GAAG"}`
	good := mapOf("a.ts", withContent)
	for _, c := range []struct {
		lines, maps []string
		want        string
	}{
		{[]string{generatedText, generatedText, "rewrittenByTheBundler()"}, []string{good, good, everyThirdColumn}, mappedFrame},
		{[]string{generatedText, "var __TURBOPACK__imported__module", "var __TURBOPACK__imported__module"}, []string{good, everyThirdColumn, everyThirdColumn}, mappedFrame},
		{[]string{"function tickTock(){n()}", generatedText, generatedText}, []string{good, good, good}, generatedFrame},
		{[]string{generatedText, "shiftedByAnEarlierEdit()", "shiftedByAnEarlierEdit()"}, []string{good, good, good}, generatedFrame + " stale"},
	} {
		var sections []string
		for line, m := range c.maps {
			sections = append(sections, fmt.Sprintf(`{"offset":{"line":%d,"column":0},"map":%s}`, line, m))
		}
		index := inline(`{"version":3,"sections":[` + strings.Join(sections, ",") + `]}`)
		a := emptyApp(t)
		p, frame := a.recorded(profile.Source{URL: "/absent/a.js", Text: strings.Join(c.lines, "\n"), MapURL: index})
		if strings.Contains(fmt.Sprint(p.Notes), "stale") {
			frame += " stale"
		}
		a.want(frame, c.want)
	}
}

func TestAProfileWithNoTextIsCheckedAgainstTheFile(t *testing.T) {
	const written = "class Cart {\n  items = load();\n}\n\nfunction load() {\n  return [];\n}\nlist.map((x) => x);\n"
	for _, c := range []struct {
		name         string
		line, column int32
		loader       string
		isOlder      bool
		want         string
	}{
		{name: "load", line: 5, column: 14, want: "load a.js:5:14 at 6:0"},
		{name: "Cart", line: 2, column: 3, want: "Cart a.js:2:3 at 3:0"},
		{name: "load", line: 7, column: 14, want: "load a.js:5:14 at 0:0"},
		{name: "load", line: 5, column: 14, loader: "jest-runtime", want: "load a.js:5:14 at 0:0"},
		{name: profile.NameAnonymous, line: 9, column: 10, want: "(anonymous) a.js (generated):9:10 at 10:0"},
		// The file was edited afterwards.
		{name: "load", line: 7, column: 14, isOlder: true, want: "load a.js:7:14 at 8:0"},
	} {
		a := emptyApp(t)
		b := newBuilder()
		b.Meta.Sampler = "cpuprofile"
		b.Source(profile.Source{URL: "node:internal/modules/cjs/loader"})
		b.Source(profile.Source{URL: "/node_modules/" + c.loader + "/index.js"})
		function := profile.Function{Name: c.name, Kind: profile.KindJS, Source: b.Source(profile.Source{URL: a.write("a.js", written)}), Line: c.line, Column: c.column}
		frame := b.Frame(profile.Frame{Function: b.Function(function), Line: c.line + 1})
		if !c.isOlder {
			a.check(os.Chtimes(a.path("a.js"), time.Time{}, time.Unix(1, 0)))
		}
		sourcemap.Reconcile(b.Profile, nil, time.Unix(2, 0))
		a.want(describe(b.Profile, frame), c.want)
		if strings.Contains(fmt.Sprint(b.Sources), "items") {
			t.Errorf("the profile now holds the file: %v", b.Sources)
		}
	}
}
