package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// IsRenderer reports whether a process of Chromium runs pages. One that was forked has rewritten its arguments into one.
func (pid PID) IsRenderer() bool {
	line, _ := os.ReadFile(pid.Path("cmdline"))
	args := strings.Fields(strings.ReplaceAll(string(line), "\x00", " "))
	return slices.Contains(args, "--type=renderer") || slices.Contains(args, "--single-process")
}

// Origin returns the outermost of the ancestors that run the process's own file as its own user, or else the process. That of a renderer is its browser.
func (pid PID) Origin() PID {
	for origin := pid; ; {
		_, parent, _ := origin.Lineage()
		if !sameFile(pid.Path("exe"), PID(parent).Path("exe")) || PID(parent).Status("Uid") != pid.Status("Uid") {
			return origin
		}
		origin = PID(parent)
	}
}

// ReadUnlinked returns a range of each regular file that has no name, and that the process has open for reading.
func (pid PID) ReadUnlinked(offset int64, size int) (found [][]byte) {
	descriptors, _ := numberedEntries(pid.Path("fd"))
	for _, descriptor := range descriptors {
		if data := readUnlinked(pid.Path("fd/"+strconv.Itoa(int(descriptor))), offset, size); data != nil {
			found = append(found, data)
		}
	}
	return found
}

// readUnlinked looks at the file through O_PATH first, because opening a device or a FIFO has effects.
func readUnlinked(link string, offset int64, size int) []byte {
	var mode, stat unix.Stat_t
	handle, err := unix.Open(link, handleOnly, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(handle)
	if unix.Lstat(link, &mode) != nil || mode.Mode&unix.S_IRUSR == 0 || unix.Fstat(handle, &stat) != nil ||
		stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 0 || offset < 0 || offset > stat.Size-int64(size) {
		return nil
	}
	file, err := os.Open(Self().Path("fd/" + strconv.Itoa(handle)))
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, size)
	if _, err := file.ReadAt(data, offset); err != nil {
		return nil
	}
	return data
}
