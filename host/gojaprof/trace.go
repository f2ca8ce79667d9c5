package gojaprof

import (
	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
)

// openCalls mirrors the traced frames of goja's own stack. It learns of returns and
// exceptions by comparing the two, and is used only on the script's goroutine.
type openCalls struct {
	names *resolver
	// open and functions have one entry for each traced call, outermost first.
	open      []openCall
	functions []*host.Function
	// hidden are the running calls that goja has no frame of JavaScript for, outermost first.
	hidden     []hiddenCall
	lastHidden uint64
}

type openCall struct {
	depth   int
	program *goja.Program // nil for a hidden call
	code    *function
	// hidden counts the hidden calls up to this one, and serial tells the last of them from later ones.
	hidden int
	serial uint64
}

type hiddenCall struct {
	depth    int
	serial   uint64
	function *host.Function
}

// OpenCalls keeps the calls that are surely still open, and reads the rest from the stack.
func (e *engine) OpenCalls(fresh bool) (calls []*host.Function, unchanged int) {
	c := &e.openCalls
	depth := e.depth()
	if !fresh {
		unchanged = len(c.open)
	}
	for unchanged > 0 && !e.stillOpen(&c.open[unchanged-1], depth) {
		unchanged--
	}
	c.open, c.functions = c.open[:unchanged], c.functions[:unchanged]
	var last openCall
	if unchanged > 0 {
		last = c.open[unchanged-1]
	}
	for at, hidden := last.depth, last.hidden; at <= depth; at++ {
		if at > last.depth {
			if program := e.activationAt(at, depth).program; program != nil {
				if f := e.function(program); f.probe >= 0 {
					c.add(&f.Function, openCall{depth: at, program: program, code: f, hidden: hidden})
				}
			}
		}
		for ; hidden < len(c.hidden) && c.hidden[hidden].depth == at; hidden++ {
			c.add(c.hidden[hidden].function, openCall{depth: at, hidden: hidden + 1, serial: c.hidden[hidden].serial})
		}
	}
	return c.functions, unchanged
}

// activationAt returns a saved context or, at the stack's own depth, the running one.
func (e *engine) activationAt(at, depth int) activation {
	if at == depth {
		return e.top()
	}
	return e.savedAt(e.savedContexts(), at)
}

func (c *openCalls) add(f *host.Function, call openCall) {
	c.open, c.functions = append(c.open, call), append(c.functions, f)
}

// stillOpen reports whether a call, and so each of its callers, is the one on the stack now.
func (e *engine) stillOpen(call *openCall, depth int) bool {
	if call.program == nil {
		return call.hidden <= len(e.hidden) && e.hidden[call.hidden-1].serial == call.serial
	}
	if call.depth > depth || call.code.suspends {
		return false
	}
	// Any later call at this depth has made its first probe, which replaced the entry,
	// unless it is still at its parameters or is making that probe now.
	a := e.activationAt(call.depth, depth)
	return a.program == call.program && a.pc > call.code.probe+1
}

func (e *engine) function(program *goja.Program) *function {
	if e.names == nil {
		e.names = newResolver(e.layout)
	}
	return e.names.function(program)
}

// hide opens a call that has no frame of JavaScript, until unhide.
func (e *engine) hide(f *host.Function) {
	e.lastHidden++
	e.hidden = append(e.hidden, hiddenCall{e.depth(), e.lastHidden, f})
}

func (e *engine) unhide() { e.hidden = e.hidden[:len(e.hidden)-1] }
