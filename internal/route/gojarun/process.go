package gojarun

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
	"github.com/jsprof/jsprof/internal/text/safetext"
)

// maxCallDepth is in goja's contexts, of which a call takes one or two. Node.js allows about 11,000 calls.
const maxCallDepth = 25_000

// unsettledStatus is Node's for a top-level await that nothing will end.
const unsettledStatus = 13

// process is a script's runtime, with the little of Node.js that scripts take for granted.
type process struct {
	job
	code     *loaded
	vm       *goja.Runtime
	attached *gojaprof.Runtime
	started  time.Time
	object   *goja.Object // the global named process
	timers   timers
	// rejected has the promises with no handler so far, numbered in order.
	rejected   map[*goja.Promise]int
	rejections int
}

type native = func(goja.FunctionCall) goja.Value

func newProcess(j job, code *loaded, profiler *host.Profiler, options host.Options) (p *process, err error) {
	p = &process{job: j, code: code, vm: goja.New(), started: time.Now(), rejected: map[*goja.Promise]int{}}
	p.vm.SetMaxCallStackSize(maxCallDepth)
	p.vm.SetPromiseRejectionTracker(func(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
		if operation == goja.PromiseRejectionReject {
			p.rejections++
			p.rejected[promise] = p.rejections
		} else {
			delete(p.rejected, promise)
		}
	})
	if p.attached, err = gojaprof.Attach(profiler, p.vm, options); err != nil {
		return nil, err
	}
	p.defineConsole()
	p.defineTimers()
	p.defineModule()
	p.defineProcess()
	p.define("performance", "now", func(goja.FunctionCall) goja.Value { return p.vm.ToValue(milliseconds(time.Since(p.started))) })
	set(p.global("performance"), "timeOrigin", float64(p.started.UnixMicro())/1e3)
	return p, nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// set is for objects of our own, which take any property.
func set(o *goja.Object, name string, value any) { _ = o.Set(name, value) }

// global returns the object at a path such as "process.stdout", and makes it if need be.
func (p *process) global(path string) *goja.Object {
	o := p.vm.GlobalObject()
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if o.Get(name) == nil {
			set(o, name, p.vm.NewObject())
		}
		o = o.Get(name).(*goja.Object)
	}
	return o
}

func (p *process) define(owner, name string, f native) {
	function := p.vm.ToValue(p.attached.Counted(strings.TrimPrefix(owner+"."+name, "."), f)).(*goja.Object)
	_ = function.DefineDataProperty("name", p.vm.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	set(p.global(owner), name, function)
}

func (p *process) defineModule() {
	p.define("", "require", func(call goja.FunctionCall) goja.Value {
		missing, _ := p.vm.New(p.vm.Get("Error"), p.vm.ToValue(p.needsNode(call.Argument(0).String()).Error()))
		panic(missing)
	})
	globals := p.global("")
	set(globals, "global", globals)
	set(globals, "exports", p.global("module.exports"))
	set(globals, "__filename", p.code.path)
	set(globals, "__dirname", filepath.Dir(p.code.path))
	set(p.global("require"), "main", p.global("module"))
}

func (p *process) defineProcess() {
	p.object = p.global("process")
	argv := []any{os.Args[0], p.code.path}
	for _, arg := range p.args[1:] {
		argv = append(argv, arg)
	}
	set(p.object, "argv", p.vm.NewArray(argv...))
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		set(p.global("process.env"), name, value)
	}
	p.global("process.env")
	p.define("process", "exit", func(call goja.FunctionCall) goja.Value {
		if code := call.Argument(0); !goja.IsUndefined(code) {
			set(p.object, "exitCode", code)
		}
		p.vm.Interrupt("exit")
		return nil
	})
	p.define("process", "hrtime", func(call goja.FunctionCall) goja.Value {
		elapsed := time.Since(p.started)
		if since, ok := call.Argument(0).(*goja.Object); ok && since.Get("1") != nil {
			elapsed -= time.Duration(since.Get("0").ToInteger())*time.Second + time.Duration(since.Get("1").ToInteger())
		}
		return p.vm.NewArray(int64(elapsed/time.Second), int64(elapsed%time.Second))
	})
	p.define("process.hrtime", "bigint", func(goja.FunctionCall) goja.Value { return p.vm.ToValue(big.NewInt(int64(time.Since(p.started)))) })
	for name, stream := range map[string]io.Writer{"process.stdout": os.Stdout, "process.stderr": os.Stderr} {
		p.define(name, "write", func(call goja.FunctionCall) goja.Value {
			_, err := io.WriteString(stream, call.Argument(0).String())
			return p.vm.ToValue(err == nil)
		})
	}
}

func (p *process) exitCode() int {
	if code := p.object.Get("exitCode"); code != nil {
		return int(code.ToInteger()) & 0xff
	}
	return 0
}

// run runs the script and its timers, and returns its exit status.
func (p *process) run() (status int) {
	defer func() {
		if failure := recover(); failure != nil {
			status = p.fail(fmt.Sprintf("the embedded engine failed: %v\nTry %s", failure, p.nodeCommand()))
		}
	}()
	runProgram := p.vm.RunProgram
	if p.traces != nil {
		runProgram = p.attached.RunInstrumented
	}
	result, err := runProgram(p.code.program)
	var main *goja.Promise
	if err == nil && p.code.bundled {
		start, _ := goja.AssertFunction(result)
		if result, err = start(p.global("module.exports")); err == nil {
			main, _ = result.Export().(*goja.Promise)
		}
	}
	for more := true; more && err == nil && len(p.rejected) == 0; {
		more, err = p.runTimer()
	}
	switch {
	case err != nil:
		return p.statusOf(err)
	case len(p.rejected) > 0:
		first := slices.MinFunc(slices.Collect(maps.Keys(p.rejected)), func(a, b *goja.Promise) int { return p.rejected[a] - p.rejected[b] })
		return p.uncaught(first.Result())
	case main != nil && main.State() == goja.PromiseStatePending:
		p.fail("a top-level await was still waiting when nothing was left to run")
		return unsettledStatus
	}
	return p.exitCode()
}

func (p *process) statusOf(err error) int {
	if _, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return p.exitCode()
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return p.fail("RangeError: Maximum call stack size exceeded\n" + overflow.String())
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return p.uncaught(exception.Value())
	}
	return p.fail(err.Error())
}

func (p *process) uncaught(thrown goja.Value) int {
	text := "Uncaught error"
	_ = p.vm.Try(func() { text = "Uncaught " + p.inspect(thrown) }) // a getter may throw in turn
	if strings.HasPrefix(text, "Uncaught ReferenceError") {
		text += "\nThe embedded engine has few of Node's globals. To run under Node.js: " + p.nodeCommand()
	}
	return p.fail(text)
}

// fail prints why the script ended, with the top of its stack.
func (p *process) fail(text string) int {
	const maxFrames = 10
	frames := 0
	// goja spells the files of a source map as URLs.
	folder := filepath.ToSlash(filepath.Dir(p.code.path)[len(filepath.VolumeName(p.code.path)):])
	text = strings.ReplaceAll(text, (&url.URL{Path: folder}).EscapedPath(), folder)
	lines := slices.DeleteFunc(strings.Split(strings.ReplaceAll(text, "\tat ", "    at "), "\n"), func(line string) bool {
		if !strings.HasPrefix(line, "    at ") {
			return line == ""
		}
		frames++
		return frames > maxFrames
	})
	fmt.Fprintln(os.Stderr, safetext.Lines(strings.Join(lines, "\n")))
	return 1
}
