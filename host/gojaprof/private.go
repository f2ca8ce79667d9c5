package gojaprof

// This file holds all that depends on goja's private fields. They are found by name,
// never written, and read while the script runs, so each read is one word and may be
// stale. A word is typed as a pointer only where goja keeps one; whatever might be
// half of an interface stays an integer. selfTest checks that the fields mean what
// this file assumes.

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/unistring"
)

const wordSize = unsafe.Sizeof(uintptr(0))

// layout has the offsets of private fields.
type layout struct {
	vm, values, contexts        uintptr // Runtime.vm, vm.stack, vm.callStack
	running, saved              contextLayout
	contextSize                 uintptr
	code, name, file, positions uintptr // in Program
	fileName, fileText          uintptr
	self, runtime               uintptr // in Object
	objectTag                   uintptr // the type word of a Value that holds an *Object
	callables                   []callable
	builtins                    func() map[uintptr]string
}

type contextLayout struct{ program, pc, base uintptr }

// callable is one of the types behind a function object. An offset is 0 if it has no such field.
type callable struct{ tag, program, function, wrapped uintptr }

// fields looks up struct fields, and keeps the first that is missing.
type fields struct{ err error }

func (f *fields) find(owner reflect.Type, name, typeName string) (uintptr, reflect.Type) {
	offset, t := findField(owner, name, typeName)
	if t == nil {
		f.err = cmp.Or(f.err, fmt.Errorf("%v has no field %s of type %s", owner, name, typeName))
		return 0, reflect.TypeFor[*struct{}]()
	}
	return offset, t
}

func (f *fields) offset(owner reflect.Type, name, typeName string) uintptr {
	offset, _ := f.find(owner, name, typeName)
	return offset
}

func (f *fields) context(t reflect.Type) contextLayout {
	return contextLayout{f.offset(t, "prg", "*goja.Program"), f.offset(t, "pc", "int"), f.offset(t, "sb", "int")}
}

// findField follows embedded structs, but not embedded pointers.
func findField(owner reflect.Type, name, typeName string) (offset uintptr, t reflect.Type) {
	field, ok := owner.FieldByName(name)
	if t = owner; !ok {
		return 0, nil
	}
	for _, i := range field.Index {
		if t.Kind() != reflect.Struct {
			return 0, nil
		}
		offset, t = offset+t.Field(i).Offset, t.Field(i).Type
	}
	if t.String() != typeName && (t.Kind() != reflect.Slice || "[]"+t.Elem().String() != typeName) {
		return 0, nil
	}
	return offset, t
}

// findLayout takes the type of a runtime, and a function of every kind.
func findLayout(runtime reflect.Type, functions []*goja.Object) (*layout, error) {
	var f fields
	var l layout
	var vm, contexts, positions reflect.Type
	l.vm, vm = f.find(runtime, "vm", "*goja.vm")
	l.contexts, contexts = f.find(vm.Elem(), "callStack", "[]goja.context")
	l.values, l.contextSize = f.offset(vm.Elem(), "stack", "[]goja.Value"), contexts.Elem().Size()
	l.running, l.saved = f.context(vm.Elem()), f.context(contexts.Elem())

	program, source, object := reflect.TypeFor[goja.Program](), reflect.TypeFor[file.File](), reflect.TypeFor[goja.Object]()
	l.code, l.name = f.offset(program, "code", "[]goja.instruction"), f.offset(program, "funcName", "unistring.String")
	l.file, l.fileName, l.fileText = f.offset(program, "src", "*file.File"), f.offset(source, "name", "string"), f.offset(source, "src", "string")
	l.self, l.runtime = f.offset(object, "self", "goja.objectImpl"), f.offset(object, "runtime", "*goja.Runtime")
	l.positions, positions = f.find(program, "srcMap", "[]goja.srcMapItem")
	if t := positions.Elem(); f.offset(t, "pc", "int") != 0 || f.offset(t, "srcPos", "int") != wordSize || t.Size() != 2*wordSize {
		f.err = cmp.Or(f.err, fmt.Errorf("%v is not a pair of pc and srcPos", t))
	}
	if f.err != nil {
		return nil, f.err
	}
	var value goja.Value = functions[0]
	l.objectTag = *(*uintptr)(unsafe.Pointer(&value))
	for _, function := range functions {
		self := unsafe.Add(unsafe.Pointer(function), l.self)
		c, t := callable{tag: *(*uintptr)(self)}, typeAt(self).Elem()
		c.program, _ = findField(t, "prg", "*goja.Program")
		c.function, _ = findField(t, "f", "func(goja.FunctionCall) goja.Value")
		c.wrapped, _ = findField(t, "wrapped", "reflect.Value")
		l.callables = append(l.callables, c)
	}
	l.builtins = sync.OnceValue(l.nameBuiltins)
	return &l, nil
}

//go:norace
//go:nocheckptr
//go:noinline
func word(address uintptr) uintptr { return *(*uintptr)(unsafe.Add(nil, address)) }

// typeAt returns the dynamic type of an interface that has methods and does not change.
//
//go:norace
func typeAt(p unsafe.Pointer) reflect.Type { return reflect.TypeOf(*(*fmt.Stringer)(p)) }

// machine is the interpreter of one runtime.
type machine struct {
	*layout
	owner *goja.Runtime
	state unsafe.Pointer
}

func (l *layout) machine(rt *goja.Runtime) machine {
	return machine{l, rt, *(*unsafe.Pointer)(unsafe.Add(unsafe.Pointer(rt), l.vm))}
}

// activation is a running or saved context. goja also saves contexts that are no frames.
type activation struct {
	program *goja.Program // nil in a Go function
	pc      int
	base    int // in the value stack; -1 at a script's top level
}

func (a activation) isFrame() bool { return a.base > 0 || a.program != nil && a.base != 0 }

// depth is the number of saved contexts. The first is never a frame.
//
//go:norace
func (m *machine) depth() int { return *(*int)(unsafe.Add(m.state, m.contexts+wordSize)) }

// savedContexts returns an array that is at least as long as any depth read before:
// goja replaces it only with a longer one.
//
//go:norace
func (m *machine) savedContexts() unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Add(m.state, m.contexts))
}

func (m *machine) top() activation { return m.running.read(m.state) }

func (m *machine) savedAt(contexts unsafe.Pointer, i int) activation {
	return m.saved.read(unsafe.Add(contexts, uintptr(i)*m.contextSize))
}

//go:norace
//go:nocheckptr
func (c *contextLayout) read(p unsafe.Pointer) activation {
	return activation{*(**goja.Program)(unsafe.Add(p, c.program)), *(*int)(unsafe.Add(p, c.pc)), *(*int)(unsafe.Add(p, c.base))}
}

// prefetch loads the running context and the saved ones around an earlier depth, all at
// once. It may fault.
//
//go:norace
//go:nocheckptr
//go:noinline
func (m *machine) prefetch(contexts unsafe.Pointer, depth int) (sum uintptr) {
	const cacheLine, lines = 64, 6
	if depth == 0 {
		return 0
	}
	for _, field := range [...]uintptr{m.running.program, m.running.base, m.contexts} {
		sum += *(*uintptr)(unsafe.Add(m.state, field))
	}
	saved := uintptr(contexts) + uintptr(max(depth-2, 0))*m.contextSize
	for i := range uintptr(lines) {
		sum += *(*uintptr)(unsafe.Add(nil, saved+i*cacheLine))
	}
	return sum
}

// calleeAddress returns the address of the object just below a frame's base, or 0.
func (m *machine) calleeAddress(base int) uintptr {
	header := uintptr(m.state) + m.values
	values, length := word(header), int(word(header+wordSize))
	if values == 0 || base <= 0 || base > length {
		return 0
	}
	if value := values + uintptr(base-1)*2*wordSize; word(value) == m.objectTag {
		return word(value + wordSize)
	}
	return 0
}

// callee is what a function object runs: a program, or Go code. Both are addresses.
type callee struct {
	body, code uintptr
	native     bool
}

// calleeAt returns the zero value for anything but a function of this runtime. It may fault.
func (m *machine) calleeAt(object uintptr) callee {
	if object == 0 || word(object+m.runtime) != uintptr(unsafe.Pointer(m.owner)) {
		return callee{}
	}
	tag, self := word(object+m.self), word(object+m.self+wordSize)
	for _, c := range m.callables {
		switch {
		case c.tag != tag || self == 0:
		case c.program != 0:
			return callee{body: word(self + c.program)}
		case c.wrapped != 0:
			return callee{native: true, code: reflectedCode(self + c.wrapped)}
		case c.function != 0 && word(self+c.function) != 0:
			return callee{native: true, code: word(word(self + c.function))}
		default:
			return callee{native: true}
		}
	}
	return callee{}
}

// reflectedCode is reflect.Value.Pointer, which the race detector would report. A method gives 0.
func reflectedCode(value uintptr) uintptr {
	const indirect, method = 1 << 7, 1 << 9
	closure, flags := word(value+wordSize), word(value+2*wordSize)
	if flags&method != 0 {
		return 0
	}
	if flags&indirect != 0 {
		closure = word(closure)
	}
	if closure == 0 {
		return 0
	}
	return word(closure)
}

func address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// Programs and their files do not change once compiled, but nothing tells the race
// detector that the sampler comes later. So these too are hidden from it.

// isFunction tells a function's body from a script, an eval or a class's field initializers.
//
//go:norace
func (l *layout) isFunction(p *goja.Program) bool {
	code := *(*[]fmt.Stringer)(unsafe.Add(unsafe.Pointer(p), l.code))
	name := *(*string)(unsafe.Add(unsafe.Pointer(p), l.name))
	return len(code) > 0 && strings.HasPrefix(reflect.TypeOf(code[0]).String(), "*goja.enterFunc") &&
		name != instanceInitializer && name != staticInitializer
}

// goja's names for the code of a class's fields.
const (
	instanceInitializer = "<instance_members_initializer>"
	staticInitializer   = "<static_initializer>"
)

// position says that the instructions from pc on come from a byte offset in the source.
type position struct{ pc, offset int }

// compiled is a copy of what a program says about itself. A function's first position is its start.
type compiled struct {
	name      string
	file      *file.File
	positions []position
	length    int
}

//go:norace
func (l *layout) compiled(p *goja.Program) compiled {
	at := unsafe.Pointer(p)
	c := compiled{file: *(**file.File)(unsafe.Add(at, l.file)), length: *(*int)(unsafe.Add(at, l.code+wordSize))}
	c.name = unistring.String(copyString(unsafe.Add(at, l.name))).String()
	for _, item := range *(*[]position)(unsafe.Add(at, l.positions)) {
		c.positions = append(c.positions, position{item.pc, item.offset})
	}
	return c
}

func (l *layout) source(f *file.File) (name, text string) {
	if f == nil {
		return "", ""
	}
	return copyString(unsafe.Add(unsafe.Pointer(f), l.fileName)), copyString(unsafe.Add(unsafe.Pointer(f), l.fileText))
}

// copyString goes byte by byte, since the race detector also watches copy.
//
//go:norace
func copyString(p unsafe.Pointer) string {
	s := *(*string)(p)
	bytes := make([]byte, len(s))
	for i := range bytes {
		bytes[i] = s[i]
	}
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// isGenerator reports whether an object is what a generator function returned.
func (l *layout) isGenerator(o *goja.Object) bool { return l.typeName(o) == "*goja.generatorObject" }

// isDynamic reports whether code decides which properties an object has.
func (l *layout) isDynamic(o *goja.Object) bool {
	return l.typeName(o) == "*goja.proxyObject" || l.typeName(o) == "*goja.dynamicObject"
}

func (l *layout) typeName(o *goja.Object) string {
	return typeAt(unsafe.Add(unsafe.Pointer(o), l.self)).String()
}
