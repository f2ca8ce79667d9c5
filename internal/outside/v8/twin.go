package v8

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
)

// Except in Node.js, V8 keeps no positions for bytecode until a stack trace needs them. A twin is a second process of the same
// binary that compiles the same text with positions, and runs none of it. All that is here runs in the slow stage.

// twins starts them for one isolate.
type twins struct {
	binary  *Binary
	process *engine.Process
	// wanted are the scripts for the next one, and jobs what it needs of each.
	wanted []*twinScript
	jobs   []calibrate.Job
	// debt is when the time spent on them will have been made up for.
	debt time.Duration
	// kept counts the scripts that went into the cache.
	kept int
}

// twinScript is what a twin needs to know of a script, and what it has told.
type twinScript struct {
	twins     *twins
	job       calibrate.Job
	asked     bool
	cacheName string
	functions map[int32]twinFunction // by literal
}

type twinFunction struct {
	shape
	positions tables.PositionTable
}

// shape must be the same in both processes. The bytes are not, since they number constants and feedback.
type shape struct {
	start int32
	size  int64
}

// unplaced implements [site.Unplaced], for one function.
type unplaced struct {
	script  *twinScript
	literal int32
	shape
}

func (u *unplaced) Want(text string) {
	s, t := u.script, u.script.twins
	if s.asked || text == "" {
		return
	}
	job := s.job
	job.Name, job.Text = "twin:"+strconv.Itoa(len(t.jobs)), text
	s.asked, s.cacheName = true, cacheNameOf(job)
	if s.cacheName != "" {
		s.functions = decodeFunctions(t.process.Prober.Load(s.cacheName), t.binary.positionFlags)
	}
	if s.functions == nil {
		t.wanted, t.jobs = append(t.wanted, s), append(t.jobs, job)
	}
}

func (u *unplaced) Offset(bytecode uint32) (int32, bool) {
	u.script.twins.run()
	f := u.script.functions[u.literal]
	offset := f.positions.At(int64(bytecode)).Offset()
	// A browser's twin declares one more variable after the last statement of a classic script.
	appended := u.literal == 0 && u.script.twins.binary.IsBrowser() && !u.script.job.Module
	return offset, offset >= 0 && f.start == u.start && (f.size == u.size || appended && f.size > u.size)
}

// twinOf describes a script in the target, in the fast stage.
func (c *catalog) twinOf(o heap.Value, s *script) *twinScript {
	const mostParameters = 64
	// A module holds on to its top-level function, which other scripts may have lost.
	top := c.Element(c.Field(o, uint64(c.calibration.facts["scriptFunctions"])), 0)
	scope := c.As(c.Field(c.As(top, c.types.shared), c.sharedName), c.types.scopeInfo)
	job := calibrate.Job{Eval: s.eval, Module: scope != 0 && c.scopeLocals(scope).module}
	if origin := c.Follow(c.Field(o, c.scriptOrigin)); s.wrapped {
		job.Parameters = []string{}
		for n := range min(c.Length(origin), mostParameters) {
			name, _ := c.TextName(c.ElementSlot(origin, uint64(n)))
			job.Parameters = append(job.Parameters, name)
		}
	}
	return &twinScript{twins: c.isolate.twins, job: job}
}

// run starts a twin for the scripts that are wanted, if any are. A program that makes ever new ones gets only a share of the time.
func (t *twins) run() {
	const burst, share = 30 * time.Second, 10
	if len(t.wanted) == 0 {
		return
	}
	wanted, jobs, start := t.wanted, t.jobs, t.process.Now()
	t.wanted, t.jobs = nil, nil
	if t.debt > start+burst {
		return
	}
	// Without a twin, the frames keep their functions' own lines.
	err := t.process.Prober.Run(t.binary.calibration.runtime.Twin(jobs), func(p target.Probed) error { return t.read(p, wanted, jobs) })
	t.debt = max(t.debt, start) + share*(t.process.Now()-start)
	// More would push all else out of the cache.
	const mostKept = 64
	for _, s := range wanted {
		if err == nil && s.cacheName != "" && len(s.functions) > 0 && t.kept < mostKept {
			t.process.Prober.Store(s.cacheName, encodeFunctions(s.functions))
			t.kept++
		}
	}
}

func (t *twins) read(p target.Probed, wanted []*twinScript, jobs []calibrate.Job) error {
	const mostScripts, mostFunctions = 1 << 20, 1 << 22
	b := t.binary
	s, err := calibrate.Await(p, b.file)
	if err != nil {
		return err
	}
	byName := map[string]*twinScript{}
	for n, job := range jobs {
		byName[job.Name] = wanted[n]
	}
	c := catalog{Heap: heap.New(b.heapOf(s.Memory, s.Isolate+rootBias), s.Memory), Binary: b}
	list := heap.Value(s.Memory.Word(s.Isolate + uint64(b.calibration.facts["scriptList"])))
	for o := range calibrate.WeakList(c.Heap, list, mostScripts) {
		name, _ := c.Name(c.Field(o, c.scriptName))
		sourceURL, _ := c.Name(c.Field(o, c.scriptSourceURL))
		script := cmp.Or(byName[name], byName[sourceURL])
		if script == nil {
			continue
		}
		failures, found := s.Memory.Failures, map[int32]twinFunction{}
		functions := c.Field(o, uint64(b.calibration.facts["scriptFunctions"]))
		for literal := range min(c.Length(functions), mostFunctions) {
			shared := c.Element(functions, uint64(literal)).Strong()
			if array := c.bytecodeOf(shared); array != 0 {
				scope, _ := c.readScope(c.Field(shared, c.sharedName))
				found[int32(literal)] = twinFunction{
					shape: shape{start: scope.start, size: c.bytecodeSize(array)}, positions: c.positionsOf(array),
				}
			}
		}
		// It may have been killed at its time limit.
		if s.Memory.Failures != failures {
			return errors.New("the twin cannot be read")
		}
		script.functions = found
	}
	return nil
}
