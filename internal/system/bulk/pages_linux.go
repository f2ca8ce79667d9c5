package bulk

import (
	"syscall"
	"unsafe"
)

func useLargePages(start unsafe.Pointer, size int) {
	skipped := int(-uintptr(start) % largePage)
	whole := (size - skipped) / largePage * largePage
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skipped:][:whole], syscall.MADV_HUGEPAGE) // it is only a saving
}
