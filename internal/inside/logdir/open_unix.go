//go:build unix

package logdir

import "os"

// opener opens the logs that one poll finds.
type opener struct{}

// open unlinks a log as soon as it is open, so not even kill -9 leaves it behind.
func (*opener) open(path string, f *file) {
	if handle, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
		_ = os.Remove(path) // Close tries again
		f.handle, f.content = handle, handle
	}
}

// freeIfStuck does nothing: here V8 takes its ticks in a signal handler, which cannot be left half done.
func (*file) freeIfStuck() {}
