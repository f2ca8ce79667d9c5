package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// shell runs a script that prepares files, with its arguments.
func shell(t *testing.T, script string, args ...string) {
	t.Helper()
	if got := testenv.Run(t, staticBuild.command(t, append([]string{"sh", "-ec", script, "sh"}, args...)...)); got.Status != 0 {
		t.Fatal(got.Stderr)
	}
}

func (s setting) mustSeeSpin(t *testing.T, pid int) *recording {
	t.Helper()
	r := s.record(t, "--pid", fmt.Sprint(pid), "--duration", "500ms", "--rate", closeRate)
	if got := percent(r.weight("spin"), r.weight()); got < 80 {
		t.Errorf("%.0f%% of %d samples are in spin\n%s", got, len(r.samples), r.Stderr)
	}
	r.checkFlawed(t, 1)
	return r
}

func TestTargetInOtherNamespaces(t *testing.T) {
	// The program, its source map and Node.js itself exist only in the container's own file system.
	const inside = `mount -t tmpfs tmpfs /mnt; cp "$1" /mnt/node; printf '%s\n//# sourceMappingURL=app.js.map' "$2" > /mnt/app.js
echo '{"version":3,"sources":["original.ts"],"names":[],"mappings":";AAAA;AACA;AACA"}' > /mnt/app.js.map; exec /mnt/node /mnt/app.js`
	for _, s := range []setting{staticBuild.of("24"), unprivileged.of("24"), withoutPerf.of("24"), beforeOpenat2.of("24")} {
		container := start(t, unprivileged.command(t, "unshare", "--map-root-user", "--pid", "--mount", "--fork", "--mount-proc", "sh", "-ec", inside, "sh", s.node(t), spinning))
		if pid := container.number(t); pid != 1 {
			t.Fatalf("the program is process %d in its namespace", pid)
		}
		pid := proc.PID(container.Process.Pid).Family()[1]
		r := s.mustSeeSpin(t, int(pid))
		if out := testenv.JSProf(t, "report", r.path).Stdout; !strings.Contains(out, "/mnt/original.ts") {
			t.Errorf("%v: the container's source map was not applied:\n%s", s, out)
		}
		s.awaitFrame(t, fmt.Sprint(pid), "spin")
		container.stop()
	}
}

func TestDeletedOrReplacedBinary(t *testing.T) {
	s, folder := unprivileged.of("22"), scratch(t)
	shell(t, `cp "$1" "$4/static"; cp "$2" "$4/shared"; cp -P "$3"/*.so* "$4"; chmod -R a+rX "$4"`,
		s.node(t), testenv.Node(t, "24"), testenv.Tool(t, "conda/node24/lib"), folder)
	for name, change := range map[string]string{"static": `rm "$1"/static; cp /bin/true "$1"/static`, "shared": `rm "$1"/libnode.so* "$1"/libuv.so*`} {
		command := s.command(t, filepath.Join(folder, name), "-e", spinning)
		command.Env = append(os.Environ(), "LD_LIBRARY_PATH="+folder)
		target := start(t, command)
		pid := target.number(t)
		shell(t, change, folder)
		s.mustSeeSpin(t, pid)
		staticBuild.mustSeeSpin(t, pid)
		target.stop()
	}
}

// checkEdges checks that the stacks of edges.js lead through built-ins, one of which has the name sort.
func (r *recording) checkEdges(t *testing.T, sort string) {
	t.Helper()
	if r.weight(profile.NameModule, "top", "in_top_builtins", sort, "in_builtins_compare") == 0 {
		t.Errorf("of the %v in top, none is in a function that sort calls", r.weight("top"))
	}
	r.checkFlawed(t, 2)
}

func TestStrippedBinary(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		node := filepath.Join(scratch(t), "node")
		shell(t, `strip -o "$2" "$1"`, s.node(t), node)
		r := s.record(t, "--rate", closeRate, "--", node, workload(t, "edges.js"))
		// Without symbols, a built-in has only the name that JavaScript sees.
		r.checkEdges(t, "sort")
		s.awaitFrame(t, start(t, s.command(t, node, workload(t, "stuck.js"))).pid(), stuckPattern)
	}, staticBuild)
}

func TestUnsupportedNodeIsRefusedWithWhatWorks(t *testing.T) {
	s := setting{major: "18", shared: true}
	target := start(t, s.command(t, s.node(t), "-e", spinning))
	target.line(t)
	for _, wanted := range []string{"V8 10.2", "jsprof record"} {
		s.refusal(t, wanted, "--pid", target.pid())
	}
}

// No build of Node.js for musl is at hand, so this checks what differs there: a C library without call-frame tables.
func TestStacksPassThroughMusl(t *testing.T) {
	const source = `
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }
__attribute__((noinline)) static void work(void) {
  int values[1000];
  char text[32];
  for (int i = 0; i < 1000; i++) { snprintf(text, sizeof text, "%d", rand() % 9999); values[i] = atoi(text); free(malloc(values[i])); }
  qsort(values, 1000, sizeof *values, compare);
}
static void *loop(void *_) { while (clock() < CLOCKS_PER_SEC) work(); return 0; }
int main(void) { pthread_t thread; pthread_create(&thread, 0, loop, 0); loop(0); return pthread_join(thread, 0); }`
	program := filepath.Join(scratch(t), "program")
	shell(t, `printf %s "$1" | musl-gcc -O1 -x c -o "$2" -`, source, program)
	eachSampler(t, func(t *testing.T, s setting) {
		r := s.record(t, "--rate", closeRate, "--", program)
		if got := percent(r.weight("loop", "work"), r.weight()-r.weight(profile.NameKernel)); got < 90 || r.weight("work", "qsort*", "compare") == 0 {
			t.Errorf("%.0f%% of samples are below work, and %v in compare", got, r.weight("compare"))
		}
		r.checkFlawed(t, 2)
	})
}

// With this flag V8 also copies its built-ins, as it does on file systems that it cannot map them from.
func TestCodeMovedToLargePages(t *testing.T) {
	for _, s := range []setting{staticBuild.of("20"), staticBuild.of("22")} {
		target := start(t, s.command(t, s.node(t), "--use-largepages=silent", "-e", spinning))
		s.mustSeeSpin(t, target.number(t))
		target.stop()
	}
}

func TestBuiltinsThatWereCopied(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		// A program that has no name left cannot be mapped a second time.
		const nameless = `cp "$1" "$2/node"; exec 3<"$2/node"; rm "$2/node"; exec /proc/self/fd/3 "$3"`
		r := s.record(t, "--rate", closeRate, "--", "sh", "-ec", nameless, "sh", s.node(t), scratch(t), workload(t, "edges.js"))
		r.checkEdges(t, "Array.prototype.sort")
	}, staticBuild)
}
