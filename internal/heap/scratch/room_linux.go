package scratch

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Measure returns the room that there is now.
func Measure() Room {
	var room Room
	room.Memory, room.Limit = memoryLeft(os.DirFS("/"), false)
	paths := []string{"/tmp", "/var/tmp", "."}
	if chosen := os.Getenv("TMPDIR"); chosen != "" {
		paths = []string{chosen}
	}
	for _, path := range paths {
		folder := Folder{Path: path}
		var stat unix.Statfs_t
		if unix.Access(path, unix.W_OK) == nil && unix.Statfs(path, &stat) == nil {
			folder.Free = int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // its type differs by machine
			folder.InMemory = stat.Type == unix.TMPFS_MAGIC
		}
		room.Folders = append(room.Folders, folder)
	}
	return room
}

// ForFiles returns a space for reading files.
func ForFiles() *Space {
	left, _ := memoryLeft(os.DirFS("/"), false)
	return &Space{Dir: os.TempDir(), Budget: left / 2}
}

// Guard runs work, and gives up on it if memory is about to run out. The caller must then exit at once.
// The kernel would end jsprof first, but may be set to end all of a container together, as Kubernetes does.
func Guard(work func() error) error {
	const every, least = 20 * time.Millisecond, 12 << 20
	done, ticker := make(chan error, 1), time.NewTicker(every)
	defer ticker.Stop()
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			if left, limit := memoryLeft(os.DirFS("/"), true); left < least {
				return fmt.Errorf("gave up, since only %d MB of memory is now left %s; %s", max(left, 0)/1e6, limit, runOutside)
			}
		}
	}
}
