// Package history keeps a rolling folder of recordings, each complete in itself and named after its start.
package history

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/profile"
)

// nameLayout is in UTC, so that names sort by time all year.
const nameLayout = "history-20060102-150405.000Z" + jsprof.Extension

// FileSpan is the most time that one file covers.
const FileSpan = 10 * time.Minute

// A file also ends once it has this fraction of the age or size that may be kept.
const filesInLimit = 8

// Limits bound a history. The oldest files make way.
type Limits struct {
	Bytes int64
	Age   time.Duration
}

// Store writes a recording into a folder.
type Store struct {
	dir    string
	limits Limits

	file   *os.File // nil between files
	writer *jsprof.Writer
	start  time.Time // of the current file
}

// Open creates the folder if need be, and the first file in it.
func Open(dir string, limits Limits) (*Store, error) {
	s := &Store{dir: dir, limits: limits, start: time.Now()}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return s, s.begin()
}

func (s *Store) begin() error {
	s.prune()
	file, err := os.OpenFile(filepath.Join(s.dir, s.start.UTC().Format(nameLayout)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	writer := jsprof.NewWriter(file)
	if err := writer.Flush(); err != nil {
		// An empty file is no recording, and would make the folder unreadable.
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	s.file, s.writer = file, writer
	return nil
}

// Save is that of a recording's store. After an error it tries again with a new file.
func (s *Store) Save(p *profile.Profile) (restart bool, err error) {
	if s.file == nil {
		if err := s.begin(); err != nil {
			s.start = time.Now()
			return true, err
		}
	}
	// A file counts from its own start, so that the folder starts where its oldest file does.
	own, offset, now := *p, s.start.Sub(p.Meta.Start), time.Now()
	own.Meta.Start, own.Meta.Duration = s.start, now.Sub(s.start)
	for i := range own.Samples.Time {
		own.Samples.Time[i] -= offset
	}
	for i := range own.Markers {
		own.Markers[i].Time -= offset
	}
	restart, err = s.writer.Save(&own)
	info, statErr := s.file.Stat()
	if err == nil && statErr == nil && info.Size() < s.limits.Bytes/filesInLimit && own.Meta.Duration < min(FileSpan, s.limits.Age/filesInLimit) {
		return restart, nil
	}
	s.start = now
	if closeErr := s.Close(); err == nil {
		err = closeErr
	}
	return true, err
}

// Close finishes the current file.
func (s *Store) Close() error {
	if s.file == nil {
		return nil
	}
	defer func() { s.file = nil }()
	return errors.Join(s.writer.Close(), s.file.Close())
}

// prune removes the oldest files, leaving room for a new one. It touches no file of another name.
func (s *Store) prune() {
	entries, _ := os.ReadDir(s.dir) // creating the next file reports the cause
	room := s.limits.Bytes - s.limits.Bytes/filesInLimit
	for i := len(entries) - 1; i >= 0; i-- {
		info, err := entries[i].Info()
		if _, ours := StartOf(entries[i].Name()); !ours || err != nil || !info.Mode().IsRegular() {
			continue
		}
		if room -= info.Size(); room < 0 || time.Since(info.ModTime()) > s.limits.Age {
			os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
}

// StartOf returns when a file of a history began, going by its name.
func StartOf(path string) (start time.Time, ok bool) {
	start, err := time.Parse(nameLayout, filepath.Base(path))
	return start, err == nil
}
