//go:build !linux

package bulk

import "unsafe"

func useLargePages(unsafe.Pointer, int) {}
