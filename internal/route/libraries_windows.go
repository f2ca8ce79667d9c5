package route

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/jsprof/jsprof/internal/jitlog/codelog"
)

// addLibraries tells a log where a process's libraries are. V8 asks dbghelp.dll, and lists none if that fails it.
// A blocked thread could then not be told from a busy one.
func addLibraries(log *codelog.Log, pid int) {
	// A list that is changing fails in this way.
	snapshot, err := windows.InvalidHandle, error(windows.ERROR_BAD_LENGTH)
	for tries := 0; tries < 8 && errors.Is(err, windows.ERROR_BAD_LENGTH); tries++ {
		snapshot, err = windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPMODULE, uint32(pid))
	}
	if err != nil {
		return
	}
	defer windows.CloseHandle(snapshot)
	entry := windows.ModuleEntry32{Size: uint32(unsafe.Sizeof(windows.ModuleEntry32{}))}
	for err = windows.Module32First(snapshot, &entry); err == nil; err = windows.Module32Next(snapshot, &entry) {
		log.AddNative(uint64(entry.ModBaseAddr), uint64(entry.ModBaseSize), windows.UTF16ToString(entry.ExePath[:]), "")
	}
}
