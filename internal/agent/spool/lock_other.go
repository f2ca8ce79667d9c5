//go:build !linux

package spool

import "os"

// The agent runs only on Linux.
func tryLock(*os.File) bool { return true }
