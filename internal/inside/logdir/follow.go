package logdir

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	chunkSize = 1 << 20
	// maxLine is above the longest script that V8 can hold, so only junk reaches it.
	maxLine = 1 << 30
	// linger is how long a silent file is kept open after its process seems to be gone.
	linger = 5 * time.Second
)

// Reader takes the lines of one file.
type Reader struct {
	// PID is the process that writes the file.
	PID int
	// Line gets each whole line, which is valid only during the call. It returns
	// false after the file's last.
	Line func(line []byte) (more bool)
	// Bytes, in place of Line, gets a binary file piece by piece.
	Bytes func(piece []byte)
	// Closed is called when the file has ended. It may be nil.
	Closed func()
}

type file struct {
	Reader
	// handle is nil until the file could be opened, which has been tried so many times, and after it is closed.
	handle   *os.File
	tries    int
	closed   bool
	content  io.ReaderAt
	partial  []byte
	offset   int64
	released int64
	lastRead time.Time
}

// Poll reads what the engines have written since the last call. For each new file it
// calls open with the parts of the name before and after those that [Spool.Path] gave;
// the zero Reader leaves that file alone.
func (s *Spool) Poll(open func(prefix, name string) Reader) {
	entries, _ := os.ReadDir(s.logs) // if the folder is gone, so are the new logs
	// Names start with a time or a number, so this is the order in which they were made.
	byAge := func(a, b string) int {
		_, a, _ = strings.Cut(a, s.token)
		_, b, _ = strings.Cut(b, s.token)
		return strings.Compare(a, b)
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return byAge(a.Name(), b.Name()) })
	var names []string
	for _, entry := range entries {
		prefix, name, ours := strings.Cut(entry.Name(), s.token+"-")
		if !ours || s.files[entry.Name()] != nil {
			continue
		}
		reader := discard
		if !s.discarding {
			reader = open(prefix, name)
		}
		if (reader.Line != nil || reader.Bytes != nil) && entry.Type().IsRegular() {
			s.files[entry.Name()] = &file{Reader: reader, lastRead: time.Now()}
		}
	}
	var opener opener
	for name, f := range s.files {
		if f.handle == nil && !f.closed {
			opener.open(filepath.Join(s.logs, name), f)
			f.tries++
		}
		if f.handle != nil {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, byAge)
	for _, name := range names {
		if s.buffer == nil {
			s.buffer = make([]byte, chunkSize)
		}
		f := s.files[name]
		gone := time.Since(f.lastRead) > linger && !isRunning(f.PID)
		if more := f.read(s.buffer); !more || gone {
			f.close()
			// A file that cannot be removed stays on the list, so as not to be read again.
			if os.RemoveAll(filepath.Join(s.logs, name)) == nil {
				delete(s.files, name)
			}
		}
	}
	for _, f := range s.files {
		f.freeIfStuck()
	}
}

var discard = Reader{Bytes: func([]byte) {}}

// Discard makes Poll throw all lines away from now on.
func (s *Spool) Discard() {
	s.discarding = true
	for _, f := range s.files {
		f.Reader = Reader{PID: f.PID, Bytes: discard.Bytes}
	}
}

// read hands over the whole lines up to the file's present end.
func (f *file) read(buffer []byte) (more bool) {
	for {
		n, err := f.content.ReadAt(buffer, f.offset)
		if n > 0 {
			f.offset, f.lastRead = f.offset+int64(n), time.Now()
		}
		if f.Bytes != nil {
			f.Bytes(buffer[:n])
		}
		for rest := buffer[:n]; f.Line != nil; {
			line, after, whole := bytes.Cut(rest, []byte{'\n'})
			if !whole {
				f.partial = append(f.partial, line...)
				break
			}
			if rest = after; len(f.partial) > 0 {
				line, f.partial = append(f.partial, line...), nil
			}
			if !f.Line(bytes.TrimSuffix(line, []byte{'\r'})) {
				return false
			}
		}
		if f.offset-f.released >= chunkSize {
			release(f.handle, f.offset)
			f.released = f.offset
		}
		if err != nil || len(f.partial) > maxLine {
			return err == io.EOF //nolint:errorlint // ReadAt returns it unwrapped
		}
	}
}

func (f *file) close() {
	if f.handle == nil {
		return
	}
	f.handle.Close()
	if f.Closed != nil {
		f.Closed()
	}
	*f = file{closed: true}
}
