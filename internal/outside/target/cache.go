package target

import "encoding/binary"

const (
	// A read costs far more than the bytes that it moves, and objects that were
	// allocated together are read together, so the cache fetches whole lines.
	lineSize  = 4096
	lineCount = 64
)

// Cache serves small reads of a Memory from lines that are kept until Reset.
// The zero Cache can read nothing. What cannot be read is zero, which no check for a pointer or a type accepts.
type Cache struct {
	// Misses counts the reads that went to the process.
	Misses int
	// Failures counts the reads that gave nothing. Whoever follows only sound pointers can
	// tell by it that the zeros which it got were real.
	Failures int

	memory     Memory
	aside      *Cache
	generation uint64
	tags       [lineCount]lineTag
	// lines are made when first used, since each worker has caches that read little.
	lines [lineCount]*[lineSize]byte
}

type lineTag struct {
	address, generation uint64
	readable            bool
}

// Reset forgets every line and turns to memory.
func (c *Cache) Reset(memory Memory) {
	c.memory = memory
	c.generation++
}

// Forget drops every line, so that the next reads are current.
func (c *Cache) Forget() { c.generation++ }

// Aside returns an empty cache of the same memory, for reads that must be current and should cost this one no line.
// It is valid until the next call.
func (c *Cache) Aside() *Cache {
	if c.aside == nil {
		c.aside = &Cache{}
	}
	c.aside.Reset(c.memory)
	return c.aside
}

// Memory returns what the cache reads, for values that must be current.
func (c *Cache) Memory() Memory { return c.memory }

// Rest returns the bytes from at to the end of their line, or nil. They are
// valid until the next call.
func (c *Cache) Rest(at uint64) []byte {
	address := at &^ (lineSize - 1)
	slot := (address/lineSize ^ address>>18) % lineCount
	tag := &c.tags[slot]
	if (tag.address != address || tag.generation != c.generation) && c.memory != nil {
		c.Misses++
		if c.lines[slot] == nil {
			c.lines[slot] = new([lineSize]byte)
		}
		*tag = lineTag{address, c.generation, c.memory.ReadAt(c.lines[slot][:], address) == lineSize}
	}
	if !tag.readable {
		c.Failures++
		return nil
	}
	return c.lines[slot][at-address:]
}

// ReadAt implements [Memory].
func (c *Cache) ReadAt(p []byte, at uint64) int {
	if len(p) > lineSize && c.memory != nil {
		c.Misses++
		n := c.memory.ReadAt(p, at)
		if n < len(p) {
			c.Failures++
		}
		return n
	}
	done := 0
	for done < len(p) {
		n := copy(p[done:], c.Rest(at+uint64(done)))
		if n == 0 {
			break
		}
		done += n
	}
	return done
}

// Bytes returns a copy of n bytes, or nil.
func (c *Cache) Bytes(at uint64, n int) []byte {
	p := make([]byte, n)
	if c.ReadAt(p, at) != n {
		return nil
	}
	return p
}

// Word returns the aligned 64-bit value at an address.
func (c *Cache) Word(at uint64) uint64 {
	if b := c.Rest(at); len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uint32 returns the aligned 32-bit value at an address.
func (c *Cache) Uint32(at uint64) uint32 {
	if b := c.Rest(at); len(b) >= 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}
