package jsc

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
)

// codeSize is more than any JITCode has ahead of the fields that are read.
const codeSize = 448

func (s *searcher) findCode() {
	const handleSize = 64
	compiled := []int{baselineStage, midStage, topStage}
	owns := func(stage int) bool {
		const entry, largest = 16, 1 << 16
		c := s.readCode(s.stages[stage].block)
		return c.holds(s.stages[stage].pc) && c.Start == s.field(c.address, entry) && c.End-c.Start < largest
	}
	s.need("the extent of machine code", func() bool { return owns(baselineStage) }, words(&s.Baseline.Handle, 64), words(&s.HandleStart, handleSize))
	s.need("the middle tier's code", func() bool { return owns(midStage) }, words(&s.Mid.Handle, codeSize))
	s.need("the top tier's code", func() bool { return owns(topStage) }, words(&s.Top.Handle, codeSize))
	for _, stage := range compiled {
		at := s.stages[stage]
		c := s.readCode(at.block)
		l := s.ofTier(c.tier)
		if stage == baselineStage {
			s.need("the baseline tier's labels", func() bool {
				origin, ok := placeOf(s.labels(&c, l.Labels), at.pc-1)
				return ok && origin.Bytecode == at.index
			}, words(&l.Labels, codeSize))
		} else {
			s.findExits(&c, l, s.findOrigins(&c, l, at.index))
		}
		s.only(func() bool {
			_, ok := placeOf(s.codeMap(&c, l.CodeMap), at.pc)
			return ok
		}, words(&l.CodeMap, codeSize))
	}
}

// findOrigins returns that of the call, which is inlined twice.
func (s *searcher) findOrigins(c *code, l *codeLayout, index uint32) (call tables.Origin) {
	const frameSize = 32
	prefix := map[byte]string{midTier: "mid", topTier: "top"}[c.tier]
	runs := func(origin tables.Origin, name string) bool {
		executable := s.pointer(s.pointer(origin.Inlined, s.Inlined.Block), s.Block.Executable)
		return s.name(s.pointer(executable, s.Executable.Unlinked), s.Executable.Name) == prefix+name
	}
	holds := func() bool {
		call, _ = s.savedOrigin(c, l, index)
		caller, _ := s.origin(s.field(call.Inlined, s.Inlined.Caller))
		outermost, ok := s.origin(s.field(caller.Inlined, s.Inlined.Caller))
		return runs(call, "Inner") && runs(caller, "Outer") && ok && outermost.Inlined == 0 && outermost.Bytecode > 0
	}
	s.need("inlined calls", holds, words(&l.Origins, codeSize), words(&s.Inlined.Block, frameSize), words(&s.Inlined.Caller, frameSize))
	holds()
	return call
}

// findExits tries both forms. Without them, estimates have only calls to go by.
func (s *searcher) findExits(c *code, l *codeLayout, call tables.Origin) {
	const shortestRecord, longestRecord = 48, 128
	e := &l.Exits
	s.only(func() bool {
		list := s.pointer(c.address, l.Invalidations)
		source, exit := s.field(list, 8), s.field(list, 16)
		return s.number(list, 0) > 0 && c.holds(source) && c.holds(exit) && source < exit
	}, words(&l.Invalidations, codeSize))
	holds := func() bool {
		const few = 1024
		if count := s.number(s.pointer(c.address, e.List), 0); e.Stride == 0 && count > few || c.tier == midTier && count > few || c.tier == topTier && e.Stride > 0 && s.number(c.address, e.List+12) > few {
			return false
		}
		exits := s.exits(c, e)
		return s.invalidations(c, l.Invalidations, exits) != nil && slices.ContainsFunc(exits, func(p tables.Place) bool { return p.Inlined == call.Inlined })
	}
	row := words(&e.Row, codeSize)
	if c.tier == topTier {
		row.to = 1
	}
	if s.only(holds, words(&e.List, codeSize), row) == 0 {
		s.only(holds, words(&e.List, codeSize), choice{field: &e.Stride, from: shortestRecord, to: longestRecord, step: 8}, words(&e.Address, longestRecord))
	}
}
