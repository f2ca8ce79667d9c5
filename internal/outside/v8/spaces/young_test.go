package spaces

import "testing"

// repeated is a memory that has the same bytes again and again.
type repeated []byte

func (r repeated) ReadAt(p []byte, at uint64) int {
	for i := range p {
		p[i] = r[(at+uint64(i))%uint64(len(r))]
	}
	return len(p)
}

func FuzzYoungSpace(f *testing.F) {
	const heap, page = 1 << 20, 1 << 30
	for version, l := range layouts {
		header := make([]byte, 512)
		for at, word := range map[uint64]uint64{8: page, l.pageHeap: heap, l.pageStart: page + 64, l.pageEnd: page + 8192, l.pageNext: page, l.firstYoungPage: page} {
			le.PutUint64(header[at:], word)
		}
		f.Add(uint8(version), header)
	}
	f.Fuzz(func(t *testing.T, version uint8, memory []byte) {
		if len(memory) == 0 {
			return
		}
		y := &Isolate{Layout: layouts[int(version)%len(layouts)], memory: repeated(memory), heap: heap}
		if start, end := y.NextYoungPage(page + 100); start%8 != 0 || end < start || end-start >= ChunkSize {
			t.Errorf("a page from %#x to %#x", start, end)
		}
		y.Live()
	})
}
