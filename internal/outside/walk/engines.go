package walk

import (
	"errors"
	"fmt"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/profile"
)

// ErrNoEngine means that a process has none that is known here.
var ErrNoEngine = errors.New("no Node.js in this process")

// Check returns the version of a running process's engine, or why its JavaScript cannot be read.
func (w *Walker) Check(pid int) (version string, err error) {
	p := w.newProcess(pid, "")
	p.reread()
	if err := w.findEngine(p); err != nil {
		return "", err
	}
	binary := p.engineRegion.image.engine
	return binary.Version(), w.checkFeatures(binary)
}

func (w *Walker) checkFeatures(binary engine.Binary) error {
	if limited, ok := binary.(engine.Limited); ok && w.Features != (engine.Features{}) && limited.Lacks() != "" {
		return fmt.Errorf("--alloc, --async and --requests do not work here: %s", limited.Lacks())
	}
	return nil
}

// findEngine looks for an engine in all of a process's files, unless it has already.
func (w *Walker) findEngine(p *process) error {
	if p.engine != nil {
		return nil
	}
	problem := ErrNoEngine
	if p.searched {
		return problem
	}
	p.searched = true
	// The copy of the built-ins is small, so this finds the real thing, where the data lies too.
	const smallestEngine = 8 << 20
	for _, region := range p.regions {
		if region.Path == "" || region.End-region.Start < smallestEngine {
			continue
		}
		w.load(p, region)
		if region.image.engine != nil {
			p.engine = &engine.Process{
				Features: w.Features, Bias: region.bias, Memory: &w.memory, Files: p.Files(), Labels: w.labels, Now: w.System.Now,
				Prober:       w.proberOf(p.Target, region.Mapping, region.image),
				IsCode:       func(address uint64, expected bool) bool { return w.isCode(p, address, expected) },
				FindBuiltins: func(address uint64) bool { return p.builtins == nil && w.findBuiltins(p, address) },
			}
			w.SawEngine, p.engineRegion = true, region
			return nil
		}
		if region.image.problem != nil {
			problem = fmt.Errorf("%s: %w", region.Path, region.image.problem)
			if region.image.unlucky && p.Executable() == "" {
				w.Note("A process ended before its engine's layout was known, so it has no JavaScript frames.")
			} else {
				w.Note(fmt.Sprintf("JavaScript frames are missing for %v.", problem))
			}
		}
	}
	return problem
}

// findBuiltins reports whether an address in anonymous memory turns out to be in a copy of the engine's built-ins.
func (w *Walker) findBuiltins(p *process, address uint64) bool {
	found, ok := p.engineRegion.image.engine.FindCopy(&w.memory, address)
	if ok {
		copied := *p.engineRegion
		copied.Start, copied.End, copied.bias = found.Start, found.End, found.Bias
		p.builtins = &copied
	}
	return ok
}

// isCode reports whether an address is in an engine's built-ins or in generated code. If
// that is expected, it is worth a look at whether the mappings have changed.
func (w *Walker) isCode(p *process, address uint64, expected bool) bool {
	if expected && w.PollsMappings && address > 1<<32 && address < 1<<48 {
		p.findRegion(address)
	}
	region := p.regionAt(address)
	if region == nil || region.Path == "" {
		return region != nil
	}
	w.load(p, region)
	return region.image.engine != nil && region.image.engine.IsBuiltin(address-region.bias)
}

// readerOf returns what reads the engine's frames on a thread, or nil.
func (w *Walker) readerOf(t *thread) engine.Thread {
	if t.reader != nil || t.forked || w.findEngine(t.process) != nil {
		return t.reader
	}
	binary := t.process.engineRegion.image.engine
	t.reader = binary.NewThread(t.process.engine)
	if err := w.checkFeatures(binary); err != nil {
		w.Note(fmt.Sprintf("In %s, %v.", t.process.name, err))
	}
	if w.Snapshot {
		return t.reader
	}
	if t.identity.TID == t.identity.PID {
		t.role = t.process.Role()
	}
	t.identify(func(identity *profile.Thread) { identity.Engine = binary.Engine() })
	w.focus(t)
	w.trapAllocations(t)
	const notRecorded = "Deoptimizations were not recorded: %v."
	switch {
	case w.Controls == nil, binary.Engine() != profile.V8:
	case w.NoDeopts:
		w.Note(fmt.Sprintf(notRecorded, "--deopts is off"))
	case binary.DeoptEntry() == 0:
		w.Note(fmt.Sprintf(notRecorded, "this build is stripped of its symbols, or read through a calibrated layout"))
	default:
		if err := w.Controls.Watch(t.task(), t.process.engine.Bias+binary.DeoptEntry()); err != nil {
			w.Note(fmt.Sprintf(notRecorded, fmt.Errorf("no hardware breakpoint could be set (%w)", err)))
		}
	}
	return t.reader
}
