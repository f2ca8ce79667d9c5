package format

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format/internal/pictures"
)

func TestFormatThatIsNotLinkedNamesItsImport(t *testing.T) {
	linked := pictures.SVG
	t.Cleanup(func() { pictures.SVG = linked })
	pictures.SVG = nil
	const want = `import _ "github.com/jsprof/jsprof/format/svg"`
	if err := Write(io.Discard, nil, "svg", Options{}); err == nil || !strings.Contains(err.Error(), want) || slices.Contains(Names(), "svg") {
		t.Errorf("got %v and the names %v, want an error with %s", err, Names(), want)
	}
}
