package v8

import (
	"slices"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/profile"
)

// location is one address in generated code, or one bytecode.
type location struct {
	site *site.Site
	// function is the JavaScript function whose frame this is, if it is one.
	function *function
	code     *code
	exit     unwind.Exit
	// prologue is set while Sparkplug code waits for a built-in to build its frame.
	prologue bool
	// interpreter is set in a function's own copy of the interpreter's entry.
	interpreter bool

	realm    uint32 // as last seen
	used     bool
	variants map[variant]*site.Site
}

// variant is what may differ between frames at one location.
type variant struct {
	name  *site.Function
	realm uint32
}

// locationKey tells an interrupted instruction from a return to it.
func locationKey(c *unwind.Cursor) uint64 {
	if c.Interrupted {
		return ^c.Regs[unwind.PC]
	}
	return c.Regs[unwind.PC]
}

// locate returns the location of a frame in generated code, or nil.
func (i *Isolate) locate(c *unwind.Cursor) *location {
	key := locationKey(c)
	if l := i.current.locations[key]; l != nil {
		return l
	}
	if known, _ := i.current.codeAt(c.Site()); known == nil {
		if w, inWasm := i.wasmCodeAt(c.Site()); inWasm {
			return i.locateWasm(w, c)
		}
	}
	l := &location{exit: i.exitAt(c)}
	fp, closure := c.Regs[unwind.FP], object(c.Stack.Word(c.Regs[unwind.FP]-frameFunction))
	if c.Interrupted && (l.exit.Kind != unwind.Framed && i.inPrologue(c) || fp-frameFunction < c.Regs[unwind.SP]) {
		closure = object(c.Regs[closureRegister])
	}
	if l.code = i.codeAt(c.Site(), closure); l.code == nil {
		return nil
	}
	switch offset := c.Site() - l.code.start; l.code.kind {
	case optimizedCode:
		l.function = l.code.function
		i.checkClosure(l.function, closure)
		p := l.code.positions.at(int64(offset))
		if l.code.osr && l.code.tier == profile.TierOptimized && c.Interrupted && p.inlining() >= 0 {
			p = i.positionInLoop(l.code, c.Site(), p)
		}
		l.site = i.optimizedSite(l.code, p)
		if l.code.tier == profile.TierMid {
			l.site = i.maglevSite(l.code, c, l.site)
		}
	case baselineCode:
		i.locateBaseline(l, c, closure)
	case regexpCode:
		if l.site = i.regexpOfFrame(l.code, c, l.exit); l.site == nil {
			// The argument has moved on. Leave the name to a later sample.
			l.site = site.Named(regexpPrefix+profile.NameUnknown, profile.KindRegExp)
			return l
		}
	default:
		l.site = site.Of(&site.Function{Name: "(stub)", Kind: profile.KindBuiltin, Internal: true})
		l.interpreter = !c.Interrupted && slices.Equal(i.mem.Bytes(c.Regs[unwind.PC]-uint64(len(dispatch)), len(dispatch)), dispatch)
	}
	// Code from before a collection answers only for the frame that vouched for it.
	if current, _ := i.current.codeAt(c.Site()); l.site != nil && current == l.code {
		i.current.locations[key] = l
	}
	return l
}

// inPrologue is a guess that serves only to find the closure, which is checked in turn.
func (i *Isolate) inPrologue(c *unwind.Cursor) bool {
	return i.isClosure(i.follow(object(c.Regs[closureRegister])))
}

// instructions reads the code within a range of addresses.
func instructions(memory *proc.Cache, start, end uint64) unwind.Code {
	var window [16]byte
	return func(at uint64) []byte {
		if at < start || at >= end {
			return nil
		}
		if rest := memory.Rest(at); len(rest) >= len(window) {
			return rest
		}
		return window[:memory.ReadAt(window[:], at)]
	}
}

func (i *Isolate) exitAt(c *unwind.Cursor) unwind.Exit { return GeneratedExit(c, i.mem) }

// GeneratedExit says where the return address is in a frame of compiled code.
func GeneratedExit(c *unwind.Cursor, memory *proc.Cache) unwind.Exit {
	if !c.Interrupted {
		return unwind.Exit{Kind: unwind.Framed}
	}
	exit := unwind.FindExit(instructions(memory, 0, ^uint64(0)), c.Regs[unwind.PC], unwind.PrologueOrEpilogue)
	if exit.Kind == unwind.Undecided {
		exit.Kind = unwind.Framed
	}
	return exit
}

func (i *Isolate) locateBaseline(l *location, c *unwind.Cursor, closure object) {
	code, offset := l.code, c.Site()-l.code.start
	at, _ := baselineOffset(code.offsets, nil, nil, offset)
	l.prologue = at < 0
	if code.bytecode == nil {
		array := i.unwrapBytecode(i.field(code.object, i.codeData))
		if code.bytecode = i.frameBytecode(array, &c.Stack, c.Regs[unwind.FP], closure); code.bytecode == nil && l.prologue {
			code.bytecode = i.frameBytecode(array, &c.Stack, c.Regs[unwind.FP], object(c.Regs[closureRegister]))
		}
		if code.bytecode == nil {
			return
		}
		code.function, code.bytecodes = code.bytecode.function, i.mem.Bytes(array.address()+i.bytecodeData, int(code.bytecode.size))
	}
	at, ok := baselineOffset(code.offsets, code.bytecodes, i.bytecodeSizes, offset)
	if !ok {
		at = -1
	}
	l.function = code.function
	l.site = &site.Site{Frames: []site.Frame{code.bytecode.frameAt(at, profile.TierBaseline)}}
}

func (i *Isolate) locateWasm(w *wasmCode, c *unwind.Cursor) *location {
	if w == nil {
		return &location{site: site.Named(profile.NameWasm, profile.KindWasm), exit: i.exitAt(c)}
	}
	l := w.locations[locationKey(c)]
	if l == nil {
		l = &location{site: w.site, exit: i.exitAt(c)}
		w.locations[locationKey(c)] = l
	}
	return l
}

// siteIn returns a location as it is in one frame, whose closure may have a name
// of its own and whose context may be of another realm.
func (i *Isolate) siteIn(l *location, closure, context object, innermost bool) *site.Site {
	if l.function == nil {
		return l.site
	}
	// Until a second realm shows up, look only at new places and at what is running.
	switch code := l.code; {
	case code != nil && code.realmKnown:
		l.realm = code.realm
	case !l.used || innermost || i.realms.several():
		if realm, ok := i.realmOf(context); ok {
			l.realm = realm
			if code != nil && code.kind == optimizedCode {
				code.realm, code.realmKnown = realm, true
			}
		}
	}
	l.used = true
	v := variant{i.nameFor(l.function, closure), l.realm}
	if v == (variant{name: l.site.Function()}) {
		return l.site
	}
	if l.variants[v] == nil {
		frames := slices.Clone(l.site.Frames)
		frames[0].Function = v.name
		for n := range frames {
			frames[n].Realm = v.realm
		}
		if l.variants == nil {
			l.variants = map[variant]*site.Site{}
		}
		l.variants[v] = &site.Site{Frames: frames}
	}
	return l.variants[v]
}
