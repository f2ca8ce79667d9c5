package heapcopy

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/heap/census"
	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/heaptest"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/testenv"
)

func start(t testing.TB, flags ...string) *heaptest.Subject {
	s, err := heaptest.Start(append([]string{testenv.StaticNode(t, "24")}, flags...), "known.cjs")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	if err := s.Do("build"); err != nil {
		t.Fatal(err)
	}
	return s
}

func room(t testing.TB, memory int64) func() scratch.Room {
	folder := t.TempDir()
	return func() scratch.Room {
		return scratch.Room{Memory: memory, Folders: []scratch.Folder{{Path: folder, Free: 1 << 40}}}
	}
}

func checkKnown(t *testing.T, g *graph.Graph, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, row := range census.Take(g).Rows {
		if row.Name == "Ticket" && row.Count == 5000 || row.Name == "Job" && row.Count == 2100 || row.Name == "Interface" {
			found[row.Name] = strings.Join(row.Path, " → ")
		}
	}
	// The keys of Node's own objects are known from the text of its modules, which is outside the heap.
	if !strings.Contains(found["Ticket"], "Registry.byId") || found["Job"] == "" || !strings.Contains(found["Interface"], "Socket._events") {
		t.Errorf("the paths of the classes with the right counts are %q", found)
	}
}

func TestTightRoom(t *testing.T) {
	copied, err := Take(t.Context(), start(t).Process.Pid, room(t, 48<<20))
	if err != nil {
		t.Fatal(err)
	}
	defer copied.Close()
	if left, _ := os.ReadDir(copied.plan.Space.Dir); !copied.plan.Tight || len(left) > 0 {
		t.Errorf("tight: %v; files that others can see: %v", copied.plan.Tight, left)
	}
	g, err := copied.Graph(false)
	checkKnown(t, g, err)
}

func TestTargetExits(t *testing.T) {
	s := start(t)
	_, err := Take(t.Context(), s.Process.Pid, func() scratch.Room {
		s.Stop()
		return room(t, 1<<40)()
	})
	if !errors.Is(err, ErrExited) {
		t.Errorf("got %v, want %v", err, ErrExited)
	}
}

func TestCore(t *testing.T) {
	// gcore also writes what is only reserved, for code and for each thread's allocations.
	t.Setenv("MALLOC_ARENA_MAX", "1")
	s, path := start(t, "--jitless"), filepath.Join(t.TempDir(), "core")
	if out, err := exec.Command(testenv.Installed(t, "gcore"), "-o", path, s.PID()).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.Stop()
	file, err := os.Open(path + "." + s.PID())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	space := scratch.ForFiles()
	defer space.Close()
	data, err := space.Map(file)
	if err != nil {
		t.Fatal(err)
	}
	g, err := FromCore(data, space, false)
	checkKnown(t, g, err)
	if _, err := FromCore(data[:len(data)/2], space, false); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("half a core gives %v", err)
	}
}

// FuzzDamagedHeap overwrites words of a real heap with noise, small numbers and other words of it.
func FuzzDamagedHeap(f *testing.F) {
	copied, err := Take(f.Context(), start(f).Process.Pid, room(f, 1<<40))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(copied.Close)
	f.Add(uint64(1), uint16(100))
	f.Add(uint64(2), uint16(3000))
	heap := copied.mapped[:copied.used]
	sound := string(heap)
	f.Fuzz(func(t *testing.T, seed uint64, words uint16) {
		defer copy(heap, sound)
		random := rand.New(rand.NewPCG(seed, 0))
		word := func() []byte { return heap[8*random.IntN(len(heap)/8):][:8] }
		for range words {
			switch w := word(); random.IntN(3) {
			case 0:
				copy(w, word())
			case 1:
				w[random.IntN(8)] = byte(random.Uint32())
			default:
				copy(w, "\x00\x00\x00\x00\xff\xff\xff\x7f")
			}
		}
		g, err := copied.heaps.Graph(nil, true)
		if err != nil {
			return
		}
		if err := g.Validate(); err != nil {
			t.Fatal(err)
		}
		census.Take(g)
	})
}
