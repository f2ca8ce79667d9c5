package heaptest

import (
	"bytes"
	"compress/gzip"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

const secret = "hunter2token"

var majors = []string{"20", "22", "24", "26"}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func start(t *testing.T, node, program string, commands ...string) *Subject {
	t.Helper()
	// A job of the compiler can hold garbage, for a snapshot to count.
	s := must(Start([]string{node, "--no-concurrent-recompilation"}, program))(t)
	t.Cleanup(s.Stop)
	do(t, s, commands...)
	return s
}

func do(t *testing.T, s *Subject, commands ...string) {
	t.Helper()
	for _, command := range commands {
		must(0, s.Do(command))(t)
	}
	// Until it is back in its event loop, a stale word on its stack can keep garbage alive.
	for strings.HasPrefix(proc.PID(s.Process.Pid).Status("State"), "R") {
		time.Sleep(time.Millisecond)
	}
}

func heap(t *testing.T, args ...string) *Report {
	t.Helper()
	return must(ReportOf(exec.Command(testenv.Binary(t), append([]string{"heap", "--json"}, args...)...)))(t)
}

func devTools(t *testing.T, snapshot string) *Report {
	t.Helper()
	testenv.Tool(t, DevTools)
	return must(ReportOf(AskDevTools(testenv.Node(t, "24"), snapshot)))(t)
}

type class struct {
	name  string
	count int64
	path  string
}

// known is the truth of known.cjs. The first few are also in a snapshot of the main thread, with the same paths.
var known = []class{
	{name: "Ticket", count: 5000, path: "known.cjs: registry → Registry.byId → Map → Ticket"},
	{name: "Upload", count: 10, path: "known.cjs: uploads → Array → Upload"},
	{name: "onTicket (known.cjs:22)", count: 300, path: "known.cjs: handlers → Array → onTicket (known.cjs:22)"},
	{name: "Session", count: 1, path: "known.cjs: sessions → {…} → Session"},
	{name: "Attached", count: 200, path: "known.cjs: registry → Registry.byId → Map → Ticket → (its value in a WeakMap) → Attached"},
	{name: "Link", count: 100},
	{name: "Holding", count: 50},
	{name: "Late", count: 3},
	{name: "Foreign", count: 30},
	{name: "Dead"},
	{name: "Exported", count: 40, path: "exports.mjs: exported → Array → Exported"},
	{name: "Job", count: 2100, path: "a worker's [worker eval]: jobs → Array → Job"},
}

const inSnapshot = 11

func check(t *testing.T, r *Report, classes []class) {
	t.Helper()
	for _, want := range classes {
		got := r.Class(want.name)
		if path := strings.Join(got.Path, " → "); got.Count != want.count || want.path != "" && path != want.path {
			t.Errorf("%d of %s by %q, want %d by %q", got.Count, want.name, path, want.count, want.path)
		}
	}
	if got := r.Class("Upload").Retained; got < 10<<20 || got > 11<<20 {
		t.Errorf("ten Buffers of 1 MiB retain %d bytes", got)
	}
}

func TestKnownHeap(t *testing.T) {
	for _, major := range majors {
		for build, node := range map[string]func(testing.TB, string) string{"shared": testenv.Node, "static": testenv.StaticNode} {
			t.Run(build+major, func(t *testing.T) {
				s := start(t, node(t, major), "known.cjs", "build", "litter")
				r := heap(t, "--pid", s.PID())
				check(t, r, known)
				check(t, r, []class{{name: "Released"}, {name: "Pinned", count: 20}})
				if r.Class("string in Ticket.title").Count < 5000 || r.Class("{row, seat}").Count < 5000 || r.Stopped <= 0 {
					t.Error("strings are not listed by their holder, plain objects by their keys, or the stop by its length")
				}
				if build == "static" {
					snapshot := filepath.Join(t.TempDir(), "known")
					do(t, s, "snapshot "+snapshot)
					check(t, heap(t, snapshot), known[:inSnapshot])
				}
				// Now it collects garbage all the time.
				must(0, s.Do("spin"))(t)
				live := slices.DeleteFunc(slices.Clone(known), func(c class) bool { return c.count == 0 })
				check(t, heap(t, "--pid", s.PID()), append(live, class{name: "Local", count: 250}))
			})
		}
	}
}

func TestPagedYoungSpace(t *testing.T) {
	for major, flag := range map[string]string{"20": "--minor-mc", "26": "--minor-ms"} {
		s := must(Start([]string{testenv.Node(t, major), flag}, "known.cjs"))(t)
		t.Cleanup(s.Stop)
		do(t, s, "build")
		check(t, heap(t, "--pid", s.PID()), known)
	}
}

func TestAgreesWithDevTools(t *testing.T) {
	for n, program := range Programs() {
		t.Run(program.Command, func(t *testing.T) {
			testenv.Tool(t, TypeScript)
			s, snapshot := start(t, testenv.Node(t, []string{"24", "22"}[n]), "programs.cjs", program.Command), filepath.Join(t.TempDir(), "v8.heapsnapshot")
			live := heap(t, "--pid", s.PID())
			do(t, s, "snapshot "+snapshot)
			truth := devTools(t, snapshot)
			for source, r := range map[string]*Report{"the process": live, "the snapshot": heap(t, snapshot)} {
				for _, name := range program.Classes {
					got, want := r.Class(name), truth.Class(name)
					if want.Count == 0 || got.Count != want.Count || math.Abs(float64(got.Retained-want.Retained)) > 0.05*float64(want.Retained) {
						t.Errorf("in %s, %d of %s retain %d bytes; for DevTools, %d retain %d", source, got.Count, name, got.Retained, want.Count, want.Retained)
					}
				}
			}
		})
	}
}

func TestLeaksAreNamedFirst(t *testing.T) {
	leaks := []struct {
		command string
		class
	}{
		{command: "cache", class: class{name: "Entry", count: 3000, path: "leaks.cjs: cache → Map → Entry"}},
		{command: "listeners", class: class{name: "onChange (leaks.cjs:38)", count: 3000, path: "leaks.cjs: bus → EventEmitter._events → "}},
		{command: "timer", class: class{name: "Reading", count: 6000, path: "Timeout._onTimeout → tick (leaks.cjs:18) → history → Array → Reading"}},
		{command: "timers", class: class{name: "poll (leaks.cjs:44)", count: 1000, path: "Timeout._onTimeout → poll"}},
		{command: "promises", class: class{name: "Promise", count: 6000, path: "leaks.cjs: waiters → Array → Promise"}},
		{command: "buffers", class: class{name: "Buffer", count: 100, path: "leaks.cjs: chunks → Array → Buffer"}},
		{command: "numbers", class: class{name: "Map", path: "leaks.cjs: totals → Map"}},
	}
	for _, major := range []string{"20", "26"} {
		t.Run(major, func(t *testing.T) {
			s, folder := start(t, testenv.Node(t, major), "leaks.cjs"), t.TempDir()
			before := filepath.Join(folder, "start")
			heap(t, "--pid", s.PID(), "-o", before)
			for _, leak := range leaks {
				do(t, s, leak.command)
				after := filepath.Join(folder, leak.command)
				heap(t, "--pid", s.PID(), "-o", after)
				r := heap(t, before, after)
				// Node itself may hold a few more or fewer Promises and Buffers.
				first, path := r.Rows[0], strings.Join(r.Rows[0].Path, " → ")
				if first.Name != leak.name || math.Abs(float64(first.CountChange-leak.count)) > 5 || !strings.Contains(path, leak.path) {
					t.Errorf("%s: first come %+d of %s by %q, want %+d of %s by %q", leak.command, first.CountChange, first.Name, path, leak.count, leak.name, leak.path)
				}
				if scraps := r.Class("Scrap").Count; scraps > 1 {
					t.Errorf("%s: %d pieces of garbage count", leak.command, scraps)
				}
				before = after
			}
			if r := heap(t, "--pid", s.PID(), "--growth", "10ms"); len(r.Rows) > 0 && r.Rows[0].RetainedChange > 200e3 {
				t.Errorf("with no leak, %+v grew", r.Rows[0])
			}
		})
	}
}

func TestFiles(t *testing.T) {
	s, folder := start(t, testenv.StaticNode(t, "24"), "known.cjs", "build"), t.TempDir()
	path := func(name string) string { return filepath.Join(folder, name) }
	read := func(name string) []byte { return must(os.ReadFile(path(name)))(t) }
	write := func(name string, content []byte) string { return testenv.WriteFile(t, path(name), string(content)) }
	live := heap(t, "--pid", s.PID(), "-o", path("capture"))
	heap(t, "--pid", s.PID(), "--with-values", "-o", path("private"))
	do(t, s, "snapshot "+path("v8"))

	t.Run("a capture is private, and has all", func(t *testing.T) {
		if mode := must(os.Stat(path("capture")))(t).Mode(); mode != 0o600 {
			t.Errorf("its mode is %v", mode)
		}
		if again := heap(t, path("capture")); again.Used != live.Used || len(again.Rows) != len(live.Rows) || again.Stopped != live.Stopped {
			t.Errorf("it has %d bytes in %d rows, and the process %d in %d", again.Used, len(again.Rows), live.Used, len(live.Rows))
		}
	})
	t.Run("DevTools opens an export", func(t *testing.T) {
		heap(t, path("capture"), "-o", path("export.heapsnapshot"))
		opened := devTools(t, path("export.heapsnapshot"))
		for _, name := range []string{"Ticket", "Upload", "Attached", "Job"} {
			if got, want := opened.Class(name), live.Class(name); got.Count != want.Count || got.Retained != want.Retained {
				t.Errorf("DevTools has %+v, want %+v", got, want)
			}
		}
		check(t, heap(t, path("export.heapsnapshot")), known[1:2])
	})
	t.Run("values need their flag", func(t *testing.T) {
		for n, source := range [][]string{{"--pid", s.PID()}, {path("private")}, {path("v8")}} {
			for _, flag := range []string{"--with-values=false", "--with-values"} {
				output := "values" + flag + []string{"0", "1.heapsnapshot", "2"}[n]
				text := testenv.JSProf(t, slices.Concat([]string{"heap", "--top=0", flag, "-o", path(output)}, source)...).Stdout
				if shown, kept := strings.Contains(text, secret), bytes.Contains(read(output), []byte(secret)); shown != kept || shown != (flag == "--with-values") {
					t.Errorf("%s with %s: the secret is shown: %v, and written: %v", source, flag, shown, kept)
				}
			}
		}
	})
	t.Run("wrappings make no difference", func(t *testing.T) {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		must(packer.Write(append([]byte("\ufeff"), bytes.ReplaceAll(read("v8"), []byte("\n"), []byte("\r\n"))...)))(t)
		packer.Close()
		check(t, heap(t, write("wrapped.txt", packed.Bytes())), known[:inSnapshot])
	})
	t.Run("errors", func(t *testing.T) {
		flipped := read("capture")
		flipped[len(flipped)/2]++
		for want, args := range map[string][]string{
			"is an input":                {path("capture"), "-o", path("capture")},
			"cannot create":              {"--pid", s.PID(), "-o", path("no/such/folder")},
			"the capture is cut short":   {write("cut", flipped[:len(flipped)/3])},
			"the capture is corrupt":     {write("flipped", flipped)},
			"heap snapshot is cut short": {write("half", read("v8")[:1<<20])},
			"no heap capture":            {write("other", []byte(`{"nodes":[]}`))},
			"no core file":               {testenv.Binary(t)},
			"no heap of Node.js":         {"--pid", startSleeper(t)},
		} {
			result := testenv.Run(t, exec.Command(testenv.Binary(t), append([]string{"heap"}, args...)...))
			if result.Status != 1 || !strings.Contains(result.Stderr, want) {
				t.Errorf("%s: status %d and %q, want 1 and %q", args, result.Status, result.Stderr, want)
			}
		}
	})
	t.Run("a full disk", func(t *testing.T) {
		for want, args := range map[string]string{"of working data in": "--pid " + s.PID(), "cannot write": path("capture") + " -o " + path("unfinished")} {
			result := testenv.Run(t, exec.Command("sh", "-c", "ulimit -f 100; exec $0 heap "+args, testenv.Binary(t)))
			if _, err := os.Stat(path("unfinished")); result.Status != 1 || !strings.Contains(result.Stderr, want) || err == nil {
				t.Errorf("status %d and %q, want 1, %q and no file", result.Status, result.Stderr, want)
			}
		}
		do(t, s, "ping")
	})
}

func startSleeper(t *testing.T) string {
	s := &Subject{Cmd: exec.Command("sleep", "600")}
	must(0, s.Start())(t)
	t.Cleanup(s.Stop)
	return s.PID()
}

// TestKilledDuringTheStop kills jsprof once it is seen to hold the program. One that gets through unseen has tested nothing, so another is started.
func TestKilledDuringTheStop(t *testing.T) {
	s := start(t, testenv.Node(t, "24"), "programs.cjs", "fill 60")
	target := proc.PID(s.Process.Pid)
	for caught := false; !caught; {
		command, ended := exec.Command(testenv.Binary(t), "heap", "--pid", s.PID()), make(chan error, 1)
		must(0, command.Start())(t)
		go func() { ended <- command.Wait() }()
		for !caught && len(ended) == 0 {
			caught = strings.HasPrefix(target.Status("State"), "t")
		}
		_ = command.Process.Kill()
		if err := <-ended; err != nil && !caught {
			t.Fatal(err)
		}
	}
	do(t, s, "ping")
}
