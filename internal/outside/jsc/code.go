package jsc

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
)

// code is a JITCode. Its tables are read when a sample first needs them.
type code struct {
	span
	address uint64
	tier    byte
	// places are the engine's own map of the code if it is exact, and else the baseline tier's labels.
	places         []tables.Place
	anchors        anchors
	exact, fetched bool
}

func (l *layout) ofTier(tier byte) *codeLayout {
	switch tier {
	case midTier:
		return &l.Mid
	case topTier:
		return &l.Top
	}
	return &l.Baseline
}

func (m memory) readCode(block uint64) code {
	c := code{address: m.pointer(block, m.Block.Code)}
	if c.tier = m.byteAt(c.address, codeTier); c.tier > interpreterTier {
		c.span = m.extent(m.pointer(c.address, m.ofTier(c.tier).Handle))
	}
	return c
}

// fetchTables reads what places an address in a block's code.
func (t *thread) fetchTables(b *block) {
	c := &b.code
	if c.fetched || b.dead {
		return
	}
	fetched, l := *c, t.ofTier(c.tier)
	if !t.binary.options.Estimates {
		fetched.places = t.codeMap(c, l.CodeMap)
	}
	switch fetched.exact = fetched.places != nil; {
	case fetched.exact:
	case c.tier == baselineTier:
		fetched.places = t.labels(c, l.Labels)
	default:
		fetched.anchors = t.readAnchors(c, l)
	}
	if b.dead = !t.isAlive(b); !b.dead {
		const itemSize = 32
		*c, t.added = fetched, t.added+itemSize*(len(fetched.places)+len(fetched.anchors))
		c.fetched = true
	}
}

// codeMap reads a PCToCodeOriginMap, which the engine makes only for its own profiler.
func (m memory) codeMap(c *code, offset uint64) []tables.Place {
	const addressesSize, originsSize, addresses, origins = 0, 8, 16, 24
	at := m.pointer(c.address, offset)
	places := tables.CodeMap(m.table(m.field(at, addresses), m.field(at, addressesSize), 1), m.table(m.field(at, origins), m.field(at, originsSize), 1))
	if len(places) == 0 || !c.holds(places[0].Address) {
		return nil
	}
	return places
}

// labels reads a JITCodeMap: the addresses of all bytecodes, and then their indexes.
func (m memory) labels(c *code, offset uint64) (places []tables.Place) {
	count := m.number(c.address, offset+8)
	table := m.table(m.pointer(c.address, offset), count, 8+4)
	for i := range uint64(len(table) / (8 + 4)) {
		address, index := le.Uint64(table[8*i:]), le.Uint32(table[8*count+4*i:])
		if !c.holds(address) {
			return nil
		}
		places = append(places, tables.Place{Address: address, Origin: tables.Origin{Bytecode: index >> tables.CheckpointBits}})
	}
	sortPlaces(places)
	return places
}

func sortPlaces(places []tables.Place) {
	slices.SortStableFunc(places, func(a, b tables.Place) int { return cmp.Compare(a.Address, b.Address) })
}

// placeOf finds nothing from the last place on, which has no end.
func placeOf(places []tables.Place, pc uint64) (tables.Origin, bool) {
	i := sort.Search(len(places), func(i int) bool { return places[i].Address > pc })
	if i == 0 || i == len(places) {
		return tables.Origin{}, false
	}
	return places[i-1].Origin, true
}

// savedOrigin returns what the index in a frame of optimized code stands for.
func (m memory) savedOrigin(c *code, l *codeLayout, index uint32) (tables.Origin, bool) {
	const items, count = 8, 20
	pool := m.pointer(c.address, l.Origins)
	if uint64(index) >= m.number(pool, count) {
		return tables.Origin{}, false
	}
	return m.origin(m.field(m.pointer(pool, items), 8*uint64(index)))
}
