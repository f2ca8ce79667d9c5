// Package html writes the viewer and a profile as one page that needs no server.
// Importing it adds "html" to the formats that package format writes.
package html

import (
	"io"

	"github.com/jsprof/jsprof/format/internal/pictures"
	"github.com/jsprof/jsprof/internal/view/web"
	"github.com/jsprof/jsprof/profile"
)

func init() { pictures.HTML = Write }

// Write writes the page. It holds whatever source text p has.
func Write(w io.Writer, p *profile.Profile) error { return web.Export(w, p) }
