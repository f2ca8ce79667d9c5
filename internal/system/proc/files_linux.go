package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Files opens what a process names, inside its root and with its user's rights.
// It goes on working after the process has exited.
type Files struct {
	root    *os.File // nil for jsprof's own root
	workDir string
	// owner is set when jsprof is root and the process is not.
	owner *credentials
}

type credentials struct {
	uid, gid int
	groups   []int
}

// Files returns the process's view of the file system.
func (pid PID) Files() (*Files, error) {
	// A renderer sees no files, and has its browser open them.
	if pid.IsRenderer() {
		pid = pid.Origin()
	}
	files := &Files{}
	if os.Geteuid() == 0 {
		// The fourth id of each is the one that file access goes by.
		uids, gids := numbers(pid.Status("Uid")), numbers(pid.Status("Gid"))
		if len(uids) < 4 || len(gids) < 4 {
			return nil, fs.ErrNotExist
		}
		if uids[3] != 0 {
			files.owner = &credentials{uids[3], gids[3], numbers(pid.Status("Groups"))}
		}
	}
	files.workDir, _ = os.Readlink(pid.Path("cwd"))
	if !sameFile(pid.Path("root"), "/") || !sameFile(pid.Path("ns/mnt"), "/proc/self/ns/mnt") {
		var err error
		if files.root, err = os.OpenFile(pid.Path("root"), unix.O_PATH, 0); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func numbers(list string) []int {
	var values []int
	for field := range strings.FieldsSeq(list) {
		if n, err := strconv.Atoi(field); err == nil {
			values = append(values, n)
		}
	}
	return values
}

// Open opens a regular file for reading.
func (f *Files) Open(path string) (fs.File, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.workDir, path)
	}
	var file *os.File
	err := f.owner.do(func() (err error) {
		file, err = f.open(path)
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, nil
}

// open looks at the file through O_PATH first, because opening a device or a FIFO has effects.
func (f *Files) open(path string) (*os.File, error) {
	var handle int
	var err error
	if f.root == nil {
		handle, err = unix.Open(path, handleOnly, 0)
	} else {
		handle, err = findInRoot(int(f.root.Fd()), path)
	}
	if err != nil {
		return nil, err
	}
	defer unix.Close(handle)
	var stat unix.Stat_t
	if err := unix.Fstat(handle, &stat); err != nil {
		return nil, err
	}
	// /proc/self would be jsprof, not the process.
	if stat.Mode&unix.S_IFMT != unix.S_IFREG || mayBeInProc(handle) {
		return nil, errors.New("not a regular file")
	}
	fd, err := unix.Open("/proc/self/fd/"+strconv.Itoa(handle), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// do runs f with the credentials' file access, so that the kernel makes every check.
func (c *credentials) do(f func() error) error {
	if c == nil {
		return f()
	}
	result := make(chan error)
	go func() {
		// These calls change one thread. It stays locked, so it ends with this goroutine.
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The main thread cannot end, and its credentials are the ones that /proc shows.
			result <- c.do(f)
			runtime.UnlockOSThread()
			return
		}
		err := errors.Join(unix.Setgroups(c.groups), unix.Setfsgid(c.gid), unix.Setfsuid(c.uid))
		if uid, _ := unix.SetfsuidRetUid(-1); err != nil || uid != c.uid {
			result <- fs.ErrPermission
			return
		}
		result <- f()
	}()
	return <-result
}

// OpenMapped opens the very file behind a mapping, even if its path has since
// been deleted or replaced.
func (pid PID) OpenMapped(m Mapping) (*os.File, error) {
	link := pid.Path(fmt.Sprintf("map_files/%x-%x", m.Start, m.End))
	for _, path := range []string{pid.Path("root") + m.Path, pid.Path("exe"), link, m.Path} {
		var stat unix.Stat_t
		// Only inodes are compared, since an overlay file system reports another device.
		if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Ino != m.Inode && path != link {
			continue
		}
		if file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
			return file, nil
		}
	}
	return nil, fmt.Errorf("%s was deleted or replaced, or cannot be read", m.Path)
}
