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
	"github.com/jsprof/jsprof/profile"
)

// ReadFile reads a profile in any format from a file, or from standard input if path is "-".
func ReadFile(path string) (*profile.Profile, error) { return readFile(path, false) }

// ReadFileTotals is [ReadFile] for a caller that does not need the times of
// samples. The result may be untimed, with the same weights in far fewer rows.
func ReadFileTotals(path string) (*profile.Profile, error) { return readFile(path, true) }

func readFile(path string, totals bool) (*profile.Profile, error) {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
		name = path
	}
	p, err := read(file, totals)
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
func Read(r io.Reader) (*profile.Profile, error) { return read(r, false) }

func read(r io.Reader, totals bool) (*profile.Profile, error) {
	content, err := unwrap(r)
	if err != nil {
		return nil, err
	}
	c, whole, err := recognise(content)
	if err != nil {
		return nil, err
	}
	if totals && c.readTotals != nil {
		c.read = c.readTotals
	}
	p, err := c.read(bufio.NewReaderSize(whole, headSize))
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", c.name, err)
	}
	return p, nil
}
