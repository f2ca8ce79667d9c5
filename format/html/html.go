// Package html writes the viewer and a profile as one page that needs no server.
package html

import (
	"io"

	"github.com/jsprof/jsprof/internal/view/web"
	"github.com/jsprof/jsprof/profile"
)

// Write writes the page. It holds whatever source text p has.
func Write(w io.Writer, p *profile.Profile) error { return web.Export(w, p) }
