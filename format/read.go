package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jsprof/jsprof/format/cpuprofile"
	"github.com/jsprof/jsprof/internal/text/unwrap"
	"github.com/jsprof/jsprof/profile"
)

// ReadFile reads a profile in any format from a file, or from standard input if path is "-".
func ReadFile(path string) (*profile.Profile, error) { return ReadFileWith(path, ReadOptions{}) }

// ReadFileTotals is [ReadFile] for a caller that does not need the times of
// samples. The result may be untimed, with the same weights in far fewer rows.
func ReadFileTotals(path string) (*profile.Profile, error) {
	return ReadFileWith(path, ReadOptions{Totals: true})
}

// ReadOptions let a caller that needs less save memory.
type ReadOptions struct {
	// Totals does what [ReadFileTotals] does.
	Totals bool
	// PackedTexts is for a caller that gets texts from [profile.Source.Content]. Many
	// versions of a large script then take little more memory than one.
	PackedTexts bool
}

// ReadFileWith is [ReadFile] with options.
func ReadFileWith(path string, opts ReadOptions) (*profile.Profile, error) {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
		name = path
	}
	p, err := read(file, opts)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	cpuprofile.NameThread(p, filepath.Base(path))
	return p, nil
}

// Read reads a profile in any format, plain or compressed with gzip or zstd.
// The result has passed [profile.Profile.Validate].
func Read(r io.Reader) (*profile.Profile, error) { return read(r, ReadOptions{}) }

func read(r io.Reader, opts ReadOptions) (*profile.Profile, error) {
	content, err := unwrap.Reader(r)
	if err != nil {
		return nil, err
	}
	c, whole, err := recognise(content)
	if err != nil {
		return nil, err
	}
	if opts.PackedTexts && c.readPacked != nil {
		c.read = c.readPacked
	}
	if opts.Totals && c.readTotals != nil {
		c.read = c.readTotals
	}
	p, err := c.read(bufio.NewReaderSize(whole, headSize))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", c.name, err)
	}
	return p, nil
}
