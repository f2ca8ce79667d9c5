package scratch

import (
	"os"

	"golang.org/x/sys/unix"
)

// Measure returns the room that there is now.
func Measure() Room {
	var room Room
	room.Memory, room.Limit = memoryLeft(os.DirFS("/"))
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
	left, _ := memoryLeft(os.DirFS("/"))
	return &Space{Dir: os.TempDir(), Budget: left / 2}
}
