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
	// stamp is its time of creation as it was last read. A twin, with the same stamp and addresses, can follow it until grownUp.
	stamp   uint64
	grownUp time.Duration
	// From certain to until, a frame that has its address is its own.
	certain, until time.Duration
	// seenAt is when it was last found at its address, and ranAt the time of its last sample.
	seenAt, ranAt time.Duration
	// round is when it was last looked at, and dead says that it had been swept by then.
	round uint64
	dead  bool

	function  *site.Function
	script    *script
	topLevel  bool
	positions tables.Positions
	// start and length bound its text, and base is what its positions count from.
	start, length int32
	code          code
	sites         map[siteKey]*site.Site
}

// longestLag is how far the coarse clock that the engine stamps blocks with can be behind. That is
// two of the kernel's ticks, and several more while the CPU that keeps the time is held up.
const longestLag = 50 * time.Millisecond

// blockAt returns the block that was at an address at a time, or nil.
func (t *thread) blockAt(address uint64, at time.Duration) *block {
	b := t.blocks[address]
	if b == nil || b.round != t.round || at > b.until {
		b = t.refresh(address, b, at)
	}
	if b == nil || at < b.certain || at > b.until {
		return nil
	}
	return b
}

// wasBlock reports whether an address is in the space of blocks. A swept cell keeps its type.
func (t *thread) wasBlock(address uint64) bool { return t.byteAt(address, cellType) == t.Types.Block }

// refresh returns what is at an address now or, if that is what a sample needs, what was there before.
func (t *thread) refresh(address uint64, old *block, at time.Duration) *block {
	if failures := t.Failures; !t.wasBlock(address) {
		// A process that has ended has nothing left to read.
		if old == nil || t.Failures == failures {
			return nil
		}
		return t.retire(old, t.surelyUntil(old))
	}
	c, alive := &t.collections, t.typeOf(address) == t.Types.Block
	switch same := old != nil && t.looksLike(old); {
	case same && alive && !old.dead:
		// It may have gone from the interpreter to the baseline tier.
		if old.code.address != t.field(address, t.Block.Code) {
			if compiled := t.readCode(address); t.isAlive(old) {
				old.code = compiled
			}
		}
		old.round, old.seenAt = t.round, t.roundAt
		return old
	case same && !alive:
		// Its machine code is used again too, and its address may linger in the slot of another frame.
		return t.retire(old, t.endOfSweptBlocks())
	}
	b := t.readBlock(address)
	if old != nil && b != nil && old.function != b.function {
		t.reusedAt = t.roundAt
	}
	switch {
	case old == nil:
	case b != nil && old.function == b.function && old.code.address == b.code.address && old.code.span == b.code.span:
		// It had no twin, or Bun has renewed its stamp.
		b.certain, b.ranAt, b.code, b.sites = min(b.certain, old.certain), old.ranAt, old.code, old.sites
	case old.ranAt > c.before && at <= min(c.last, old.until):
		// It lived at least until the collection that followed its last sample.
		return t.retire(old, c.last)
	}
	if delete(t.blocks, address); b != nil {
		t.blocks[address] = b
	}
	return b
}

// looksLike reports whether the cell at a block's address, swept or not, can only be that block.
func (t *thread) looksLike(b *block) bool {
	noTwin := b.seenAt >= b.grownUp || b.ranAt > t.collections.last
	return noTwin && b.stamp == t.field(b.address, t.Block.Created) && b.executable == t.field(b.address, t.Block.Executable)
}

// endOfSweptBlocks returns a time by which all blocks had died that have been found swept.
func (t *thread) endOfSweptBlocks() time.Duration {
	if c := &t.collections; t.readCollections(c.vm) && c.clock.idle() {
		return c.last
	}
	return t.roundAt
}

// retire keeps a block that is gone for the samples up to a time.
func (t *thread) retire(b *block, until time.Duration) *block {
	b.round, b.dead, b.until = t.round, true, min(b.until, until)
	return b
}

// surelyUntil returns how long a block that can no longer be read all but surely kept its address: for a
// small part of the time for which it had. That is smaller still while other addresses are being used again.
func (t *thread) surelyUntil(b *block) time.Duration {
	known, part := b.seenAt, time.Duration(8)
	if c := &t.collections; b.ranAt > c.last {
		known = max(known, c.readAt)
	}
	if t.reusedAt != 0 && known-t.reusedAt < time.Second {
		part = 128
	}
	return known + (known-b.certain)/part
}

// readBlock returns nil unless the block was there until all that it leads to had been read.
func (t *thread) readBlock(address uint64) *block {
	// What was read earlier in the round may be older than the block.
	t.Forget()
	b := &block{address: address, round: t.round, seenAt: t.process.Now(), until: math.MaxInt64, sites: map[siteKey]*site.Site{}}
	header := t.field(address, 0)
	if typeInHeader(header) != t.Types.Block {
		return nil
	}
	b.executable, b.stamp, b.code = t.pointer(address, t.Block.Executable), t.field(address, t.Block.Created), t.readCode(address)
	b.positions = t.positions(t.pointer(address, t.Block.Unlinked))
	if b.code.tier < interpreterTier || b.code.tier > topTier || !t.readFunction(b) {
		return nil
	}
	c := &t.collections
	if !t.isAlive(b) || !t.readCollections(t.pointer(address, t.Block.VM)) {
		delete(t.scripts, b.script.provider)
		return nil
	}
	// Bun renews the stamp of a block that is in use, and puts it ahead.
	b.grownUp = c.timeOf(math.Float64frombits(b.stamp), t.process.Now()) + longestLag
	// A collection that ended meanwhile may have let a twin come.
	if c.last > b.seenAt {
		b.seenAt = 0
	}
	b.certain = c.soundSince(header, b.grownUp)
	const blockSize = 512
	t.added += blockSize + len(b.positions.Words)
	return b
}

// isAlive looks afresh whether a block has not been swept, and so still owns its code.
func (t *thread) isAlive(b *block) bool {
	now := memory{Cache: t.Aside(), layout: t.layout}
	return now.typeOf(b.address) == t.Types.Block && now.field(b.address, t.Block.Created) == b.stamp
}
