package logdir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// On Windows V8 opens its log so that nobody else can. So jsprof reads through a copy of the process's own
// handle. A named pipe would also do, but it stalls the program when jsprof is slow, and once jsprof is gone
// V8 prints the log. If no copy can be had, the log is read when the process has ended.

// opener opens the logs that one poll finds.
type opener struct{ handles []systemHandle }

func (o *opener) open(path string, f *file) {
	// Listing the system's handles takes tens of milliseconds.
	const mostSearches = 3
	handle, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		f.handle, f.content = handle, handle
	} else if errors.Is(err, windows.ERROR_SHARING_VIOLATION) && f.tries < mostSearches {
		if f.handle = o.borrow(f.PID, filepath.Base(path)); f.handle != nil {
			f.content = mappedFile{f.handle}
		}
	}
}

// borrow returns a copy of the handle with which a process writes a log, or nil.
func (o *opener) borrow(pid int, name string) *os.File {
	process, err := windows.OpenProcess(windows.PROCESS_DUP_HANDLE, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(process)
	if o.handles == nil {
		o.handles = systemHandles()
	}
	for _, theirs := range o.handles {
		// Few of a program's own files are open for both, so the others are never touched.
		const readAndWrite = windows.FILE_GENERIC_READ | windows.FILE_GENERIC_WRITE
		var ours windows.Handle
		if int(theirs.pid) != pid || theirs.access != readAndWrite ||
			windows.DuplicateHandle(process, theirs.handle, windows.CurrentProcess(), &ours, 0, false, windows.DUPLICATE_SAME_ACCESS) != nil {
			continue
		}
		if isFileNamed(ours, name) {
			return os.NewFile(uintptr(ours), name)
		}
		_ = windows.CloseHandle(ours)
	}
	return nil
}

func isFileNamed(handle windows.Handle, name string) bool {
	// Asking a pipe for its name would wait for as long as the program reads it.
	if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_DISK {
		return false
	}
	const withoutVolume = 4
	path := make([]uint16, windows.MAX_LONG_PATH)
	_, err := windows.GetFinalPathNameByHandle(handle, &path[0], uint32(len(path)), withoutVolume)
	return err == nil && strings.EqualFold(filepath.Base(windows.UTF16ToString(path)), name)
}

// systemHandle is SYSTEM_HANDLE_TABLE_ENTRY_INFO_EX.
type systemHandle struct {
	_, pid uintptr
	handle windows.Handle
	access uint32
	_      [3]uint32
}

func systemHandles() []systemHandle {
	const word, headerWords, mostWords = unsafe.Sizeof(uintptr(0)), 2, 64 << 20
	for words := uintptr(64 << 10); words <= mostWords; {
		var needed uint32
		buffer := make([]uintptr, words)
		err := windows.NtQuerySystemInformation(windows.SystemExtendedHandleInformation, unsafe.Pointer(&buffer[0]), uint32(words*word), &needed)
		if err == nil {
			count := min(buffer[0], (words-headerWords)*word/unsafe.Sizeof(systemHandle{}))
			return unsafe.Slice((*systemHandle)(unsafe.Pointer(&buffer[headerWords])), count)
		} else if !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			break
		}
		words = max(2*words, uintptr(needed)/word*5/4)
	}
	return nil
}

// mappedFile reads through a mapping. A copied handle shares its position with the original, and even ReadAt would move that.
type mappedFile struct{ file *os.File }

func (m mappedFile) ReadAt(p []byte, offset int64) (int, error) {
	info, err := m.file.Stat()
	if err != nil {
		return 0, err
	}
	const granularity = 64 << 10
	start, end := offset&^(granularity-1), min(offset+int64(len(p)), info.Size())
	if end <= offset {
		return 0, io.EOF
	}
	mapping, err := windows.CreateFileMapping(windows.Handle(m.file.Fd()), nil, windows.PAGE_READONLY, uint32(end>>32), uint32(end), nil)
	if err != nil {
		return 0, err
	}
	defer windows.CloseHandle(mapping)
	view, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_READ, uint32(start>>32), uint32(start), uintptr(end-start))
	if err != nil {
		return 0, err
	}
	defer windows.UnmapViewOfFile(view) //nolint:errcheck // it was just mapped
	// Unlike a plain copy, this survives a failing disk.
	n := int(end - offset)
	if err := windows.ReadProcessMemory(windows.CurrentProcess(), view+uintptr(offset-start), &p[0], uintptr(n), nil); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
