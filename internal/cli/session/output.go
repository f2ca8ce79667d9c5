package session

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/internal/system/filelock"
	"github.com/jsprof/jsprof/profile"
)

// Output says where a recording goes.
type Output struct {
	// Path is empty for a new file that is named after the time, and "-" for standard output.
	Path string
	// Inputs may be paths of files that the program reads. None is overwritten.
	Inputs []string
	// Export, if set, replaces the finished recording by another format. Until then
	// the file is a recording, whatever its name, so that a crash leaves it readable.
	Export func(path string, p *profile.Profile) error
	// Shared keeps the text of scripts, and all that the program made at run time, out of the file from the start.
	Shared bool
}

// file is an open Output.
type file struct {
	Output
	path    string
	handle  *os.File
	writer  *jsprof.Writer
	sharing share.Rule
	// created is set if the file is new, and stale while it holds what it held before.
	created, stale bool
	// buffer takes the place of a pipe or device, which cannot be exported over.
	buffer *bytes.Buffer
	err    error
}

// open makes sure that the output can be written, and changes no existing file yet.
func (o Output) open() (*file, error) {
	f := &file{Output: o, path: o.Path}
	var err error
	switch o.Path {
	case "":
		err = f.createNamedAfter(time.Now())
	case "-":
		f.handle = os.Stdout
	default:
		if err = f.create(); errors.Is(err, fs.ErrExist) {
			err = f.openExisting()
		}
	}
	if err == nil && (f.created || f.stale) {
		err = f.lock()
	}
	if err == nil {
		var to io.Writer = f.handle
		if o.Export != nil && !f.created && !f.stale {
			f.buffer = new(bytes.Buffer)
			to = f.buffer
		}
		if f.writer = jsprof.NewWriter(to); !f.stale {
			err = f.writer.Flush()
		}
	}
	if err != nil {
		f.abandon()
		return nil, fmt.Errorf("cannot write %s: %w; name another file with -o", f.path, withoutPath(err))
	}
	return f, nil
}

// lock keeps other recordings and exports off the file until it is closed.
func (f *file) lock() error {
	locked := filelock.Try(f.handle)
	// One that was just finishing may have replaced or removed it since it was opened.
	opened, err := f.handle.Stat()
	named, _ := os.Stat(f.path)
	if err == nil && (!locked || !os.SameFile(opened, named)) {
		f.created = false // it is the other's by now
		return filelock.ErrRecording
	}
	if err == nil && f.created && opened.Size() > 0 {
		f.created, f.stale = false, true
	}
	return err
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (f *file) create() (err error) {
	f.handle, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	f.created = err == nil
	return err
}

func (f *file) createNamedAfter(now time.Time) error {
	stem := now.Format("jsprof-20060102-150405")
	f.path = stem + jsprof.Extension
	for n := 2; ; n++ {
		if err := f.create(); !errors.Is(err, fs.ErrExist) {
			return err
		}
		f.path = fmt.Sprintf("%s-%d%s", stem, n, jsprof.Extension)
	}
}

func (f *file) openExisting() (err error) {
	if info, err := os.Stat(f.path); err == nil && info.Mode().IsRegular() && f.isInput(info) {
		return errors.New("it is an input of the program")
	}
	if f.handle, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	info, err := f.handle.Stat()
	f.stale = err == nil && info.Mode().IsRegular()
	return err
}

func (f *file) isInput(output fs.FileInfo) bool {
	for _, path := range f.Inputs {
		if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
			return true
		}
	}
	input, err := os.Stdin.Stat()
	return err == nil && os.SameFile(input, output)
}

// claim empties a file that existed, now that there is something to put in its place.
func (f *file) claim() {
	if f.stale {
		// A file system that has no modes refuses this, and is the user's choice.
		_ = f.handle.Chmod(0o600)
		f.stale = false
		f.fail(f.handle.Truncate(0))
	}
}

func (f *file) save(p *profile.Profile) (restart bool, err error) {
	if p.Samples.Len() > 0 || len(p.Markers) > 0 {
		f.claim()
	}
	if f.stale || f.err != nil {
		return false, f.err
	}
	saved := p
	if f.Shared {
		f.sharing.Learn(p)
		saved = f.sharing.Apply(p)
		for i := range p.Sources {
			p.Sources[i].Text = ""
		}
	}
	restart, err = f.writer.Save(saved)
	f.fail(err)
	return restart, f.err
}

func (f *file) fail(err error) {
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("recording stopped: cannot write %s: %w\nThe file holds what was saved until then. The program was not disturbed.", f.path, withoutPath(err)) //nolint:staticcheck // it ends in sentences for the user
	}
}

// abandon leaves things as they were before open, as far as it can.
func (f *file) abandon() {
	// It is removed while it is still locked, where the system allows that.
	removed := !f.created || os.Remove(f.path) == nil
	if f.handle != nil {
		f.handle.Close()
	}
	if !removed {
		os.Remove(f.path)
	}
}

func (f *file) finish() error {
	if f.err == nil {
		f.fail(f.writer.Close())
	}
	if f.Export != nil {
		// The lock must last, and the reader of a pipe must not see its end before the export has opened it.
		defer f.handle.Close()
	} else {
		f.fail(f.handle.Close())
	}
	if f.err != nil || f.Export == nil {
		return f.err
	}
	return f.export()
}

func (f *file) export() error {
	if f.buffer != nil {
		p, err := jsprof.ReadPacked(f.buffer)
		if err != nil {
			return err
		}
		return f.Export(f.path, p)
	}
	p, err := format.ReadFileWith(f.path, format.ReadOptions{PackedTexts: true})
	if err == nil {
		err = f.replaceBy(p)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s still holds the whole recording, in jsprof's own format; jsprof convert reads it", err, f.path)
	}
	return nil
}

// replaceBy exports under another name first, since no export replaces a file that is locked.
func (f *file) replaceBy(p *profile.Profile) error {
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	// The extension says how to compress it.
	next, err := os.CreateTemp(filepath.Dir(path), ".jsprof-*"+filepath.Ext(f.path))
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	if err := errors.Join(next.Close(), f.Export(next.Name(), p)); err != nil {
		return err
	}
	return filelock.Replace(f.handle, next.Name(), path)
}
