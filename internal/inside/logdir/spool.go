// Package logdir is the private place where engines write their logs, and from which
// jsprof follows them.
//
// The folder outlives a recording, and only its logs are removed. A process that
// outlives jsprof still has the folder in its environment, and would fail to start
// if a preload were gone, or print V8's log if it could not create it.
package logdir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Spool is one recording's share of the folder.
type Spool struct {
	// Dumps reports whether the jitdump of a process is this recording's. It may be nil.
	Dumps func(pid int) bool

	root, logs string
	// token is in the name of each of this recording's files.
	token string
	// temporary is set if there was no cache folder to use.
	temporary  bool
	files      map[string]*file
	buffer     []byte
	discarding bool
}

const tokenPrefix = "jsprof"

// awkward are the characters at which some runtime splits its list of flags, or that V8 expands.
const awkward = ` ,%"'`

// Create prepares the folder.
func Create() (*Spool, error) {
	s := &Spool{token: fmt.Sprintf("%s%d_%s", tokenPrefix, os.Getpid(), rand.Text()[:8]), files: map[string]*file{}}
	if cache, err := os.UserCacheDir(); err == nil && !strings.ContainsAny(cache, awkward) && mayCreateIn(cache) {
		s.root = filepath.Join(cache, "jsprof")
		s.logs = filepath.Join(s.root, "logs")
		// Chmod fails, as it should, on a folder that is another user's or is read-only.
		if os.MkdirAll(s.logs, 0o700) == nil && os.Chmod(s.logs, 0o700) == nil {
			return s, nil
		}
	}
	parent := os.TempDir()
	if strings.ContainsAny(parent, awkward) && filepath.Separator == '/' {
		parent = "/tmp"
	}
	root, err := os.MkdirTemp(parent, "jsprof-")
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return nil, fmt.Errorf("making a folder for the engine's log: %w", err)
	}
	s.root, s.logs, s.temporary = root, root, true
	return s, nil
}

// Path returns where an engine is to write. An engine may add to either end of the last element.
func (s *Spool) Path(name string) string { return filepath.Join(s.logs, s.token+"-"+name) }

// Install makes sure that a helper exists, in a folder of its own, and returns its path.
func (s *Spool) Install(name, content string) (string, error) {
	sum := sha256.Sum256([]byte(content))
	path := filepath.Join(s.root, fmt.Sprintf("%x", sum[:6]), name)
	if have, err := os.ReadFile(path); err == nil && string(have) == content {
		return path, nil
	}
	// Another jsprof may be installing or using it at this moment.
	draft := path + "." + s.token
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(draft, []byte(content), 0o700)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return path, nil
}

// Close removes this recording's logs, and any that were left by a jsprof that was killed.
func (s *Spool) Close() error {
	inUse := false
	for _, f := range s.files {
		inUse = inUse || f.handle != nil && isRunning(f.PID)
		f.close()
	}
	if s.temporary && !inUse {
		return os.RemoveAll(s.root)
	}
	entries, err := os.ReadDir(s.logs)
	for _, entry := range entries {
		_, rest, _ := strings.Cut(entry.Name(), tokenPrefix)
		digits, _, _ := strings.Cut(rest, "_")
		if pid, dump := jitDumpOwner(entry.Name()); dump {
			digits = strconv.Itoa(pid)
		}
		if strings.Contains(entry.Name(), s.token) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.logs, entry.Name())))
		} else if owner, bad := strconv.Atoi(digits); bad == nil && !isRunning(owner) {
			_ = os.RemoveAll(filepath.Join(s.logs, entry.Name())) // the next run tries again
		}
	}
	return err
}
