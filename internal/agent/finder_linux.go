package agent

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// Ages of a process, in scans.
const (
	// While young, it may yet run exec or load its engine, and is looked at on every scan.
	youngScans = 3
	// Later it is looked at this rarely, which also catches an id that was used again.
	recheckScans = 10
)

// finder offers the sampler each process once, and again when it runs another program.
// The sampler knows Node.js by its memory, whatever the program is called.
type finder struct {
	*agent
	found chan int

	mutex sync.Mutex
	known map[proc.PID]*candidate
	scans int
}

type candidate struct {
	executable string
	seen, age  int
	// queued is set while it waits for room in the channel.
	queued bool
	// problem is why it is not sampled, and told what was last logged of that.
	problem error
	told    string
}

func newFinder(a *agent) *finder {
	return &finder{agent: a, found: make(chan int, 1024), known: map[proc.PID]*candidate{}}
}

// fail is the sampler's answer for a process that it cannot sample.
func (f *finder) fail(pid int, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if c := f.known[proc.PID(pid)]; c != nil {
		c.problem = err
	}
}

// scan reports whether there is reason to go on.
func (f *finder) scan() (more bool, err error) {
	pids, err := f.list()
	if err != nil {
		return false, err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.scans++
	if len(f.PIDs) > 0 && f.scans > 1 {
		if more, err := f.checkNamed(); !more {
			return false, err
		}
	}
	var sampled, unattached int64
	for _, pid := range pids {
		c := f.known[pid]
		if c == nil {
			c = &candidate{}
			f.known[pid] = c
		}
		switch {
		case c.age == 0, c.queued, errors.Is(c.problem, walk.ErrNoEngine), errors.Is(c.problem, errOutOfReach):
		case c.problem == nil:
			sampled++
		default:
			unattached++
			if c.told != c.problem.Error() && pid.Name() != "" {
				c.told = c.problem.Error()
				f.log.printf("not sampled: %s", strings.ReplaceAll(c.told, "\n", ". "))
			}
		}
		f.visit(pid, c)
	}
	maps.DeleteFunc(f.known, func(_ proc.PID, c *candidate) bool { return c.seen != f.scans })
	f.metrics.unattached.Store(unattached)
	if f.metrics.processes.Swap(sampled) != sampled || f.scans == 2 {
		f.log.rarely("processes being sampled: %d", sampled)
	}
	return true, nil
}

func (f *finder) list() ([]proc.PID, error) {
	if len(f.PIDs) == 0 {
		all, err := proc.All()
		return slices.DeleteFunc(all, func(pid proc.PID) bool { return int(pid) == os.Getpid() }), err
	}
	if f.scans > 0 {
		// Children that came later were followed from their start.
		f.mutex.Lock()
		defer f.mutex.Unlock()
		return slices.DeleteFunc(slices.Collect(maps.Keys(f.known)), hasEnded), nil
	}
	var pids []proc.PID
	for _, pid := range f.PIDs {
		if hasEnded(proc.PID(pid)) {
			return nil, fmt.Errorf("there is no process %d; 'jsprof ps' lists those that run JavaScript", pid)
		}
		pids = append(pids, proc.PID(pid).Family()...)
	}
	slices.Sort(pids)
	return slices.Compact(pids), nil
}

func hasEnded(pid proc.PID) bool {
	state := pid.Status("State")
	return state == "" || state[0] == 'Z'
}

// checkNamed ends the agent once the processes that it was given have ended, or if none of them can be sampled.
func (f *finder) checkNamed() (more bool, err error) {
	for pid, c := range f.known {
		switch {
		case hasEnded(pid):
		case c.problem == nil:
			return true, nil
		case slices.Contains(f.PIDs, int(pid)):
			if c.age <= youngScans && errors.Is(c.problem, walk.ErrNoEngine) {
				return true, nil
			}
			err = c.problem
		}
	}
	return false, err
}

// errOutOfReach marks a kernel thread, or another user's process that does not look like Node.js.
var errOutOfReach = errors.New("its program cannot be read")

func (f *finder) visit(pid proc.PID, c *candidate) {
	c.seen = f.scans
	c.age++
	// Rechecks are spread out, so that no scan is much dearer than the others.
	if !c.queued && c.age > youngScans && (f.scans+int(pid))%recheckScans != 0 {
		return
	}
	executable := pid.Executable()
	if executable != c.executable {
		c.executable, c.age = executable, 1
	}
	switch {
	case executable == "" && !slices.Contains(f.PIDs, int(pid)) && !looksLikeNode(pid.Name()):
		c.problem = errOutOfReach
	case c.age > 2 && !c.queued && errors.Is(c.problem, walk.ErrNoEngine):
		// It runs the same program as when it was turned down, twice.
	default:
		select {
		case f.found <- int(pid):
			c.problem, c.queued = nil, false
		default:
			c.queued = true
		}
	}
}

// looksLikeNode goes by the name of the main thread, which differs between versions.
func looksLikeNode(name string) bool { return strings.HasPrefix(name, "node") || name == "MainThread" }
