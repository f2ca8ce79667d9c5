package gojaprof

import (
	"cmp"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"unicode"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/profile"
)

// listBuiltins evaluates to pairs of a name and a built-in function.
const listBuiltins = `(() => {
	const found = [];
	const add = (prefix, owner) => {
		for (const [key, {value}] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
			if (typeof value === 'function' && key !== 'constructor') found.push([prefix + key, value]);
		}
	};
	add('', globalThis);
	for (const key of Object.getOwnPropertyNames(globalThis)) {
		const value = globalThis[key];
		if (Object(value) !== value || value === globalThis) continue;
		add(key + '.', value);
		if (value.prototype) add(key + '.prototype.', value.prototype);
	}
	return found;
})()`

// nameBuiltins names goja's own functions by their Go code. A name cannot be read from a
// running script's object, where it is in a map.
func (l *layout) nameBuiltins() map[uintptr]string {
	vm := goja.New()
	m := l.machine(vm)
	names, owners := map[uintptr]string{}, map[uintptr]*goja.Object{}
	pairs, err := vm.RunString(listBuiltins)
	if err != nil {
		return names
	}
	for _, pair := range elements(pairs) {
		f := pair.Get("1").(*goja.Object)
		code := m.calleeAt(address(f)).code
		if owner, ok := owners[code]; !ok {
			names[code], owners[code] = pair.Get("0").String(), f
		} else if owner != f {
			delete(names, code) // several functions share this code
		}
	}
	return names
}

func elements(array goja.Value) []*goja.Object {
	var objects []*goja.Object
	owner := array.(*goja.Object)
	for _, key := range owner.Keys() {
		objects = append(objects, owner.Get(key).(*goja.Object))
	}
	return objects
}

var unnamedInGo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.func\d+(\.\d+)*$|^reflect\.`) })

// nativeFunction describes Go code. calledAs is for code that has no name of its own.
func (l *layout) nativeFunction(code uintptr, calledAs string) *host.Function {
	if name, ok := l.builtins()[code]; ok {
		return &host.Function{Name: name, Kind: profile.KindBuiltin}
	}
	f := &host.Function{Name: cmp.Or(calledAs, profile.NameHost), Kind: profile.KindHost}
	inGo := runtime.FuncForPC(code)
	switch name := inGo.Name(); {
	case inGo == nil:
	case strings.HasPrefix(name, "github.com/dop251/goja."):
		f.Kind = profile.KindBuiltin
	case !unnamedInGo().MatchString(name):
		f.Name = strings.TrimSuffix(name[strings.LastIndexByte(name, '/')+1:], "-fm")
	}
	return f
}

// calledName returns the word before the parenthesis of the call at pc, or "".
func (r *resolver) calledName(caller *goja.Program, pc int) string {
	if caller == nil {
		return ""
	}
	f := r.function(caller)
	offset, ok := f.offsetAt(pc)
	if !ok || f.script.Text[offset] != '(' {
		return ""
	}
	before := strings.TrimSuffix(f.script.Text[:offset], "?.")
	rest := strings.TrimRightFunc(before, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '$' })
	return before[len(rest):]
}

// isOperator reports whether Go code is a function of Math. Engines that compile make
// those instructions of the caller, so their time is the calling line's here too.
func (l *layout) isOperator(code uintptr) bool { return strings.HasPrefix(l.builtins()[code], "Math.") }
