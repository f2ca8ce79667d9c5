package heaptest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/jsprof/jsprof/internal/testenv"
)

func TestSourceMapsApply(t *testing.T) {
	t.Setenv("OBEY", testenv.Root("testdata", "heap", "obey.cjs"))
	for major, options := range map[string]api.BuildOptions{
		"20": {Format: api.FormatCommonJS, Sourcemap: api.SourceMapInline},
		"22": {Format: api.FormatIIFE, Sourcemap: api.SourceMapLinked, MinifyIdentifiers: true, MinifyWhitespace: true},
		"26": {Format: api.FormatCommonJS, Sourcemap: api.SourceMapLinked, MinifyIdentifiers: true, MinifyWhitespace: true, MinifySyntax: true},
	} {
		t.Run(major, func(t *testing.T) {
			node, folder := testenv.Node(t, major), t.TempDir()
			options.EntryPoints, options.Outfile = []string{testenv.Root("testdata", "heap", "typed.ts")}, filepath.Join(folder, "bundle.js")
			options.Bundle, options.Write, options.Platform = true, true, api.PlatformNode
			if result := api.Build(options); len(result.Errors) > 0 {
				t.Fatal(result.Errors[0].Text)
			}
			capture := filepath.Join(folder, "capture")
			live := heap(t, "--pid", start(t, node, options.Outfile, "build").PID(), "-o", capture)
			for _, r := range []*Report{live, heap(t, capture)} {
				for _, want := range []class{
					{name: "Invoice", count: 500, path: "typed.ts: invoices → Map → Invoice"},
					{name: "Marker", count: 300, path: "(active timers) → Timeout._onTimeout → flush (typed.ts:12) → history → Array → Marker"},
					{name: "{reminds}", count: 200, path: "(active timers) → Timeout._onTimeout → (anonymous) (typed.ts:17) → reminder → {reminds}"},
				} {
					// V8 keeps one more object of a literal, to copy.
					if got := r.Class(want.name); got.Count < want.count || got.Count > want.count+1 || strings.Join(got.Path, " → ") != want.path {
						t.Errorf("%d of %s by %q, want %d by %q", got.Count, want.name, got.Path, want.count, want.path)
					}
				}
			}
		})
	}
}
