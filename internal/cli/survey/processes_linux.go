package survey

import (
	"cmp"
	"errors"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Processes returns the processes that run JavaScript, the busiest first.
func Processes() ([]Process, error) {
	pids, err := proc.All()
	if err != nil {
		return nil, err
	}
	found, walker := []Process{}, pipeline.NewWalker()
	for _, pid := range pids {
		if p, ok := describe(walker, pid); ok {
			found = append(found, p)
		}
	}
	measureCPU(found)
	slices.SortFunc(found, func(a, b Process) int { return cmp.Or(cmp.Compare(b.CPU, a.CPU), a.PID-b.PID) })
	return found, nil
}

// describe knows Node.js by the engine in its memory, whatever it is called, and other runtimes by name.
func describe(walker *walk.Walker, pid proc.PID) (Process, bool) {
	line, _ := os.ReadFile(pid.Path("cmdline"))
	if len(line) == 0 {
		return Process{}, false
	}
	args := strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")
	p := Process{PID: int(pid), Executable: pid.Executable()}
	runtime := switches.ByName(cmp.Or(p.Executable, args[0]))
	if runtime == switches.Other && p.Executable == "" && pid.Name() == "MainThread" {
		runtime = switches.Node
	}
	version, err := walker.Check(int(pid))
	withJSC, err := checkJSC(walker, int(pid), version, err)
	if withJSC != switches.Other {
		runtime, version = withJSC, ""
	}
	unsupported, isUnsupported := errors.AsType[*v8.UnsupportedError](err)
	// A program that Deno has compiled, for one, goes by another name.
	if runtime == switches.Other && isUnsupported {
		runtime = switches.Runtime(unsupported.Runtime.String())
	} else if runtime == switches.Other && err == nil {
		if binary, isV8 := walker.BinaryIn(int(pid)).(*v8.Binary); isV8 {
			runtime = switches.Runtime(binary.Runtime().String())
		}
	}
	if runtime == switches.Chromium && !pid.IsRenderer() {
		return p, false
	}
	// Listing runs no program, but attaching would calibrate it.
	if isUnsupported && errors.Is(err, target.ErrNoProbes) {
		version, err = unsupported.Version, nil
	}
	switch {
	case err == nil:
		runtime, p.Engine = cmp.Or(runtime, switches.Node), version
		if err := pid.CheckReadable(); err != nil {
			p.Problem = "permission denied"
		}
	case isUnsupported:
		runtime, p.Engine, p.Problem = cmp.Or(runtime, switches.Node), unsupported.Version, "unsupported version"
	case runtime == switches.Other:
		return p, false
	case pid.CheckReadable() != nil:
		p.Problem = "permission denied"
	default:
		p.Problem = "only when launched by jsprof"
	}
	p.Runtime, p.Attachable = string(runtime), p.Problem == ""
	_, p.Parent, _ = pid.Lineage()
	p.User, _, _ = strings.Cut(pid.Status("Uid"), "\t")
	if account, err := user.LookupId(p.User); err == nil {
		p.User = account.Username
	}
	if runtime == switches.Node {
		args[0] = "node"
	}
	p.Script = proc.ScriptOf(args, func(path string) bool {
		base := pid.Path("cwd")
		if filepath.IsAbs(path) {
			base = pid.Path("root")
		}
		info, err := os.Stat(base + "/" + path)
		return err == nil && info.Mode().IsRegular()
	})
	worker, script := pid.Worker()
	p.Worker, p.Script = worker, cmp.Or(script, p.Script)
	return p, true
}

func measureCPU(processes []Process) {
	if len(processes) == 0 {
		return
	}
	before, start := make([]time.Duration, len(processes)), time.Now()
	for i, p := range processes {
		before[i] = proc.PID(p.PID).CPUTime()
	}
	time.Sleep(100 * time.Millisecond)
	for i := range processes {
		processes[i].CPU = math.Round(100 * max(proc.PID(processes[i].PID).CPUTime()-before[i], 0).Seconds() / time.Since(start).Seconds())
	}
}
