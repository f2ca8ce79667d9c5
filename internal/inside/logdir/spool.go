// Package logdir is the private place where engines write their logs, and from which
// jsprof follows them.
//
// The folder outlives a recording, and only its logs are removed. A process that
// outlives jsprof still has the folder in its environment, and would fail to start
// if a preload were gone, or print V8's log if it could not create it.
package logdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Spool is one recording's share of the folder.
type Spool struct {
	logs string
	// token is in the name of each of this recording's files.
	token      string
	files      map[string]*file
	buffer     []byte
	discarding bool
}

const tokenPrefix = "jsprof"

// Create prepares the folder.
func Create() (*Spool, error) {
	logs, err := PrivateFolder("logs")
	if err != nil {
		return nil, err
	}
	return &Spool{logs: logs, token: fmt.Sprintf("%s%d_%s", tokenPrefix, os.Getpid(), rand.Text()[:8]), files: map[string]*file{}}, nil
}

// Path returns where an engine is to write. An engine may add to either end of the last element.
func (s *Spool) Path(name string) string { return filepath.Join(s.logs, s.token+"-"+name) }

// Install makes sure that a helper exists, in a folder of its own, and returns its path.
func (s *Spool) Install(name, content string) (string, error) {
	folder, err := Install(map[string]string{name: content}, false)
	return filepath.Join(folder, name), err
}

// Close removes this recording's logs, and any that were left by a jsprof that was killed.
func (s *Spool) Close() error {
	for _, f := range s.files {
		f.close()
	}
	entries, err := os.ReadDir(s.logs)
	for _, entry := range entries {
		_, rest, _ := strings.Cut(entry.Name(), tokenPrefix)
		digits, _, _ := strings.Cut(rest, "_")
		if strings.Contains(entry.Name(), s.token) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.logs, entry.Name())))
		} else if owner, bad := strconv.Atoi(digits); bad == nil && !isRunning(owner) {
			_ = os.RemoveAll(filepath.Join(s.logs, entry.Name())) // the next run tries again
		}
	}
	return err
}
