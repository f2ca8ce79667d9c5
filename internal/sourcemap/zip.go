package sourcemap

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// openPacked opens a file by the path that Yarn's Plug'n'Play gives it, which may lead into a zip archive.
func (files Files) openPacked(name string) (fs.File, error) {
	name = withoutVirtual(name)
	archive, member, packed := strings.Cut(filepath.ToSlash(name), ".zip/")
	if !packed {
		return files(name)
	}
	handle, err := files(name[:len(archive)] + ".zip")
	if err != nil {
		return files(name) // a folder may have such a name
	}
	inner, err := openMember(handle, member)
	if err != nil {
		handle.Close()
		if errors.Is(err, errIrregular) {
			return files(name)
		}
		return nil, err
	}
	return packedFile{File: inner, archive: handle}, nil
}

func openMember(archive fs.File, member string) (fs.File, error) {
	info, err := archive.Stat()
	reader, seeks := archive.(io.ReaderAt)
	if err != nil || !seeks || !info.Mode().IsRegular() {
		return nil, errIrregular
	}
	contents, err := zip.NewReader(reader, info.Size())
	if err != nil {
		return nil, err
	}
	return contents.Open(path.Clean(member))
}

type packedFile struct {
	fs.File
	archive fs.File
}

func (f packedFile) Close() error { return errors.Join(f.File.Close(), f.archive.Close()) }

// withoutVirtual resolves "BASE/__virtual__/NAME/N/REST", by which Yarn tells apart the
// uses of a package that has peer dependencies. It means REST, N folders above BASE.
func withoutVirtual(name string) string {
	base, virtual, found := strings.Cut(filepath.ToSlash(name), "/__virtual__/")
	if !found {
		return name
	}
	parts := strings.SplitN(virtual, "/", 3)
	if len(parts) < 3 {
		return name
	}
	up, err := strconv.ParseUint(parts[1], 10, 8)
	if err != nil {
		return name
	}
	return filepath.FromSlash(path.Join(base, strings.Repeat("../", int(up)), parts[2]))
}
