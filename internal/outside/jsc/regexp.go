package jsc

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/unwind"
	"github.com/jsprof/jsprof/profile"
)

// regexpCodeSize is the part of a YarrCodeBlock that leads to machine code.
const regexpCodeSize = 96

// regexpCode is where a RegExp has had its machine code.
type regexpCode struct {
	span
	cell uint64
}

// regexpSite names the regular expression whose code a frame runs, or is nil. Nothing leads from the
// code to its RegExp, but the caller has that in a register or on the stack, where search has it looked for.
func (t *thread) regexpSite(w *engine.Walk, search bool) *site.Site {
	const reach, remembered = 128 * 8, 256
	pc := w.Site()
	owns := func(cell uint64) bool { return t.regexpExtent(cell, pc).holds(pc) }
	i := slices.IndexFunc(t.regexps, func(r regexpCode) bool { return r.holds(pc) })
	if i >= 0 && owns(t.regexps[i].cell) {
		return t.patternSite(t.regexps[i].cell)
	}
	if i >= 0 {
		t.regexps = slices.Delete(t.regexps, i, i+1)
	}
	if !search || t.Regexp.Code == 0 {
		return nil
	}
	candidates := slices.Clone(w.Regs[:])
	// The code saves the caller's registers just below its frame pointer.
	for at := max(w.Regs[unwind.SP], w.Regs[unwind.FP]-reach/8); at < w.Regs[unwind.FP]+reach; at += 8 {
		candidates = append(candidates, w.Stack.Word(at))
	}
	for _, cell := range candidates {
		if cell-w.Stack.Base > uint64(len(w.Stack.Bytes)) && owns(cell) {
			t.regexps = append(t.regexps[max(len(t.regexps)-remembered, 0):], regexpCode{span: t.regexpExtent(cell, pc), cell: cell})
			return t.patternSite(cell)
		}
	}
	return nil
}

// regexpExtent returns the code at pc if a cell is a RegExp that owns it. That has one for each width of text and kind of match.
func (m memory) regexpExtent(cell, pc uint64) span {
	const largest = 1 << 20
	if !m.mayBeRegexp(cell) {
		return span{}
	}
	compiled := m.pointer(cell, m.Regexp.Code)
	// Each is the address of its entry, and then its handle.
	for offset := uint64(0); offset < regexpCodeSize && compiled != 0; offset += 8 {
		if pc-m.field(compiled, offset) < largest {
			if s := m.extent(m.pointer(compiled, offset+8)); s.holds(pc) {
				return s
			}
		}
	}
	return span{}
}

func (t *thread) patternSite(cell uint64) *site.Site {
	return t.siteNamed(namedKey{name: "RegExp: " + t.name(cell, t.Regexp.Pattern), kind: profile.KindRegExp})
}

// addInterpretedRegexp adds the regular expression that a frame has had the engine's interpreter run, if it has.
// That takes those which are too hard to compile, and these are the ones that keep a program stuck.
func (t *thread) addInterpretedRegexp(w *engine.Walk, caller *site.Site) {
	const reach = 4096
	if t.Regexp.Code == 0 || !t.callsMatcher(&caller.Frames[len(caller.Frames)-1]) {
		return
	}
	// The native frames hold the RegExp, and the interpreter's state holds its bytecode.
	var words []uint64
	for at := max(w.Stack.Base, w.Regs[unwind.SP]-reach) &^ 7; at < w.Regs[unwind.SP]; at += 8 {
		if word := w.Stack.Word(at); isPointer(word) && word>>32 != 0 && word>>24 != at>>24 && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	for _, cell := range slices.Backward(words) {
		if t.mayBeRegexp(cell) && slices.Contains(words, t.field(cell, t.Regexp.Code-8)) && t.stringAt(t.field(cell, t.Regexp.Pattern)).length > 0 {
			w.Add(t.patternSite(cell))
			return
		}
	}
}

// callsMatcher reports whether a frame is, or is at a call of, a method that takes a regular expression.
func (t *thread) callsMatcher(f *site.Frame) bool {
	const longest = int32(len("replaceAll"))
	name := f.Function.Name
	if s := t.scriptsByRow[f.Function.Script]; s != nil {
		name = s.part(f.Offset-longest, f.Offset)
	}
	return slices.ContainsFunc([]string{"test", "exec", "match", "replace", "search", "split"}, func(method string) bool { return strings.Contains(name, method) })
}

// mayBeRegexp goes by the type, which a RegExp shares with a few other cells.
func (m memory) mayBeRegexp(cell uint64) bool { return m.number(cell, 0) != 0 && m.typeOf(cell) == 0 }
