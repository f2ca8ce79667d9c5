package walk

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/outside/target"
)

func TestLaterMappingsReplaceWhatTheyCover(t *testing.T) {
	type byteOf struct{ inode, offset uint64 }
	rapid.Check(t, func(t *rapid.T) {
		p, want := &process{}, map[uint64]byteOf{}
		for inode := range rapid.Uint64Range(1, 12).Draw(t, "mappings") {
			m := target.Mapping{Start: rapid.Uint64Range(0, 40).Draw(t, "start"), Inode: inode + 1, Offset: 100}
			m.End = m.Start + rapid.Uint64Range(1, 20).Draw(t, "size")
			p.addRegion(m)
			for at := m.Start; at < m.End; at++ {
				want[at] = byteOf{m.Inode, m.Offset + at - m.Start}
			}
			for at := range uint64(64) {
				var got byteOf
				if r := p.regionAt(at); r != nil {
					got = byteOf{r.Inode, r.Offset + at - r.Start}
				}
				if got != want[at] {
					t.Fatalf("address %d is %+v, want %+v", at, got, want[at])
				}
			}
		}
	})
}
