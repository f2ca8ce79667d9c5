package live

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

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

	// mutex guards the rest, which lets a calibration that has begun outlast its process.
	mutex   sync.Mutex
	model   *probe.Model
	modelAt time.Time
	// build begins the key of each entry in the cache.
	build string
}

func (p process) Prober(m target.Mapping, buildID string, mayRun bool) target.Prober {
	return &prober{pid: p.PID, mapping: m, buildID: buildID, mayRun: mayRun}
}

type probed struct {
	target.Target
	*probe.Process
}

// Stop may turn to another of the probe's processes.
func (p *probed) Stop() (pc, sp uint64, stack []byte, err error) {
	pc, sp, stack, err = p.Process.Stop()
	p.Target = process{PID: p.PID}
	return pc, sp, stack, err
}

func (p *prober) Run(what target.Probe, look func(target.Probed) error) error {
	if !p.mayRun {
		return target.ErrNoProbes
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// A process may give up rights, so an earlier model stands in only for one that has just ended.
	const fresh = 10 * time.Second
	switch model, err := probe.ModelOf(p.pid); {
	case err == nil:
		if p.model != nil {
			p.model.Close()
		}
		p.model, p.modelAt = model, time.Now()
	case p.model == nil || time.Since(p.modelAt) > fresh || p.pid.Exists() && !strings.HasPrefix(p.pid.Status("State"), "Z"):
		return err
	}
	return p.model.Run(what, func(running *probe.Process) error {
		return look(&probed{Target: process{PID: running.PID}, Process: running})
	})
}

// entry returns where a result is kept.
func (p *prober) entry(name string) (diskcache.Folder, string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.build == "" {
		p.build = p.identify()
	}
	if p.build == "" {
		return "", ""
	}
	return diskcache.Default(), p.build + "-" + name
}

// identify includes the file's owner. A build id can be forged, so one user's file never speaks for another's.
func (p *prober) identify() string {
	file, err := p.pid.OpenMapped(p.mapping)
	if err != nil {
		return ""
	}
	defer file.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%.64s-%d", cmp.Or(p.buildID, fmt.Sprintf("%x-%x-%x", stat.Dev, stat.Ino, stat.Ctim.Nano())), stat.Uid)
}

func (p *prober) Load(name string) []byte {
	folder, key := p.entry(name)
	return folder.Load(key)
}

func (p *prober) Store(name string, data []byte) {
	folder, key := p.entry(name)
	folder.Store(key, data)
}
