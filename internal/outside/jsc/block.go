package jsc

import (
	"math"
	"time"

	"github.com/jsprof/jsprof/internal/outside/jsc/tables"
	"github.com/jsprof/jsprof/internal/outside/site"
)

// block is a CodeBlock. Its address is used again once the collector has freed it.
type block struct {
	address, executable uint64
	// stamp is its time of creation as it was last read, and created the earliest that it has had.
	stamp   uint64
	created time.Duration
	// certain is the time from which it is known to have been at its address.
	certain time.Duration
	// aliveAt is when it was last seen alive.
	aliveAt time.Duration
	// round is when it was last looked at, and dead says that it had been swept by then.
	round uint64
	dead  bool
	// young says that it was read so early that another at its address could have the same stamp.
	young bool

	function  *site.Function
	script    *script
	topLevel  bool
	positions tables.Positions
	// start and length bound its text, and base is what its positions count from.
	start, length int32
	code          code
	sites         map[siteKey]*site.Site
}

// longestTick is how far the clock that the engine stamps blocks with can be behind.
const longestTick = 10 * time.Millisecond

// blockOf returns the block of a frame that was sampled at a time, or nil. One whose stamp is just before that, or is of no use,
// may still have taken the place of the frame's own, so the callee must vouch for it.
func (t *thread) blockOf(h header, at time.Duration) *block {
	b := t.blockAt(h.block, at)
	if b != nil && at < b.certain && !t.runs(h.callee, b) {
		return nil
	}
	return b
}

// blockAt returns the block that was at an address at a time, or nil.
func (t *thread) blockAt(address uint64, at time.Duration) *block {
	b := t.blocks[address]
	if b == nil || b.round != t.round {
		b = t.refresh(address, b, at)
	}
	if b == nil || b.created > at {
		return nil
	}
	return b
}

// wasBlock reports whether an address is in the space of blocks. A swept cell keeps its type.
func (t *thread) wasBlock(address uint64) bool { return t.byteAt(address, cellType) == t.Types.Block }

// refresh returns what is at an address now, which may be old. It is nil for a dead block that was not read in time.
func (t *thread) refresh(address uint64, old *block, at time.Duration) *block {
	if failures := t.Failures; !t.wasBlock(address) {
		// A process that has ended has nothing left to read.
		if old != nil && t.Failures != failures && old.outlasts(min(at, t.process.Now())) {
			old.round, old.dead = t.round, true
			return old
		}
		return nil
	}
	b, alive := old, t.typeOf(address) == t.Types.Block
	if old == nil || old.young || old.stamp != t.field(address, t.Block.Created) || old.executable != t.field(address, t.Block.Executable) {
		if delete(t.blocks, address); !alive {
			return nil
		}
		if b = t.readBlock(address); b == nil {
			return nil
		}
		// Bun renews the time of a block that is in use.
		if old != nil && old.function == b.function && (old.code.address == b.code.address || old.stamp == b.stamp && old.code.tier == interpreterTier) {
			if old.code.address != b.code.address {
				old.code = b.code
			}
			old.stamp, old.executable, old.young, b = b.stamp, b.executable, b.young, old
		}
		t.blocks[address] = b
	} else if alive && b.code.address != t.field(address, t.Block.Code) {
		// It has gone from the interpreter to the baseline tier.
		if compiled := t.readCode(address); t.isAlive(b) {
			b.code = compiled
		}
	}
	b.round, b.dead = t.round, !alive
	if alive {
		b.aliveAt = t.process.Now()
	}
	return b
}

// outlasts reports whether a block that can no longer be read was all but surely still at its address at a
// time: it had lived for many times as long as has passed since it was last seen.
func (b *block) outlasts(at time.Duration) bool {
	const times = 8
	return times*(at-b.aliveAt) <= b.aliveAt-b.certain
}

// readBlock returns nil unless the block lived until all that it leads to had been read.
func (t *thread) readBlock(address uint64) *block {
	b := &block{
		address: address, executable: t.pointer(address, t.Block.Executable), stamp: t.field(address, t.Block.Created),
		code: t.readCode(address), positions: t.positions(t.pointer(address, t.Block.Unlinked)), sites: map[siteKey]*site.Site{},
	}
	// A stamp lies ahead if Bun has renewed it, or if the process has a clock of its own. It then tells nothing.
	now := t.process.Now()
	b.certain = now
	if seconds := math.Float64frombits(b.stamp); seconds >= 0 && seconds < now.Seconds() {
		b.created = time.Duration(seconds * float64(time.Second))
		b.certain, b.young = b.created+longestTick, now-b.created < longestTick
	}
	if b.code.tier < interpreterTier || b.code.tier > topTier || !t.readFunction(b) {
		return nil
	}
	if !t.isAlive(b) {
		delete(t.scripts, b.script.provider)
		return nil
	}
	const blockSize = 512
	t.added += blockSize + len(b.positions.Words)
	return b
}

// isAlive looks afresh. Blocks are swept as a collection ends, ahead of all that they point to.
func (t *thread) isAlive(b *block) bool {
	now := memory{Cache: t.Aside(), layout: t.layout}
	return now.typeOf(b.address) == t.Types.Block && now.field(b.address, t.Block.Created) == b.stamp
}
