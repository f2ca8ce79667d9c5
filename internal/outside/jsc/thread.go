package jsc

import (
	"maps"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// thread implements [engine.Thread]. Each has a VM of its own, so nothing is shared with the others.
type thread struct {
	memory
	binary  *Binary
	process *engine.Process

	// round is the one that is being read, since roundAt, and sampledAt is the time of the sample.
	round              uint64
	roundAt, sampledAt time.Duration
	// reusedAt is when the address of a block was last found to hold another function.
	reusedAt    time.Duration
	collections collections

	blocks  map[uint64]*block
	scripts map[uint64]*script // by provider
	// scriptsByRow finds the script of a frame.
	scriptsByRow map[*site.Script]*script
	named        map[namedKey]*site.Site
	renamed      map[renamedKey]*site.Site
	regexps      []regexpCode
	// added is about how much memory all of these have gained since they were last trimmed, in trimmedRound at trimmedAt.
	added        int
	trimmedRound uint64
	trimmedAt    time.Duration
}

type namedKey struct {
	name     string
	kind     profile.Kind
	tier     profile.Tier
	internal bool
}

// NewThread implements [engine.Binary].
func (b *Binary) NewThread(p *engine.Process) engine.Thread {
	return &thread{
		memory: memory{Cache: p.Memory, layout: b.layout}, binary: b, process: p,
		blocks: map[uint64]*block{}, scripts: map[uint64]*script{}, scriptsByRow: map[*site.Script]*script{},
		named: map[namedKey]*site.Site{}, renamed: map[renamedKey]*site.Site{},
	}
}

// enter precedes each step.
func (t *thread) enter(w *engine.Walk) {
	w.Entered, t.sampledAt = true, w.Time
	t.beginRound(w.Round)
}

func (t *thread) beginRound(round uint64) {
	if t.round == round {
		return
	}
	const plenty, soonest = 8 << 20, time.Second
	if t.roundAt = t.process.Now(); t.added > plenty && t.roundAt-t.trimmedAt > soonest {
		t.trim(t.roundAt)
	}
	if t.round = round; t.collections.vm != 0 {
		t.readCollections(t.collections.vm)
	}
}

// trim keeps memory flat while a program makes ever new code. What has run since the last time stays.
func (t *thread) trim(now time.Duration) {
	maps.DeleteFunc(t.blocks, func(_ uint64, b *block) bool { return b.round <= t.trimmedRound || b.dead })
	used := map[*script]bool{}
	for _, b := range t.blocks {
		used[b.script] = true
	}
	maps.DeleteFunc(t.scripts, func(_ uint64, s *script) bool { return !used[s] })
	maps.DeleteFunc(t.scriptsByRow, func(_ *site.Script, s *script) bool { return !used[s] })
	clear(t.named)
	clear(t.renamed)
	t.added, t.trimmedRound, t.trimmedAt = 0, t.round, now
}

// siteNamed returns the site of something that has no script.
func (t *thread) siteNamed(key namedKey) *site.Site {
	s := t.named[key]
	if s == nil {
		s = site.Named(key.name, key.kind)
		s.Frames[0].Tier, s.Function().Internal = key.tier, key.internal
		t.named[key], t.added = s, t.added+siteSize+len(key.name)
	}
	return s
}

// Deoptimized implements [engine.Thread].
func (*thread) Deoptimized(*engine.Walk) {}

// Disturbed implements [engine.Thread]. The collector moves nothing, and what it frees is noticed frame by frame.
func (*thread) Disturbed() bool { return false }

// TakeFindings implements [engine.Thread].
func (*thread) TakeFindings() []engine.Finding { return nil }
