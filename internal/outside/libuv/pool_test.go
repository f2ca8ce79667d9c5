package libuv

import (
	"encoding/binary"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/target"
)

type page [4096]byte

func (p *page) ReadAt(dst []byte, at uint64) int { return copy(dst, p[min(at, uint64(len(p))):]) }

func (p *page) cache() *target.Cache {
	var cache target.Cache
	cache.Reset(p)
	return &cache
}

var testPool = Pool{threads: 8, idle: 12, queue: 16, slowQueue: 32, slowMarker: 48}

func poolPage() *page {
	var p page
	binary.LittleEndian.PutUint32(p[testPool.threads:], 4)
	binary.LittleEndian.PutUint32(p[testPool.idle:], 1)
	for _, ring := range [][]uint64{{testPool.queue, 64, testPool.slowMarker, 80}, {testPool.slowQueue, 96}} {
		for i, node := range ring {
			next := ring[(i+1)%len(ring)]
			binary.LittleEndian.PutUint64(p[node:], next)
			binary.LittleEndian.PutUint64(p[next+8:], node)
		}
	}
	return &p
}

func TestBothQueuesOfThePoolCount(t *testing.T) {
	if load, ok := testPool.Read(poolPage().cache(), 0); !ok || load != (Load{Threads: 4, Busy: 3, Queued: 3}) {
		t.Errorf("got %+v, %v", load, ok)
	}
}

func FuzzMemory(f *testing.F) {
	f.Add(poolPage()[:128])
	f.Fuzz(func(t *testing.T, content []byte) {
		var p page
		copy(p[:], content)
		if load, ok := testPool.Read(p.cache(), 0); ok && (load.Busy < 0 || load.Busy > load.Threads || load.Queued > LongestQueue) {
			t.Errorf("got %+v", load)
		}
		Loop(0).Read(p.cache())
	})
}
