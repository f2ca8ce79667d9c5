package scratch

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

func TestArraysAreZeroAndApart(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		space := &Space{Dir: folder, Budget: 1 << 20}
		defer space.Close()
		var arrays [][]uint32
		for mark, size := range rapid.SliceOfN(rapid.IntRange(1, 150_000), 1, 6).Draw(t, "sizes") {
			array := Make[uint32](space, size)
			if len(array) != size || slices.Max(array) != 0 {
				t.Fatalf("an array of %d is not %d zeros", len(array), size)
			}
			for n := range array {
				array[n] = uint32(mark + 1)
			}
			if rapid.Bool().Draw(t, "free") {
				Free(space, array)
			} else {
				arrays = append(arrays, Append(space, array, uint32(mark+1)))
			}
		}
		for _, array := range arrays {
			if slices.Min(array) != slices.Max(array) {
				t.Fatal("two arrays overlap")
			}
		}
	})
}

func TestMemoryLeft(t *testing.T) {
	const machine = "MemTotal: 9000000 kB\nMemAvailable:    8000000 kB\n"
	for name, c := range map[string]struct {
		files  map[string]string
		want   int64
		atLast bool
	}{
		"no limit": {want: 8000000 << 10, files: map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}},
		"a parent's limit": {want: 300, files: map[string]string{
			"proc/self/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/app/memory.max": "5000\n", "sys/fs/cgroup/pod/memory.max": "1000\n",
			"sys/fs/cgroup/pod/memory.current": "900\n", "sys/fs/cgroup/pod/memory.stat": "anon 700\ninactive_file 200\n",
		}},
		"files in use, at last": {want: 350, atLast: true, files: map[string]string{
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "1000\n", "sys/fs/cgroup/memory.current": "900\n", "sys/fs/cgroup/memory.stat": "inactive_file 200\nactive_file 50\n",
		}},
		"version 1, seen from a container": {want: 100, files: map[string]string{
			"proc/self/cgroup": "4:memory:/docker/1f\n3:cpu:/\n0::/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "900\n",
		}},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte(machine)}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, _ := memoryLeft(root, c.atLast); got != c.want {
			t.Errorf("%s: %d bytes left, want %d", name, got, c.want)
		}
	}
}

func TestPlan(t *testing.T) {
	const gb = 1 << 30
	disk, tmpfs := Folder{Path: "disk", Free: 100 * gb}, Folder{Path: "tmpfs", Free: 100 * gb, InMemory: true}
	for _, c := range []struct {
		room         Room
		dir, refusal string
		tight        bool
	}{
		{room: Room{Memory: 16 * gb, Folders: []Folder{tmpfs, disk}}, dir: "tmpfs"},
		{room: Room{Memory: 3 * gb, Folders: []Folder{tmpfs, disk}}, dir: "disk"},
		{room: Room{Memory: gb / 4, Folders: []Folder{tmpfs, disk}}, dir: "disk", tight: true},
		{room: Room{Memory: gb / 4, Folders: []Folder{tmpfs}}, refusal: "tmpfs is in memory"},
		{room: Room{Memory: 16 * gb, Folders: []Folder{{Path: "full", Free: gb}}}, refusal: "full has 1073 MB free"},
		{room: Room{Memory: gb / 32, Folders: []Folder{disk}}, refusal: "only 33 MB of memory is left"},
	} {
		plan, err := c.room.Plan(gb)
		switch {
		case err != nil && (c.refusal == "" || !strings.Contains(err.Error(), c.refusal)):
			t.Errorf("%+v is refused: %v", c.room, err)
		case err == nil && (plan.Space.Dir != c.dir || plan.Tight != c.tight || plan.Space.Budget >= min(gb, c.room.Memory/2)):
			t.Errorf("%+v gives %+v, tight: %v", c.room, plan.Space, plan.Tight)
		}
	}
}
