package sourcemap

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
)

type specAction struct {
	ActionType                     string
	GeneratedLine, GeneratedColumn int32
	OriginalLine                   *int32
	OriginalColumn                 int32
	OriginalSource, MappedName     string
	IntermediateMaps, Present      []string
}

func parseFile(t *testing.T, path string) (*Map, error) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	return Parse(file)
}

// TestConformance runs TC39's tests of the standard and of its proposal for range mappings.
func TestConformance(t *testing.T) {
	root := testenv.Corpus(t, "source-map-tests")
	for list, folder := range map[string]string{
		"source-map-spec-tests.json":         "resources",
		"range-mappings-proposal-tests.json": "resources/proposals/range-mappings",
	} {
		var suite struct {
			Tests []struct {
				Name, SourceMapFile string
				SourceMapIsValid    bool
				TestActions         []specAction
			}
		}
		data, err := fs.ReadFile(os.DirFS(root), list)
		if err = cmp.Or(err, json.Unmarshal(data, &suite)); err != nil || len(suite.Tests) == 0 {
			t.Fatal(list, err)
		}
		for _, test := range suite.Tests {
			t.Run(test.Name, func(t *testing.T) {
				m, err := parseFile(t, filepath.Join(root, folder, test.SourceMapFile))
				if (err == nil) != test.SourceMapIsValid {
					t.Fatalf("valid is %v, but the error is %v", test.SourceMapIsValid, err)
				}
				for _, action := range test.TestActions {
					action.check(t, m, filepath.Join(root, folder))
				}
			})
		}
	}
}

func (a specAction) check(t *testing.T, m *Map, folder string) {
	if a.ActionType == "checkIgnoreList" {
		for _, file := range m.Files {
			if file.Ignored != slices.Contains(a.Present, file.URL) {
				t.Errorf("%s: ignored is %v", file.URL, file.Ignored)
			}
		}
		return
	}
	got, ok := m.Find(Position{Line: a.GeneratedLine, Column: a.GeneratedColumn})
	for _, name := range a.IntermediateMaps {
		next, err := parseFile(t, filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		got, ok = next.Find(got.Original)
	}
	if ok != (a.OriginalLine != nil) {
		t.Fatalf("%+v: found is %v", a, ok)
	}
	if ok && (got.Original != Position{Line: *a.OriginalLine, Column: a.OriginalColumn} || got.File.URL != a.OriginalSource || got.Name != a.MappedName) {
		t.Errorf("%+v: got %+v in %s", a, got, got.File.URL)
	}
}
