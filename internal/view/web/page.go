// Package web is the viewer: a page that draws, and the answers that it draws.
// page/answers.d.ts describes the answers.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"path"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed page/*.js page/style.css
var pageFiles embed.FS

// Page is the viewer's script and style, ready to be put in a document.
type Page struct {
	script, style string
}

// BuildPage bundles the modules of a profile's page.
var BuildPage = sync.OnceValues(func() (*Page, error) { return bundle("main.js") })

func bundle(entry string) (*Page, error) {
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{entry},
		Bundle:      true,
		Format:      api.FormatESModule,
		Charset:     api.CharsetUTF8,
		LogLevel:    api.LogLevelSilent,
		Plugins:     []api.Plugin{{Name: "embedded", Setup: loadEmbedded}},
	})
	if len(result.Errors) > 0 {
		return nil, fmt.Errorf("bundling the viewer: %s", result.Errors[0].Text)
	}
	style, err := pageFiles.ReadFile("page/style.css")
	return &Page{script: string(result.OutputFiles[0].Contents), style: string(style)}, err
}

func loadEmbedded(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: ".*"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Base(args.Path), Namespace: "page"}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: ".*"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		text, err := pageFiles.ReadFile("page/" + args.Path)
		return api.OnLoadResult{Contents: new(string(text))}, err
	})
}

const icon = `data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E` +
	`%3Cpath fill='%23f2b824' d='M0 1h16v4H0z'/%3E%3Cpath fill='%23f58a1f' d='M0 6h12v4H0z'/%3E%3Cpath fill='%23e8502a' d='M0 11h6v4H0z'/%3E%3C/svg%3E`

// HTML returns the document. Its policy lets it run its own script only, and
// reach its own server only; or none, if it is given packed answers.
func (p *Page) HTML(answers []byte) []byte {
	connect := "'self'"
	if answers != nil {
		connect = "'none'"
	}
	return fmt.Appendf(nil, `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src %s; style-src %s; img-src data:; connect-src %s; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>jsprof</title>
<link rel="icon" href="%s">
<style>%s</style>
<body aria-busy="true">
<p id="failure" role="alert" hidden></p>
<noscript>This profile needs JavaScript to be shown.</noscript>
<script type="text/plain" id="answers">%s</script>
<script type="module">%s</script>
`, hashSource(p.script), hashSource(p.style), connect, icon, p.style, base64.StdEncoding.EncodeToString(answers), p.script)
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
