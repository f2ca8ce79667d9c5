package v8

import (
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// Deopt is a deoptimization, as seen on entry to [Binary.DeoptEntry].
type Deopt struct {
	// Marker is nil when the code was only left on the way to a higher tier.
	Marker *profile.Marker
	// Site is the position that failed, with the functions inlined there.
	Site *site.Site
}

// Deopt describes the deoptimization whose arguments are in regs.
func (i *Isolate) Deopt(regs *unwind.Regs) Deopt {
	closure, kind, from := object(regs[unwind.Arguments[0]]), regs[unwind.Arguments[1]]&0xff, regs[unwind.Arguments[2]]
	result := Deopt{
		Marker: &profile.Marker{Kind: profile.MarkerDeopt, Category: profile.CategoryDeopt, Name: "(unknown)", Detail: "eager"},
		Site:   i.process.Labels.Unknown,
	}
	if kind != 0 {
		result.Marker.Detail = "lazy"
	}
	c := i.codeAt(from-1, closure)
	if c == nil || c.kind != optimizedCode {
		return result
	}
	i.checkClosure(c.function, closure)
	info := i.field(c.object, i.codeRelocation)
	if i.codeRelocation == 0 {
		info = object(i.mem.Word(c.start - i.streamHeader + streamRelocation))
	}
	exit, found := i.relocation.deoptExit(i.byteArray(info), from-c.start)
	if s := i.optimizedSite(c, exit.position); s != nil {
		for n := range s.Frames {
			s.Frames[n].Realm = c.realm
		}
		s.Frames[0].Function, result.Site = i.nameFor(c.function, closure), s
	}
	if found && kind == 0 {
		result.Marker.Name = i.entry(i.deoptReasons, exit.reason)
	}
	if isPromotion(result.Marker.Name) {
		result.Marker = nil
	}
	return result
}

// isPromotion tells the ways into and out of a loop's compiled code, which throw nothing away.
func isPromotion(reason string) bool {
	return reason == "prepare for on stack replacement (OSR)" || reason == "exit from OSR'd inner loop"
}

type deoptExit struct {
	position position
	reason   uint64
}

// deoptExit returns the last position and reason that relocation info has ahead of
// a return address. The info is written, and read, from its end backwards.
func (l *relocationLayout) deoptExit(info []byte, from uint64) (exit deoptExit, found bool) {
	const tagMask, longRecord, smallPCBits = 3, 3, 6
	next := func() uint64 {
		if len(info) == 0 {
			return 0
		}
		b := info[len(info)-1]
		info = info[:len(info)-1]
		return uint64(b)
	}
	if l.inclusive {
		from++
	}
	var pc uint64
	var scriptOffset int32
	for len(info) > 0 {
		tag := next()
		mode := byte(tag >> 2)
		if tag&tagMask != longRecord {
			pc += tag >> 2
			continue
		}
		if mode == l.longJump {
			for shift := smallPCBits; ; shift += 7 {
				b := next()
				if pc += b & 0x7f << shift; b < 0x80 {
					break
				}
			}
			continue
		}
		if pc += next(); pc >= from {
			break
		}
		var value int32
		if l.withInt>>mode&1 != 0 {
			value = int32(next() | next()<<8 | next()<<16 | next()<<24)
		}
		switch mode - l.scriptOffset {
		case 0:
			scriptOffset = value
		case 1:
			exit.position = newPosition(scriptOffset, value)
		case 2:
			exit.reason, found = next(), true
		}
	}
	return exit, found
}
