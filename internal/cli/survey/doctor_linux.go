package survey

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Diagnose tries each thing that jsprof needs, on a process if pid is not 0.
// It stops and traces nothing.
func Diagnose(pid int) []Finding {
	perfEvents := checkPerf()
	findings := []Finding{perfEvents[0], checkPtrace(pid), checkMemory(pid)}
	if !findings[0].Works && !findings[1].Works {
		findings[0].Needed, findings[1].Needed = true, true
	}
	if pid != 0 && findings[2].Works {
		findings = append(findings, checkEngine(pid))
	}
	return append(findings, perfEvents[1:]...)
}

func setting(name string) (int, bool) {
	text, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	value, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return value, err == nil
}

func hasCapability(capability int) bool {
	bits, _ := strconv.ParseUint(proc.Self().Status("CapEff"), 16, 64)
	return bits>>capability&1 != 0
}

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

// checkPerf returns the finding on perf events, and then those on what they add.
func checkPerf() []Finding {
	events := Finding{Subject: "perf events"}
	abilities, err := perf.Try(time.Millisecond)
	paranoid, exists := setting("kernel.perf_event_paranoid")
	privileged := hasCapability(unix.CAP_PERFMON) || hasCapability(unix.CAP_SYS_ADMIN)
	switch {
	case err == nil:
		events.Works, events.Detail = true, "the cheapest sampler, which never stops the target"
		return append([]Finding{events}, perfExtras(abilities, paranoid)...)
	case !exists && !isFiltered():
		events.Detail = "this kernel has none; jsprof uses ptrace"
	case errors.Is(err, perf.ErrLockedMemory):
		events.Detail = err.Error()
		events.Fixes = []string{"ulimit -l 8192", "Docker: docker run --ulimit memlock=8388608 ...", "systemd: LimitMEMLOCK=8M"}
	case paranoid > 2 && !privileged && errors.Is(err, unix.EACCES):
		events.Detail = fmt.Sprintf("kernel.perf_event_paranoid is %d, and jsprof lacks CAP_PERFMON", paranoid)
		events.Fixes = append([]string{"sudo sysctl kernel.perf_event_paranoid=2", "or run jsprof with sudo"}, grant("PERFMON")...)
	case isFiltered():
		events.Detail, events.Fixes = "a seccomp filter denies perf_event_open", allowCall("perf_event_open", "PERFMON")
	default:
		events.Detail = fmt.Sprintf("%v; a security module such as SELinux or AppArmor may deny them", err)
	}
	return []Finding{events}
}

func perfExtras(abilities perf.Abilities, paranoid int) []Finding {
	kernel := Finding{Subject: "kernel time", Works: abilities.SeesKernel, Detail: "charged to the stack that caused it"}
	if !kernel.Works {
		kernel.Detail = fmt.Sprintf("shown as one (kernel) row, since kernel.perf_event_paranoid is %d and jsprof lacks CAP_PERFMON", paranoid)
		kernel.Fixes = append([]string{"sudo sysctl kernel.perf_event_paranoid=1", "or run jsprof with sudo"}, grant("PERFMON")...)
	}
	deopts := Finding{Subject: "deoptimizations", Works: abilities.Breakpoint == nil, Detail: "recorded through a hardware breakpoint"}
	if !deopts.Works {
		deopts.Detail = fmt.Sprintf("the kernel gives no hardware breakpoint (%v)", abilities.Breakpoint)
	}
	return []Finding{kernel, deopts}
}

func checkPtrace(pid int) Finding {
	f := Finding{Subject: "ptrace"}
	held := ptrace.HeldBy(pid)
	switch err := ptrace.Allowed(); {
	case err != nil && isFiltered():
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

func checkMemory(pid int) Finding {
	f := Finding{Subject: "reading memory", Needed: true}
	scope, _ := setting("kernel.yama.ptrace_scope")
	capable := hasCapability(unix.CAP_SYS_PTRACE)
	asRoot := append([]string{"sudo " + os.Args[0] + " ..."}, grant("SYS_PTRACE")...)
	target := proc.PID(pid)
	var err error
	if pid != 0 {
		err = target.CheckReadable()
	}
	switch {
	case proc.Self().CheckReadable() != nil:
		f.Detail, f.Fixes = "a seccomp filter denies process_vm_readv", allowCall("process_vm_readv", "SYS_PTRACE")
	case scope >= 3:
		f.Detail, f.Fixes = "kernel.yama.ptrace_scope is 3, which holds until the next boot", []string{"jsprof record --sampler engine -- COMMAND"}
	case errors.Is(err, unix.ESRCH):
		f.Detail = fmt.Sprintf("there is no process %d in this PID namespace", pid)
		f.Fixes = []string{"jsprof ps", "Docker: docker run --pid container:NAME ...", "Kubernetes: shareProcessNamespace: true, or kubectl debug --target CONTAINER"}
	case err != nil && !capable && !ownedByUser(target):
		uid, _, _ := strings.Cut(target.Status("Uid"), "\t")
		f.Detail, f.Fixes = fmt.Sprintf("process %d belongs to user %s, or has more rights, and jsprof lacks CAP_SYS_PTRACE", pid, uid), asRoot
	case scope > 0 && !capable && (err != nil || pid == 0):
		f.Detail = fmt.Sprintf("kernel.yama.ptrace_scope is %d, and jsprof lacks CAP_SYS_PTRACE", scope)
		f.Fixes = append([]string{"sudo sysctl kernel.yama.ptrace_scope=0"}, asRoot...)
		if scope == 1 && pid == 0 {
			f.Needed, f.Detail = false, f.Detail+", so it can launch a command but not attach"
		}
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
	return f
}

// ownedByUser goes by a file in /proc, which root owns if the process is setuid or not dumpable.
func ownedByUser(pid proc.PID) bool {
	var stat unix.Stat_t
	return unix.Stat(pid.Path("mem"), &stat) == nil && int(stat.Uid) == os.Getuid()
}

func checkEngine(pid int) Finding {
	f := Finding{Subject: "engine", Needed: true}
	version, err := pipeline.NewWalker().Check(pid)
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
