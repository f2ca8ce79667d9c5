package live

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/system/diskcache"
	"github.com/jsprof/jsprof/internal/system/probe"
	"github.com/jsprof/jsprof/internal/system/proc"
)

var _ target.Probing = process{}

type prober struct {
	pid     proc.PID
	mapping target.Mapping
	buildID string
	mayRun  bool
}

func (p process) Prober(m target.Mapping, buildID string, mayRun bool) target.Prober {
	return prober{pid: p.PID, mapping: m, buildID: buildID, mayRun: mayRun}
}

type probed struct {
	target.Target
	*probe.Process
}

func (p prober) Run(what target.Probe, look func(target.Probed) error) error {
	if !p.mayRun {
		return target.ErrNoProbes
	}
	return probe.Run(p.pid, what, func(running *probe.Process) error {
		return look(probed{Target: process{PID: running.PID}, Process: running})
	})
}

// entry returns where a result is kept. A build id can be forged, so one user's file never speaks for another's.
func (p prober) entry(name string) (diskcache.Folder, string) {
	file, err := p.pid.OpenMapped(p.mapping)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return "", ""
	}
	build := p.buildID
	if build == "" {
		build = fmt.Sprintf("%x-%x-%x", stat.Dev, stat.Ino, stat.Ctim.Nano())
	}
	return diskcache.Default(), fmt.Sprintf("%.64s-%d-%s", build, stat.Uid, name)
}

func (p prober) Load(name string) []byte {
	folder, key := p.entry(name)
	return folder.Load(key)
}

func (p prober) Store(name string, data []byte) {
	folder, key := p.entry(name)
	folder.Store(key, data)
}
