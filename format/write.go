package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/internal/system/filelock"
	"github.com/jsprof/jsprof/profile"
)

// Options adjust [Write].
type Options struct {
	// WithSources keeps the text of scripts, in the formats that can hold it, and all
	// that [WithoutSources] would hide.
	WithSources bool
}

// Write writes a valid profile in the named format, which is one of [Names].
func Write(w io.Writer, p *profile.Profile, name string, opts Options) error {
	c, err := writerNamed(name)
	if err != nil {
		return err
	}
	if !opts.WithSources {
		p = WithoutSources(p)
	}
	if !c.manyValues {
		p = p.WeighedBy(0)
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	if err = c.write(buffered, p); err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

// HoldsManyValues reports whether a format keeps allocations and awaited time beside a profile's weight.
func HoldsManyValues(name string) bool {
	c, _ := writerNamed(name)
	return c.manyValues
}

func writerNamed(name string) (codec, error) {
	for _, c := range codecs() {
		if c.name == name && c.write != nil {
			return c, nil
		}
		if c.name == name && c.optional {
			return codec{}, fmt.Errorf(`cannot write format %q, which is not linked into this program; add the line: import _ "github.com/jsprof/jsprof/format/%s"`, name, name)
		}
	}
	return codec{}, fmt.Errorf("cannot write format %q; choose one of %s", name, strings.Join(Names(), ", "))
}

// WithoutSources returns a profile that is safe to share. It has no text of any script
// and nothing that the program made at run time, such as a pattern that is no literal,
// the name of a script from eval, or the query of a URL. To tell, it may read the
// scripts that p names. It keeps the ids of p, and shares its larger tables.
func WithoutSources(p *profile.Profile) *profile.Profile { return share.Profile(p) }

// WriteFile is [Write] to a file, or to standard output if path is "-". A path
// that ends in ".gz" or ".zst" is compressed. A regular file gets mode 0600 and
// replaces the old one only once it is complete, and never while jsprof records to that.
func WriteFile(path string, p *profile.Profile, name string, opts Options) error {
	if path == "-" {
		return Write(os.Stdout, p, name, opts)
	}
	c, err := writerNamed(name)
	if err != nil {
		return err
	}
	return filelock.WriteFile(path, func(w io.Writer) error {
		var packer io.WriteCloser
		switch extension := strings.ToLower(filepath.Ext(path)); {
		case extension == gzipExtension && !c.gzipped:
			packer = gzip.NewWriter(w)
		case extension == zstdExtension:
			if packer, err = zstd.NewWriter(w); err != nil {
				return err
			}
		default:
			return Write(w, p, name, opts)
		}
		return errors.Join(Write(packer, p, name, opts), packer.Close())
	})
}
