package logdir

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// release gives back the disk space of what has been read, where the file system can.
func release(file *os.File, end int64) {
	handle, span := windows.Handle(file.Fd()), [2]int64{0, end}
	var returned uint32
	if windows.DeviceIoControl(handle, windows.FSCTL_SET_SPARSE, nil, 0, nil, 0, &returned, nil) == nil {
		_ = windows.DeviceIoControl(handle, windows.FSCTL_SET_ZERO_DATA, (*byte)(unsafe.Pointer(&span)), uint32(unsafe.Sizeof(span)), nil, 0, &returned, nil)
	}
}
