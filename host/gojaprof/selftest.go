package gojaprof

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
)

// testedVersions are the oldest and the newest goja that this package's tests pass on.
const testedVersions = "2025-06-30 to 2026-11-18"

// checkedLayout finds and tests goja's private fields, once for the process.
var checkedLayout = sync.OnceValues(func() (*layout, error) {
	return checkLayout(func(functions []*goja.Object) (*layout, error) {
		return findLayout(reflect.TypeFor[goja.Runtime](), functions)
	})
})

// functionKinds has a function of each type that goja has for them, given one that wraps Go.
const functionKinds = `wrapped => [
	function () {}, function* () {}, async function () {}, () => {}, async () => {}, class {},
	...Object.values({ a() {}, *b() {}, async c() {} }),
	wrapped, wrapped.bind(), parseInt, Array, Object, Function.prototype, [].values().next, new Proxy(parseInt, {}),
]`

func checkLayout(find func([]*goja.Object) (*layout, error)) (l *layout, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
		if err != nil {
			l, err = nil, fmt.Errorf("gojaprof: cannot read the stacks of goja %s: %w; use a goja from %s, or a newer jsprof", gojaVersion(), err, testedVersions)
		}
	}()
	vm := goja.New()
	kinds, err := vm.RunString(functionKinds)
	if err != nil {
		return nil, err
	}
	if l, err = find(elements(asFunction(kinds)(goja.FunctionCall{Arguments: []goja.Value{vm.ToValue(func() {})}}))); err != nil {
		return nil, err
	}
	return l, selfTest(l, vm)
}

const (
	selfTestScript = `function outer() { new Maker() }
class Maker { constructor() {
	[0].forEach(() => steps().next()) } }
function* steps() { later() }
async function later() {
	probe() }
outer()`
	selfTestTruth = "(program):7:6 outer:1:20 Maker:3:13 go (anonymous):3:32 go steps:4:26 later:6:7 probe"
)

// selfTest samples a stack that is known, with every sort of frame on it.
func selfTest(l *layout, vm *goja.Runtime) error {
	s, names := sampler{machine: l.machine(vm)}, newResolver(l)
	var frames []host.Frame
	var depth int
	probe := func() {
		frames, _ = s.sample(nil)
		depth = s.depth()
	}
	if err := vm.Set("probe", probe); err != nil {
		return err
	}
	if _, err := vm.RunScript("self-test", selfTestScript); err != nil {
		return err
	}
	var seen []string
	for _, frame := range frames {
		call, native := frame.Code.(nativeCall)
		switch {
		case !native:
			at := names.resolve(frame)
			seen = append(seen, fmt.Sprintf("%s:%d:%d", at.Function.Name, at.Frame.Line, at.Frame.Column))
		case call.code == reflect.ValueOf(probe).Pointer() && frame.Depth == depth:
			seen = append(seen, "probe")
		default:
			seen = append(seen, "go")
		}
	}
	if got := strings.Join(seen, " "); got != selfTestTruth || s.depth() != 0 {
		return fmt.Errorf("a known stack reads as %q", got)
	}
	return nil
}

func gojaVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/dop251/goja" {
				if module.Replace != nil {
					return module.Replace.Path + " " + module.Replace.Version
				}
				return module.Version
			}
		}
	}
	return "(version unknown)"
}
