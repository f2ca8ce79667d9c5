package gojarun

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/jsprof/jsprof/profile"
)

// bundle joins a script and its modules into one function with an inline source map.
func (j job) bundle(path string) (string, error) {
	options := bundleOptions(path)
	// As CommonJS the script keeps its own module and require, so it can tell that it is the main one.
	result, modifier := api.Build(options), ""
	if slices.ContainsFunc(result.Errors, func(m api.Message) bool { return strings.HasPrefix(m.Text, "Top-level await") }) {
		// Only a module can wait. Importing it drops its exports.
		modifier, options.Format, options.EntryPoints = "async ", api.FormatESModule, nil
		options.Stdin = &api.StdinOptions{Contents: "import " + jsString(path), ResolveDir: filepath.Dir(path)}
		result = api.Build(options)
	}
	if len(result.Errors) > 0 {
		return "", buildError(result.Errors[0], filepath.Dir(path))
	}
	sourceMap, text := result.OutputFiles[0].Contents, string(result.OutputFiles[1].Contents)
	strict, err := j.inspect(result.Metafile, text)
	return wrap(text, sourceMap, filepath.Base(path), modifier, strict), err
}

// wrap puts a bundle in a method, since that can have any name, on a line of its own
// that maps to the start of the script.
func wrap(text string, sourceMap []byte, script, modifier string, strict bool) string {
	if rest, ok := strings.CutPrefix(text, "#!"); ok {
		text = "//" + rest
	}
	prologue := ""
	if strict {
		prologue = `"use strict";`
	}
	index := fmt.Sprintf(`{"version":3,"sections":[
		{"offset":{"line":0,"column":0},"map":{"version":3,"sources":[%s],"names":[],"mappings":"GAAA"}},
		{"offset":{"line":1,"column":0},"map":%s}]}`, jsString(url.PathEscape(script)), sourceMap)
	return fmt.Sprintf("({ %s%[2]q() { %s\n%s} })[%[2]q]\n//# sourceMappingURL=data:application/json;base64,%[5]s",
		modifier, profile.NameModule, prologue, text, base64.StdEncoding.EncodeToString([]byte(index)))
}

func bundleOptions(path string) api.BuildOptions {
	options := api.BuildOptions{
		EntryPoints: []string{path}, AbsWorkingDir: filepath.Dir(path), Outfile: path + ".bundle.js", // never written
		Bundle: true, Metafile: true, Sourcemap: api.SourceMapExternal, LogLevel: api.LogLevelSilent,
		Format: api.FormatCommonJS, Platform: api.PlatformNode, Target: api.ES2022, Charset: api.CharsetUTF8,
		TreeShaking: api.TreeShakingFalse, IgnoreAnnotations: true, LegalComments: api.LegalCommentsNone,
		Supported: map[string]bool{"async-generator": false, "for-await": false, "dynamic-import": false, "import-meta": false},
		Define: map[string]string{
			"import.meta.url":  jsString((&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()),
			"import.meta.main": "true",
		},
	}
	if extension := filepath.Ext(path); !slices.Contains(extensions, extension) {
		options.Loader = map[string]api.Loader{extension: api.LoaderJS}
	}
	return options
}

func jsString(s string) string {
	quoted, _ := json.Marshal(s) // a string always can be
	return string(quoted)
}

func buildError(m api.Message, folder string) error {
	if m.Location == nil {
		return errors.New(m.Text)
	}
	return fmt.Errorf("%s:%d:%d: %s", filepath.Join(folder, m.Location.File), m.Location.Line, m.Location.Column+1, m.Text)
}

// inspect refuses a bundle that imports a module of Node.js, and reports whether it is
// made of ES modules, which are strict. A require fails only if it runs, since many
// packages have a fallback.
func (j job) inspect(metafile, output string) (strict bool, err error) {
	var meta struct {
		Inputs map[string]struct {
			Format  string
			Imports []struct {
				Path, Kind string
				External   bool
			}
		}
	}
	if err := json.Unmarshal([]byte(metafile), &meta); err != nil {
		return false, fmt.Errorf("reading esbuild's list of modules: %w", err)
	}
	formats := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(meta.Inputs)) {
		formats[meta.Inputs[name].Format] = true
		for _, module := range meta.Inputs[name].Imports {
			// An import of types alone is listed too, but is not in the output.
			if module.External && module.Kind == "import-statement" && strings.Contains(output, jsString(module.Path)) {
				return false, j.needsNode(module.Path)
			}
		}
	}
	return formats["esm"] && !formats["cjs"], nil
}
