package v8

import (
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/profile"
)

// page is memory that has the same content at every address.
type page [4096]byte

func (p *page) ReadAt(b []byte, at uint64) int {
	for n := range b {
		b[n] = p[(at+uint64(n))%uint64(len(p))]
	}
	return len(b)
}

// FuzzExits reads arbitrary bytes as code without positions, and as its deoptimization data.
func FuzzExits(f *testing.F) {
	f.Add([]byte{0x74, 0x20, 0xe8, 0, 0, 0, 0, 0xeb, 0xf7}, []byte{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9}, uint8(2), true)
	f.Fuzz(func(t *testing.T, code, data []byte, pc uint8, interrupted bool) {
		const start, size, dataAt = 1 << 20, 256, 1024
		content, memory := &page{}, &target.Cache{}
		copy(content[:size], code)
		// The exits begin half way.
		le.PutUint64(content[dataAt+16+8*deoptExitStart:], size/2<<32)
		copy(content[dataAt:], data)
		memory.Reset(content)
		b := &Binary{layout: &layout{}, constants: constants{heap: heap.Layout{TaggedSize: 8}}, opcodes: tables.UsualOpcodes}
		i := newIsolate(b, &engine.Process{Memory: memory, Now: func() time.Duration { return 0 }}, 0)
		for _, tier := range []profile.Tier{profile.TierMid, profile.TierOptimized} {
			outer := &function{identity: &identity{Function: &site.Function{}, script: &script{}}}
			o := &optimized{catalog: i.current, start: start, end: start + size, function: outer, tier: tier, data: start + dataAt + 1}
			cursor := &unwind.Cursor{Interrupted: interrupted}
			cursor.Regs[unwind.PC] = start + uint64(pc)
			if s := o.siteByExits(cursor); s.Function() != outer.Function || s.Frames[0].Flags&profile.Estimated == 0 {
				t.Errorf("frames %+v", s.Frames)
			}
		}
	})
}
