package proc

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	handleOnly = unix.O_PATH | unix.O_CLOEXEC
	// mostLinks is the kernel's own limit for one path.
	mostLinks = 40
)

// findInRoot returns a handle for what a path names if a folder is taken as the root. No link and no ".." leads out of it.
func findInRoot(root int, path string) (int, error) {
	handle, err := askKernelInRoot(root, path)
	// The call came with Linux 5.6. It also gives up if anything on the machine is renamed meanwhile.
	if isRefusal(err) || errors.Is(err, unix.EAGAIN) {
		return walkInRoot(root, path)
	}
	return handle, err
}

func askKernelInRoot(root int, path string) (int, error) {
	return unix.Openat2(root, path, &unix.OpenHow{Flags: handleOnly, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
}

// walkInRoot opens one name at a time, and never lets the kernel follow a link or "..". So a
// process that swaps its folders meanwhile can change which of its files is found, but no more.
func walkInRoot(root int, path string) (int, error) {
	if len(path) >= unix.PathMax {
		return -1, unix.ENAMETOOLONG
	}
	trail := []int{root}
	backTo := func(length int) {
		for ; len(trail) > max(length, 1); trail = trail[:len(trail)-1] {
			unix.Close(trail[len(trail)-1])
		}
	}
	defer backTo(1)
	for links, more := 0, true; more; {
		var name string
		name, path, more = strings.Cut(path, "/")
		here := trail[len(trail)-1]
		if name == "" || name == "." || name == ".." {
			// This fails unless the walk is at a folder that may be searched.
			var stat unix.Stat_t
			if err := unix.Fstatat(here, ".", &stat, 0); err != nil {
				return -1, err
			}
			if name == ".." {
				backTo(len(trail) - 1)
			}
			continue
		}
		next, err := unix.Openat(here, name, handleOnly|unix.O_NOFOLLOW, 0)
		if err != nil {
			return -1, err
		}
		trail = append(trail, next)
		target := linkTarget(next)
		if target == "" {
			continue
		}
		// A link in /proc does not lead where its text says.
		if links++; links > mostLinks || mayBeInProc(next) {
			return -1, unix.ELOOP
		}
		if backTo(len(trail) - 1); target[0] == '/' {
			backTo(1)
		}
		if more {
			target += "/" + path
		}
		path, more = target, true
	}
	return unix.FcntlInt(uintptr(trail[len(trail)-1]), unix.F_DUPFD_CLOEXEC, 0)
}

// linkTarget returns the text of a symbolic link, or "" for anything else.
func linkTarget(handle int) string {
	var text [unix.PathMax]byte
	n, err := unix.Readlinkat(handle, "", text[:])
	if err != nil {
		return ""
	}
	return string(text[:n])
}

func mayBeInProc(handle int) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(handle, &system) != nil || system.Type == unix.PROC_SUPER_MAGIC
}
