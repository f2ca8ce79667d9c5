package sourcemap_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/profile"
)

const (
	generatedText = "function t(){n()}"
	originalText  = "\nfunction tick() {\n  next();\n}"
)

// mapOf maps generatedText to originalText in a file, and adds more fields.
func mapOf(file, fields string) string {
	return fmt.Sprintf(`{"version":3,"sources":[%q],"names":["tick"],"mappings":"AACA,SAASA,IACP"%s}`, file, fields)
}

var withContent = fmt.Sprintf(`,"sourcesContent":[%q]`, originalText)

func inline(sourceMap string) string {
	return "data:application/json;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(sourceMap))
}

func (a app) write(name, text string) string {
	a.check(os.MkdirAll(filepath.Dir(a.path(name)), 0o700))
	a.check(os.WriteFile(a.path(name), []byte(text), 0o600))
	return a.path(name)
}

func emptyApp(t *testing.T) app { return app{T: t, dir: t.TempDir()} }

func newBuilder() *profile.Builder {
	return profile.NewBuilder(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}})
}

// addFrame adds the frame that generatedText runs, in a script that may start further down a page.
func addFrame(b *profile.Builder, id profile.SourceID) profile.FrameID {
	line, column := 1+b.Sources[id].LineOffset, b.Sources[id].ColumnOffset
	f := b.Function(profile.Function{Name: "t", Kind: profile.KindJS, Source: id, Line: line, Column: column + 11})
	return b.Frame(profile.Frame{Function: f, Line: line, Column: column + 14})
}

func describe(p *profile.Profile, id profile.FrameID) string {
	frame := p.Frames[id]
	f := &p.Functions[frame.Function]
	return fmt.Sprintf("%s %s:%d:%d at %d:%d", f.Name, filepath.Base(p.File(f)), f.Line, f.Column, frame.Line, frame.Column)
}

func (a app) want(got, want string) {
	a.Helper()
	if got != want {
		a.Errorf("got %q, want %q", got, want)
	}
}

const mappedFrame, generatedFrame = "tick a.ts:2:14 at 3:3", "t a.js:1:11 at 1:14"

func imported(source profile.Source, folders *sourcemap.Folders) (*profile.Profile, string) {
	b := newBuilder()
	frame := addFrame(b, b.Source(source))
	sourcemap.Apply(b.Profile, folders)
	return b.Profile, describe(b.Profile, frame)
}

func TestIndexMapInAPageWithAnIgnoredFile(t *testing.T) {
	a := emptyApp(t)
	index := `{"version":3,"sections":[{"offset":{"line":0,"column":0},"map":` + mapOf("a.ts", withContent+`,"sourceRoot":"../vendor","ignoreList":[0]`) + `}]}`
	p, frame := imported(profile.Source{URL: "https://example.invalid/js/page.html", LineOffset: 9, ColumnOffset: 8, MapURL: inline(index)}, nil)
	a.want(frame, mappedFrame)
	original := &p.Sources[len(p.Sources)-1]
	a.want(original.URL, "https://example.invalid/vendor/a.ts")
	a.want(original.Text, originalText)
	a.want(analysis.PackageOf(original), analysis.NameIgnored)
}

func TestAProfileWithoutColumnsIsMappedOnlyWhereALineIsEnough(t *testing.T) {
	a := emptyApp(t)
	for mappings, want := range map[string]string{"AAIA,SAAS": "t a.ts:5:0 at 5:0", "AAIA,SACS": "t a.js:1:0 at 1:0"} {
		b := newBuilder()
		source := b.Source(profile.Source{URL: "a.js", MapURL: inline(`{"version":3,"sources":["a.ts"],"mappings":"` + mappings + `"}`)})
		frame := b.Frame(profile.Frame{Function: b.Function(profile.Function{Name: "t", Kind: profile.KindJS, Source: source, Line: 1}), Line: 1})
		sourcemap.Apply(b.Profile, nil)
		a.want(describe(b.Profile, frame), want)
	}
}

func TestAProfileCannotCopyLocalFiles(t *testing.T) {
	a := emptyApp(t)
	for _, name := range []string{"secret.txt", "secret.ts"} {
		secret := a.write(name, originalText+"\n// the password")
		for _, mapURL := range []string{inline(mapOf(secret, "")), a.write("a.js.map", mapOf(secret, "")), secret} {
			p, _ := imported(profile.Source{URL: a.write("a.js", generatedText), MapURL: mapURL}, nil)
			if held := fmt.Sprint(p.Sources, p.Notes); strings.Contains(held, "password") || strings.Contains(held, "function") {
				t.Errorf("the profile now holds %s", held)
			}
		}
	}
}

func TestAProfileCannotBlockOrDownload(t *testing.T) {
	a := emptyApp(t)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	fifo := a.path("pipe.js")
	a.check(syscall.Mkfifo(fifo, 0o600))
	for cause, source := range map[string]profile.Source{
		"not a regular file": {URL: fifo, MapURL: "pipe.js"},
		"not a local file":   {URL: server.URL + "/a.js", MapURL: "a.js.map"},
		"download it":        {URL: a.path("a.js"), MapURL: server.URL + "/a.js.map"},
		"is broken":          {URL: a.path("a.js"), MapURL: "data:application/json;base64,@"},
	} {
		if p, _ := imported(source, nil); len(p.Notes) != 1 || !strings.Contains(p.Notes[0], cause) {
			t.Errorf("%s: notes %q", cause, p.Notes)
		}
	}
	_, frame := imported(profile.Source{URL: "/a.js", MapURL: inline(mapOf(fifo, ""))}, nil)
	a.want(frame, "tick pipe.js:2:10 at 3:3")
}

func TestSuppliedMapsAreMatchedByPath(t *testing.T) {
	a := emptyApp(t)
	a.write("admin/a.js.map", mapOf("wrong.ts", withContent))
	a.write("shop/a.js.map", mapOf("a.ts", withContent))
	folders, err := sourcemap.OpenFolders(a.dir)
	a.check(err)
	for url, want := range map[string]string{
		"https://example.invalid/shop/a.js?v=2": mappedFrame,
		"file:///srv/shop/a.js":                 mappedFrame,
		"/srv/node_modules/other/shop/a.js":     generatedFrame,
	} {
		_, frame := imported(profile.Source{URL: url}, folders)
		a.want(frame, want)
	}
	for _, folder := range []string{t.TempDir(), a.path("absent"), a.path("shop/a.js.map")} {
		if _, err := sourcemap.OpenFolders(folder); err == nil || !strings.Contains(err.Error(), folder) {
			t.Errorf("%s: error %v", folder, err)
		}
	}
}

// segments is a store that keeps each profile, and asks for a new one when told to.
type segments struct {
	last    *profile.Profile
	restart bool
	// onSave, if set, sees a profile before its samples are cleared.
	onSave func(*profile.Profile)
}

func (s *segments) Save(p *profile.Profile) (bool, error) {
	if s.last = p; s.onSave != nil {
		s.onSave(p)
	}
	return s.restart, nil
}

func newRecording() (*sink.Recording, *segments) {
	store := &segments{}
	return sink.New(newBuilder().Meta, store), store
}

func TestARecordingOutlivesItsMaps(t *testing.T) {
	a := emptyApp(t)
	rec, store := newRecording()
	source := profile.Source{URL: a.path("a.js"), Text: generatedText + "\n//# sourceMappingURL=a.js.map"}
	mapPath := a.write("a.js.map", mapOf("a.ts", withContent))
	id := rec.AddSource(source, sourcemap.LocalFiles)
	a.check(rec.Flush())
	a.check(os.Remove(mapPath))
	for _, store.restart = range []bool{false, true, false} {
		if rec.Builder().Profile != store.last {
			id = rec.AddSource(source, sourcemap.LocalFiles)
		}
		frame := addFrame(rec.Builder(), id)
		a.check(rec.Flush())
		a.want(describe(store.last, frame), mappedFrame)
		a.want(fmt.Sprint(len(store.last.Frames), len(store.last.Sources), store.last.Notes), "2 3 []")
	}
}

func TestNotesAreFewAndOnlyAboutTheUsersOwnMaps(t *testing.T) {
	a := emptyApp(t)
	rec, store := newRecording()
	rec.AddSource(profile.Source{URL: a.path("node_modules/x/a.js"), MapURL: "a.js.map"}, sourcemap.LocalFiles)
	rec.AddSource(profile.Source{URL: a.path("doc.js"), MapURL: "x.map", Text: "//# sourceMappingURL=x.map\na\nb\nc\nd\n"}, sourcemap.LocalFiles)
	a.check(rec.Flush())
	a.want(fmt.Sprint(store.last.Notes), "[]")
	for i := range 50 {
		rec.AddSource(profile.Source{URL: a.path(fmt.Sprint(i, ".js")), MapURL: "absent.map"}, sourcemap.LocalFiles)
		a.check(rec.Flush())
	}
	a.want(fmt.Sprint(len(store.last.Notes)), "4")
}

func TestADebugIDDecidesWhetherAMapIsStale(t *testing.T) {
	for id, want := range map[string]string{"1": mappedFrame, "2": generatedFrame} {
		_, frame := imported(profile.Source{URL: "/a.js", Text: generatedText + "\n//# debugId=" + id, MapURL: inline(mapOf("a.ts", withContent+`,"debugId":"1"`))}, nil)
		emptyApp(t).want(frame, want)
	}
}

func TestWorkspacesAndContainers(t *testing.T) {
	a := emptyApp(t)
	a.write("one/app/package.json", `{"name":"monorepo"}`)
	a.write("one/app/packages/ui/package.json", "\ufeff"+`{"name":"@shop/ui"}`)
	a.write("one/app/packages/ui/esm/package.json", `{"type":"module"}`)
	a.write("one/app/tools/package.json", `{"name":`)
	a.write("two/app/package.json", `{"name":"another service"}`)
	rec, store := newRecording()
	var want []string
	for _, c := range [][3]string{
		{"one", "/app/packages/ui/esm/deep/a.js", "@shop/ui"}, {"one", "file:///app/packages/ui/b.js", "@shop/ui"},
		{"one", "/app/tools/a.js", "monorepo"}, {"two", "/app/tools/b.js", "another service"}, {"one", "/app/a.js", "monorepo"},
		{"one", "/app/node_modules/lib/a.js", "lib"}, {"one", "/elsewhere/a.js", analysis.NameApp},
	} {
		rec.AddSource(profile.Source{URL: c[1]}, func(path string) (fs.File, error) { return os.Open(a.path(c[0] + path)) })
		want = append(want, c[2])
	}
	a.check(rec.Flush())
	var got []string
	for _, source := range store.last.Sources[1:] {
		got = append(got, analysis.PackageOf(&source))
	}
	if !slices.Equal(got, want) {
		t.Errorf("packages %q, want %q", got, want)
	}
}
