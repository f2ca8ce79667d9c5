package testenv

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
)

// ServePage serves files on this machine, and a page that loads the scripts among them in order. A name that ends in .mjs is a module's.
// The channel gets a value each time that one of them calls up(). The server must be closed.
func ServePage(files map[string]string, scripts ...string) (*httptest.Server, <-chan struct{}) {
	// The request is synchronous, since the script may never return.
	page := `<!doctype html><meta charset="utf-8"><script>function up() { const r = new XMLHttpRequest(); r.open('GET', '/up', false); r.send(); }</script>`
	for _, name := range scripts {
		kind := map[bool]string{true: ` type="module"`}[path.Ext(name) == ".mjs"]
		page += `<script src="` + name + `"` + kind + `></script>`
	}
	up := make(chan struct{}, 16)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch text, found := files[path.Base(r.URL.Path)]; {
		case r.URL.Path == "/":
			_, _ = io.WriteString(w, page)
		case r.URL.Path == "/up":
			up <- struct{}{}
		case found:
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
			_, _ = io.WriteString(w, text)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})), up
}

// WorkerdPath is where the pinned workerd lies, below .tools.
const WorkerdPath = "npm/engines/node_modules/@cloudflare/workerd-linux-64/bin/workerd"

// WorkerdConfig has workerd serve the module worker.js on a free port of this machine.
const WorkerdConfig = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (modules = [(name = "worker.js", esModule = embed "worker.js")], compatibilityDate = "2025-06-01"))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`
