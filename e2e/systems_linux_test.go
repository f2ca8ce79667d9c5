package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

// This file tries the Linux that users have: sandboxes, old kernels and other distributions' settings.

var beforeOpenat2 = setting{denied: "openat2=ENOSYS"}

func briefInlined(t *testing.T) string {
	t.Helper()
	return publish(t, testenv.WriteFile(t, filepath.Join(t.TempDir(), "brief.js"), testenv.BriefInlined(t)), "brief.js")
}

func (r *recording) checkInlined(t *testing.T, sampler string) {
	t.Helper()
	if r.Status != 0 || r.Meta.Sampler != sampler {
		t.Fatalf("exit status %d, sampled with %q, want %s\n%s", r.Status, r.Meta.Sampler, sampler, r.Stderr)
	}
	r.checkShares(t, map[string]float64{"light": 1, "heavy": 3})
	r.checkFlawed(t, 2)
}

// after has a command run in a mount namespace of its own, which a script has prepared.
func after(script string, command *exec.Cmd) *exec.Cmd {
	args := []string{"--mount", "sh", "-ec", script + "\nexec \"$@\"", "sh"}
	if os.Geteuid() != 0 {
		args = append([]string{"--map-root-user"}, args...)
	}
	outer := exec.Command("unshare", append(args, command.Args...)...)
	outer.Env, outer.Dir, outer.SysProcAttr = command.Env, command.Dir, command.SysProcAttr
	return outer
}

// showing returns a script for after that shows these values in place of the kernel's settings, and drops every capability.
func showing(settings ...string) string {
	script := "mount -t tmpfs tmpfs /proc/sys/kernel; mkdir /proc/sys/kernel/yama\n"
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		script += fmt.Sprintf("echo %s >/proc/sys/kernel/%s\n", value, name)
	}
	return script + `set -- setpriv --bounding-set -all --inh-caps -all "$@"`
}

// recordAfter records a command where a script has run. $OUT is the folder of the recording.
func (s setting) recordAfter(t *testing.T, script string, args ...string) *recording {
	t.Helper()
	folder := scratch(t)
	path := filepath.Join(folder, "out.jsprof")
	result := testenv.Run(t, after("OUT="+folder+"\n"+script, s.jsprof(t, append([]string{"record", "-o", path}, args...)...)))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("exit status %d and no recording:\n%s", result.Status, result.Stderr)
	}
	r := load(t, path)
	r.Result = result
	return r
}

func TestMemoryIsReadWithoutProcessVMReadv(t *testing.T) {
	for _, denied := range []string{"process_vm_readv", "perf_event_open process_vm_readv=ENOSYS"} {
		s := setting{major: "24", unprivileged: true, denied: denied}
		s.record(t, "--", "sh", "-c", `"$@"; true`, "sh", s.node(t), briefInlined(t)).checkInlined(t, s.sampler())
		target := start(t, s.command(t, s.node(t), "-e", spinning))
		s.awaitFrame(t, target.line(t), "spin")
		target.stop()
	}
}

func TestEngineSamplesWhereNoMemoryMayBeRead(t *testing.T) {
	s := staticBuild.of("22")
	r := s.recordAfter(t, showing("yama/ptrace_scope=2"), "--", s.node(t), briefInlined(t))
	if r.checkInlined(t, "engine"); !r.noted("ptrace_scope is 2") {
		t.Errorf("notes: %q", r.Notes)
	}
	if os.Geteuid() == 0 {
		// This is what "setcap cap_net_bind_service=p" stores.
		capability := append([]byte{0, 0, 0, 2, 0, 1 << (unix.CAP_NET_BIND_SERVICE - 8)}, make([]byte, 14)...)
		node := filepath.Join(scratch(t), "node")
		shell(t, `cp "$1" "$2"`, s.node(t), node)
		if err := unix.Setxattr(node, "security.capability", capability, 0); err != nil {
			t.Fatal(err)
		}
		asNobody := fmt.Sprintf(`set -- setpriv --reuid %d --regid %[1]d --clear-groups "$@"`, nobody)
		s.recordAfter(t, asNobody, "--", node, briefInlined(t)).checkInlined(t, "engine")
	}
}

func TestUnderGVisor(t *testing.T) {
	s := staticBuild.of("22")
	args := []string{testenv.Installed(t, "runsc"), "--network=none", "--ignore-cgroups", "--root=" + scratch(t)}
	if os.Geteuid() != 0 {
		args = append(args, "--rootless")
	}
	// What the sandbox writes stays inside it, so the recording leaves by standard output.
	const script = `"$0" doctor >&2; "$0" record -o /tmp/out.jsprof -- "$@"; cat /tmp/out.jsprof`
	result := testenv.Run(t, s.command(t, append(args, "do", "sh", "-ec", script, publish(t, testenv.Binary(t), "jsprof"), s.node(t), briefInlined(t))...))
	if result.Status != 0 || !strings.Contains(result.Stderr, "no    ptrace: a sandbox such as gVisor") || strings.Contains(result.Stderr, "seccomp") {
		t.Fatalf("exit status %d\n%s", result.Status, result.Stderr)
	}
	load(t, testenv.WriteFile(t, filepath.Join(scratch(t), "out.jsprof"), result.Stdout)).checkInlined(t, "engine")
}

func TestReadOnlyHomeAndTemporaryFolder(t *testing.T) {
	const readOnly = `mount --bind "$OUT" "$OUT"; export HOME=/usr; unset XDG_CACHE_HOME XDG_RUNTIME_DIR TMPDIR
for folder in /tmp /usr /var/cache; do mount --rbind $folder $folder; mount -o remount,bind,ro $folder; done
mount -t tmpfs -o noexec,`
	// On Node.js 24, V8's own tables can mix up the two loops of this workload.
	s := staticBuild.of("22")
	command := []string{"--", "sh", "-c", `"$@"; true`, "sh", s.node(t), briefInlined(t)}
	s.recordAfter(t, readOnly+"ro tmpfs /dev/shm", command...).checkInlined(t, "perf")
	// Docker's --read-only leaves /dev/shm, which is enough for an engine's log.
	s.recordAfter(t, readOnly+"rw tmpfs /dev/shm", "--sampler", "engine", "--", s.node(t), briefInlined(t)).checkInlined(t, "engine")
}

// twoCPUs returns two that the tests may run on.
func twoCPUs(t *testing.T) (cpus []int) {
	t.Helper()
	testenv.Needs(t, "two CPUs")
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		t.Fatalf("this test needs two CPUs: %v", err)
	}
	for cpu := 0; len(cpus) < 2; cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func TestRewrittenListOfCPUs(t *testing.T) {
	s, cpus := staticBuild.of("24"), twoCPUs(t)
	asLxcfs := fmt.Sprintf(`echo %d >"$OUT/online"; mount --bind "$OUT/online" /sys/devices/system/cpu/online`, cpus[0])
	s.recordAfter(t, asLxcfs, "--", "taskset", "-c", fmt.Sprint(cpus[1]), s.node(t), briefInlined(t)).checkInlined(t, "perf")
}

// To jsprof, a CPU that it may not move to is as good as one that is not there yet.
func TestCPUThatIsAddedLater(t *testing.T) {
	const program = `
function burn(ms) { const start = process.cpuUsage().user; while (process.cpuUsage().user - start < 1000 * ms) for (let i = 0; i < 1e6; i++); }
function early() { burn(10); }
function moved() { burn(10); }
function measured() { burn(1000); }
const steps = [early, moved];
let step = 0;
process.on('SIGWINCH', () => step++);
console.log(process.pid);
(function next() {
  if (step < steps.length) return steps[step](), setImmediate(next);
  const start = process.cpuUsage();
  measured();
  const { user, system } = process.cpuUsage(start);
  console.log(user + system);
})();`
	s, cpus, path := setting{major: "24", denied: "sched_setaffinity"}, twoCPUs(t), filepath.Join(scratch(t), "out.jsprof")
	command := s.jsprof(t, "record", "-o", path, "--", s.node(t), "--single-threaded", "-e", program)
	jsprof := start(t, after(fmt.Sprintf(`set -- taskset -c %d "$@"`, cpus[0]), command))
	pid := jsprof.number(t)
	awaitSamples(t, path, "early")
	var added unix.CPUSet
	added.Set(cpus[1])
	threads, _ := proc.PID(pid).Threads()
	for _, tid := range threads {
		if err := unix.SchedSetaffinity(int(tid), &added); err != nil {
			t.Fatal(err)
		}
	}
	_ = syscall.Kill(pid, syscall.SIGWINCH)
	awaitSamples(t, path, "moved")
	_ = syscall.Kill(pid, syscall.SIGWINCH)
	truth := time.Duration(jsprof.number(t)) * time.Microsecond
	if status := jsprof.status(); status != 0 {
		t.Fatalf("exit status %d\n%s", status, jsprof.stderr.String())
	}
	// With one of a thread's two clocks missing on that CPU, it would be under 73%.
	if r := load(t, path); r.weight("measured") < truth*85/100 {
		t.Errorf("%v of %v were sampled\n%s", r.weight("measured"), truth, jsprof.stderr.String())
	}
}

func TestDoctorsFixSuitsTheDistribution(t *testing.T) {
	for _, c := range []struct{ system, denied, script, want, wrong string }{
		{"Debian", "perf_event_open=EACCES", showing("perf_event_paranoid=3"), "--cap-add SYS_ADMIN", "--cap-add PERFMON"},
		{"Docker on Ubuntu", "perf_event_open", showing("perf_event_paranoid=4"), "--cap-add SYS_ADMIN", "--cap-add PERFMON"},
		{"Docker on Linux 5.4", "perf_event_open", showing("perf_event_paranoid=2", "cap_last_cap=37"), "--cap-add SYS_ADMIN", "PERFMON"},
		{"Docker on Fedora", "perf_event_open", showing("perf_event_paranoid=2", "cap_last_cap=40"), "--cap-add PERFMON", "SYS_ADMIN"},
	} {
		got := testenv.Run(t, after(c.script, setting{denied: c.denied}.jsprof(t, "doctor")))
		if got.Status != 0 || !strings.Contains(got.Stdout, c.want) || strings.Contains(got.Stdout, c.wrong) || !strings.Contains(got.Stdout, "ok    ptrace") {
			t.Errorf("%s: %+v", c.system, got)
		}
	}
}

func TestDoctorFailsOnlyIfNothingCouldBeProfiled(t *testing.T) {
	s := setting{major: "24", denied: "perf_event_open ptrace"}
	target := start(t, staticBuild.command(t, s.node(t), "-e", spinning))
	pid := target.line(t)
	if got := testenv.Run(t, s.jsprof(t, "doctor", "--pid", pid)); got.Status != 1 || !strings.Contains(got.Stdout, "FAIL  ptrace: a seccomp filter") {
		t.Errorf("with no way to attach: %+v", got)
	}
	if got := testenv.Run(t, beforeOpenat2.jsprof(t, "doctor", "--pid", pid)); got.Status != 0 || !strings.Contains(got.Stdout, "ok    the process's files") {
		t.Errorf("with every way: %+v", got)
	}
}
