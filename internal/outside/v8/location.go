package v8

import (
	"bytes"
	"slices"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/internal/outside/v8/frame"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
	"github.com/jsprof/jsprof/profile"
)

// location is one address in generated code, or one bytecode.
type location struct {
	// site is nil if the place could not be named.
	site *site.Site
	// function is the JavaScript function whose frame this is, if it is one.
	function *function
	// code is nil for bytecode and for Wasm.
	code *code
	wasm bool
	exit unwind.Exit
	// prologue is set while Sparkplug code waits for a built-in to build its frame.
	prologue bool
	// interpreter is set in a function's own copy of the interpreter's entry.
	interpreter bool

	realm    uint32 // as last seen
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
func (i *isolate) locate(cursor *unwind.Cursor) *location {
	if i.state != settled {
		return i.locateInDoubt(cursor)
	}
	return i.current.locate(cursor)
}

func (c *catalog) locate(cursor *unwind.Cursor) *location {
	key := locationKey(cursor)
	l := c.locations[key]
	if l != nil {
		return l
	}
	l = c.readLocation(cursor)
	if l != nil && l.site != nil {
		c.locations[key] = l
		c.isolate.learnt(func() { delete(c.locations, key) })
	}
	return l
}

func (c *catalog) readLocation(cursor *unwind.Cursor) *location {
	// Without the instructions, a prologue would be taken for a whole frame, and its caller dropped.
	failures := c.Memory.Failures
	l := &location{exit: engine.GeneratedExit(cursor, c.Memory)}
	if c.Memory.Failures != failures && c.Memory.Rest(cursor.Site()) == nil {
		return nil
	}
	if !c.isInCodePage(cursor.Site()) {
		if module := c.wasm.ModuleAt(cursor.Site()); module != nil {
			l.wasm, l.site = true, c.wasm.Site(module, cursor.Site())
			return l
		}
	}
	l.code = c.codeAt(cursor.Site())
	switch {
	case l.code == nil:
		return nil
	case l.code.optimized != nil:
		l.function = l.code.optimized.function
		c.checkClosure(l.function, c.witnessAt(cursor, l.exit).closure)
		failures = c.Memory.Failures
		if s := l.code.optimized.siteAt(cursor); c.Memory.Failures == failures {
			l.site = s
		}
	case l.code.baseline != nil:
		c.locateBaseline(l, cursor)
	case l.code.regexp != nil:
		l.site = c.regexpOfFrame(l.code, cursor, l.exit)
	default:
		l.site = site.Of(&site.Function{Name: "(stub)", Kind: profile.KindBuiltin, Internal: true})
		l.interpreter = !cursor.Interrupted && bytes.Equal(c.Memory.Bytes(cursor.Regs[unwind.PC]-uint64(len(frame.Dispatch)), len(frame.Dispatch)), frame.Dispatch)
	}
	return l
}

func (c *catalog) locateBaseline(l *location, cursor *unwind.Cursor) {
	code, offset := l.code.baseline, cursor.Site()-l.code.start
	at, _ := tables.BaselineOffset(code.offsets, nil, nil, offset)
	l.prologue = at < 0
	if code.bytecode == nil {
		b := c.isolate.bytecodeOfFrame(code.array, c.witnessAt(cursor, l.exit))
		if b == nil && l.prologue {
			b = c.isolate.bytecodeOfFrame(code.array, witness{closure: heap.Value(cursor.Regs[frame.ClosureRegister])})
		}
		if b == nil {
			return
		}
		code.content = c.Memory.Bytes(code.array.Address()+c.bytecodeData, int(b.size))
		if code.content == nil {
			return
		}
		code.bytecode = b
	}
	at, ok := tables.BaselineOffset(code.offsets, code.content, c.bytecodeSizes, offset)
	if !ok {
		at = -1
	}
	l.function = code.bytecode.function
	l.site = &site.Site{Frames: []site.Frame{code.bytecode.frameAt(at, profile.TierBaseline)}}
}

// siteIn returns a location as it is in one frame, whose closure may have a name
// of its own and whose context may be of another realm.
func (c *catalog) siteIn(l *location, closure, context heap.Value, innermost bool) *site.Site {
	var o *optimized
	if l.code != nil {
		o = l.code.optimized
	}
	// Until a second realm shows up, look only at new functions, and now and then at what is running.
	realms := &c.isolate.realms
	if o != nil && o.realmKnown || !l.function.realmSeen || realms.several() || innermost && realms.isDue() {
		l.realm = c.realmOfFrame(l.function, o, context)
	}
	v := variant{name: c.nameFor(l.function, closure), realm: l.realm}
	if v == (variant{name: l.site.Function()}) {
		return l.site
	}
	if l.variants[v] == nil {
		frames := slices.Clone(l.site.Frames)
		frames[0].Function = v.name
		setRealm(frames, v.realm)
		if l.variants == nil {
			l.variants = map[variant]*site.Site{}
		}
		l.variants[v] = &site.Site{Frames: frames}
	}
	return l.variants[v]
}
