package scratch

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

// Room is what jsprof can take without crowding others out.
type Room struct {
	// Memory is what is free or can be freed at once, and Limit what sets it, in words.
	Memory int64
	Limit  string
	// Folders can take files, and the first is preferred.
	Folders []Folder
}

// Folder is a place for files.
type Folder struct {
	Path string
	Free int64
	// InMemory is set for a tmpfs, whose files count as memory and cannot be written out.
	InMemory bool
}

// Plan says how to copy and analyse a heap.
type Plan struct {
	Space *Space
	// Tight means that the copy must go to the disk as it is made, since the page cache counts against a limit.
	Tight bool
	// Spare is the memory that is left for other uses.
	Spare int64
}

const runOutside = "run jsprof outside that limit, as from the host or another container"

// Plan returns how to deal with a heap whose pages take size bytes, or why that would put its process at risk.
func (r Room) Plan(size int64) (Plan, error) {
	const own = 32 << 20
	// The graph and its analysis take up to twice as much as the heap.
	// With less than an eighth of that in memory, it is read from the disk again and again, and so is the target's own code.
	files, least := 3*size+own, own+size/8
	if r.Memory < least {
		return Plan{}, fmt.Errorf("only %d MB of memory is left %s, and jsprof needs %d MB; %s", max(r.Memory, 0)/1e6, r.Limit, least/1e6, runOutside)
	}
	var reasons []string
	for _, folder := range r.Folders {
		switch {
		case folder.Free < files:
			reasons = append(reasons, fmt.Sprintf("%s has %d MB free", folder.Path, folder.Free/1e6))
		case folder.InMemory && r.Memory < 2*files:
			reasons = append(reasons, fmt.Sprintf("%s is in memory, of which %d MB is left %s", folder.Path, r.Memory/1e6, r.Limit))
		default:
			budget := min(size*2/3-own, (r.Memory-least)/4)
			return Plan{Space: &Space{Dir: folder.Path, Budget: budget}, Tight: r.Memory < 2*size+own, Spare: (r.Memory - least) / 2}, nil
		}
	}
	return Plan{}, fmt.Errorf("there is no room for %d MB of working data (%s); set TMPDIR to a folder on a disk with room", files/1e6, strings.Join(reasons, "; "))
}

// memoryLeft reads the least that the machine or any of jsprof's control groups has left. root is the file system's.
// Cached files that are in use count as left only atLast, since their users would slow down without them.
func memoryLeft(root fs.FS, atLast bool) (left int64, limit string) {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return string(text)
	}
	left, limit = math.MaxInt64, "on this machine"
	if kB := field(read("proc/meminfo"), "MemAvailable:"); kB > 0 {
		left = kB << 10
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		mount, limits, usage, prefix := "sys/fs/cgroup", []string{"memory.max", "memory.high"}, "memory.current", ""
		switch {
		case len(parts) < 3:
			continue
		case strings.Contains(parts[1], "memory"):
			mount, limits, usage, prefix = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}, "memory.usage_in_bytes", "total_"
		case parts[1] != "":
			continue
		}
		// A container may see its own group as the root, so a folder that is missing is passed over.
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			folder := path.Join(mount, group) + "/"
			for _, name := range limits {
				most := field(read(folder+name), "")
				if most <= 0 {
					continue
				}
				stat := read(folder + "memory.stat")
				cached := field(stat, prefix+"inactive_file ")
				if atLast {
					cached += field(stat, prefix+"active_file ")
				}
				if free := most - max(field(read(folder+usage), "")-cached, 0); free < left {
					left, limit = free, fmt.Sprintf("below the control group's limit of %d MB", most/1e6)
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return left, limit
}

// field returns the number that follows a prefix at the start of a line, or zero.
func field(text, prefix string) int64 {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, _ := strconv.ParseInt(digits, 10, 64)
			return n
		}
	}
	return 0
}
