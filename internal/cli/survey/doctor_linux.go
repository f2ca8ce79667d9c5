package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/inside/logdir"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Diagnose tries each thing that jsprof needs on a child of its own, and reads the process pid too if that is not 0.
// It stops and traces nothing but that child.
func Diagnose(pid int) []Finding {
	child, err := startSubject()
	if err != nil {
		return []Finding{{Subject: "starting a program", Needed: true, Detail: err.Error()}}
	}
	defer child.stop()
	perfEvents := checkPerf(child)
	events, tracing, memory := perfEvents[0], checkPtrace(child, pid), checkMemory(child, pid)
	canSample := events.Works || tracing.Works
	canLaunch := canSample && child.read() == nil
	own := checkOwnSampler(canLaunch)
	// A command can still be launched with the engine's own sampler, but nothing else reaches a running process.
	if pid != 0 || !canLaunch && !own.Works {
		events.Needed, tracing.Needed, memory.Needed, own.Needed = !canSample, !canSample, true, pid == 0
	}
	findings := []Finding{events, tracing, memory}
	if pid != 0 && memory.Works {
		findings = append(findings, checkEngine(pid), checkFiles(pid))
	}
	return slices.Concat(findings, perfEvents[1:], []Finding{own})
}

const sandboxed = "a sandbox such as gVisor stands in for Linux, and keeps back what sampling from outside needs"

var withoutAttaching = []string{"launch the program: jsprof record -- COMMAND", "or, if it listens for a debugger: jsprof record --inspect URL"}

func isFiltered() bool { return proc.Self().Status("Seccomp") == "2" }

// grant lists the ways of getting a capability. Container runtimes' default seccomp
// profiles allow a call to whoever has the capability for it.
func grant(capability string) []string {
	return []string{
		"Docker: docker run --cap-add " + capability + " ...",
		"Kubernetes: securityContext: {capabilities: {add: [" + capability + "]}}",
	}
}

func allowCall(calls, capability string) []string {
	return append(grant(capability),
		"systemd: SystemCallFilter="+calls,
		`a profile of your own: {"names": ["`+strings.ReplaceAll(calls, " ", `", "`)+`"], "action": "SCMP_ACT_ALLOW"}`)
}

// perfCapability returns the capability for perf events, which have had their own since Linux 5.8.
func perfCapability() string {
	if last, known := proc.Setting("kernel.cap_last_cap"); known && last < unix.CAP_PERFMON {
		return "SYS_ADMIN"
	}
	return "PERFMON"
}

// checkPerf returns the finding on perf events, and then those on what they add.
func checkPerf(child *subject) []Finding {
	events := Finding{Subject: "perf events"}
	abilities, err := perf.Try(time.Millisecond)
	paranoid, exists := proc.Setting("kernel.perf_event_paranoid")
	if err == nil {
		err = child.sample("perf")
	}
	switch {
	case err == nil:
		events.Works, events.Detail = true, "the cheapest sampler, which never stops the target"
		return append([]Finding{events}, perfExtras(abilities, paranoid)...)
	case proc.IsEmulated():
		events.Detail = sandboxed
	case !exists && !isFiltered():
		events.Detail = "this kernel has none; jsprof uses ptrace"
	case errors.Is(err, perf.ErrLockedMemory):
		events.Detail = err.Error()
		events.Fixes = []string{"ulimit -l 8192", "Docker: docker run --ulimit memlock=8388608 ...", "systemd: LimitMEMLOCK=8M"}
	case paranoid > 2 && !proc.HasCapability(unix.CAP_SYS_ADMIN) && (errors.Is(err, unix.EACCES) || isFiltered()):
		// Levels above 2 come from a patch of Debian's and Ubuntu's, which is older than CAP_PERFMON.
		events.Detail = fmt.Sprintf("kernel.perf_event_paranoid is %d, which on Debian and Ubuntu admits only CAP_SYS_ADMIN; CAP_PERFMON does not pass", paranoid)
		events.Fixes = append([]string{"on the host: sudo sysctl kernel.perf_event_paranoid=2", "or run jsprof with sudo"}, grant("SYS_ADMIN")...)
		if !errors.Is(err, unix.EACCES) {
			events.Detail = "a seccomp filter denies perf_event_open, and " + events.Detail
			events.Fixes = append(grant("SYS_ADMIN"), "or on the host: sudo sysctl kernel.perf_event_paranoid=2, and then allow the call with CAP_"+perfCapability())
		}
	case isFiltered():
		events.Detail, events.Fixes = "a seccomp filter denies perf_event_open", allowCall("perf_event_open", perfCapability())
	default:
		events.Detail = fmt.Sprintf("%v; a security module such as SELinux or AppArmor may deny them", err)
	}
	return []Finding{events}
}

func perfExtras(abilities perf.Abilities, paranoid int) []Finding {
	kernel := Finding{Subject: "kernel time", Works: abilities.SeesKernel, Detail: "charged to the stack that caused it"}
	if !kernel.Works {
		kernel.Detail = fmt.Sprintf("shown as one (kernel) row, since kernel.perf_event_paranoid is %d and jsprof lacks CAP_%s", paranoid, perfCapability())
		kernel.Fixes = append([]string{"sudo sysctl kernel.perf_event_paranoid=1", "or run jsprof with sudo"}, grant(perfCapability())...)
	}
	deopts := Finding{Subject: "deoptimizations", Works: abilities.Breakpoint == nil, Detail: "recorded through a hardware breakpoint"}
	if !deopts.Works {
		deopts.Detail = fmt.Sprintf("the kernel gives no hardware breakpoint (%v)", abilities.Breakpoint)
	}
	return []Finding{kernel, deopts}
}

func checkPtrace(child *subject, pid int) Finding {
	f := Finding{Subject: "ptrace"}
	held, denied := ptrace.HeldBy(pid), ptrace.Allowed()
	err := denied
	if err == nil {
		err = child.sample("ptrace")
	}
	switch {
	case proc.IsEmulated():
		f.Detail, f.Fixes = sandboxed, withoutAttaching
	case denied != nil && isFiltered():
		f.Detail, f.Fixes = "a seccomp filter denies ptrace", allowCall("ptrace", "SYS_PTRACE")
	case err != nil:
		f.Detail = err.Error()
	case pid != 0 && held != nil:
		f.Detail, f.Fixes = held.Error(), []string{"detach the debugger, or use perf events, which need no tracer"}
	default:
		f.Works, f.Detail = true, "for dump, and the sampler where perf events are denied"
	}
	return f
}

func checkMemory(child *subject, pid int) Finding {
	f := Finding{Subject: "reading memory"}
	scope, _ := proc.Setting("kernel.yama.ptrace_scope")
	capable := proc.HasCapability(unix.CAP_SYS_PTRACE)
	asRoot := append([]string{"sudo " + os.Args[0] + " ..."}, grant("SYS_PTRACE")...)
	target := proc.PID(pid)
	err := child.read()
	if pid != 0 {
		err = target.CheckReadable()
	}
	switch {
	case proc.Self().CheckReadable() != nil:
		f.Detail, f.Fixes = "neither process_vm_readv nor /proc/PID/mem is allowed", allowCall("process_vm_readv", "SYS_PTRACE")
	case scope >= 3:
		f.Detail, f.Fixes = "kernel.yama.ptrace_scope is 3, which holds until the next boot", withoutAttaching
	case errors.Is(err, unix.ESRCH):
		f.Detail = fmt.Sprintf("there is no process %d in this PID namespace", pid)
		f.Fixes = []string{"jsprof ps", "Docker: docker run --pid container:NAME ...", "Kubernetes: shareProcessNamespace: true, or kubectl debug --target CONTAINER"}
	case err != nil && pid != 0 && !capable && !ownedByUser(target):
		uid, _, _ := strings.Cut(target.Status("Uid"), "\t")
		f.Detail, f.Fixes = fmt.Sprintf("process %d belongs to user %s, or has more rights, and jsprof lacks CAP_SYS_PTRACE", pid, uid), asRoot
	case scope > 0 && !capable && (err != nil || pid == 0):
		f.Detail = fmt.Sprintf("kernel.yama.ptrace_scope is %d, and jsprof lacks CAP_SYS_PTRACE", scope)
		f.Fixes = append([]string{"sudo sysctl kernel.yama.ptrace_scope=0"}, asRoot...)
		if scope == 1 && pid == 0 {
			f.Detail += ", so it can launch a command but not attach"
		}
	case err != nil && appArmorProfile() != "":
		f.Detail = fmt.Sprintf("%v: the AppArmor profile %s may allow it only among its own processes", err, appArmorProfile())
		f.Fixes = []string{"Docker: docker run --security-opt apparmor=unconfined ...", "Kubernetes: securityContext: {appArmorProfile: {type: Unconfined}}"}
	case err != nil:
		f.Detail = fmt.Sprintf("%v: the process has capabilities or a user namespace that jsprof lacks, or a security module denies it", err)
		f.Fixes = asRoot
	case pid != 0:
		f.Works, f.Detail = true, fmt.Sprintf("process %d", pid)
	case capable:
		f.Works, f.Detail = true, "of any process"
	default:
		f.Works, f.Detail = true, "of your own processes"
	}
	if f.Works && proc.IsCallDenied() {
		f.Detail += ", through /proc/PID/mem, since process_vm_readv is not allowed"
	}
	return f
}

// appArmorProfile returns the profile that is enforced on jsprof, or "".
func appArmorProfile() string {
	text, _ := os.ReadFile("/proc/self/attr/current")
	if name, enforced := strings.CutSuffix(strings.TrimSpace(string(text)), " (enforce)"); enforced {
		return name
	}
	return ""
}

// checkFiles opens the process's own program, as a source map would be opened.
func checkFiles(pid int) Finding {
	f := Finding{Subject: "the process's files"}
	files, err := proc.PID(pid).Files()
	if err == nil {
		var file fs.File
		if file, err = files.Open(proc.PID(pid).Executable()); err == nil {
			file.Close()
		}
	}
	switch {
	case err == nil:
		f.Works, f.Detail = true, "for source maps and the names of services, inside its own root"
	case errors.Is(err, fs.ErrPermission):
		f.Detail = fmt.Sprintf("%v; jsprof reads them with the rights of the process's user", err)
		f.Fixes = slices.Concat(grant("SETUID"), grant("SETGID"))
	default:
		f.Detail = err.Error()
	}
	return f
}

func checkOwnSampler(hasBetter bool) Finding {
	f := Finding{Subject: "the engine's own sampler", Works: true, Detail: "for Bun, browsers and other versions of Node.js"}
	if !hasBetter {
		f.Detail = "'jsprof record -- COMMAND' uses it here"
	}
	if _, err := logdir.PrivateFolder("logs"); err != nil {
		f.Works, f.Detail = false, err.Error()
		f.Fixes = []string{"Docker: docker run --tmpfs /tmp ...", "Kubernetes: mount an emptyDir volume at /tmp"}
	}
	return f
}

// ownedByUser goes by a file in /proc, which root owns if the process is setuid or not dumpable.
func ownedByUser(pid proc.PID) bool {
	var stat unix.Stat_t
	return unix.Stat(pid.Path("mem"), &stat) == nil && int(stat.Uid) == os.Getuid()
}

func checkEngine(pid int) Finding {
	f := Finding{Subject: "engine", Needed: true}
	walker := pipeline.NewWalker()
	walker.Probes = true
	version, err := walker.Check(pid)
	if withJSC, err := checkJSC(walker, pid, version, err); withJSC != "" {
		if f.Works, f.Detail = err == nil, strings.TrimSpace(fmt.Sprintf("JavaScriptCore in %s %s", withJSC, version)); err != nil {
			f.Detail, f.Fixes = err.Error(), []string{"launch it: jsprof record -- COMMAND"}
		}
		return f
	}
	_, unsupported := errors.AsType[*v8.UnsupportedError](err)
	switch {
	case err == nil:
		f.Works, f.Detail = true, fmt.Sprintf("V8 %s on %s", version, runtime.GOARCH)
	case unsupported || errors.Is(err, walk.ErrNoEngine):
		f.Detail, f.Fixes = err.Error(), []string{"launch it: jsprof record --sampler engine -- COMMAND", "or, if it listens for a debugger: jsprof record --inspect URL"}
	default:
		f.Detail, f.Fixes = err.Error(), []string{"run jsprof as root, which can open a deleted file through /proc/PID/map_files"}
	}
	return f
}
