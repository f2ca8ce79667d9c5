package v8

import (
	"strings"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/text/v8names"
	"github.com/jsprof/jsprof/profile"
)

type activity struct {
	prefix   string
	category profile.Category
	pause    string
	compacts bool
}

// Names are matched as the linker has them, without the namespace and the first
// length, so that nothing needs demangling. One match anywhere in a stack is enough.
var (
	engineActivities = []activity{
		{prefix: "Heap14CollectGarbage", category: profile.CategoryGC, pause: site.AnyPause},
		{prefix: "Heap11MarkCompactE", category: profile.CategoryGC, pause: "Mark-Compact", compacts: true},
		{prefix: "Heap8ScavengeE", category: profile.CategoryGC, pause: "Scavenge"},
		{prefix: "Heap14MinorMarkSweep", category: profile.CategoryGC, pause: "Minor Mark-Sweep"},
		{prefix: "Heap", category: profile.CategoryOther},
		{prefix: "IncrementalMarking", category: profile.CategoryGC},
		{prefix: "ConcurrentMarking", category: profile.CategoryGC},
		{prefix: "MarkCompactCollector", category: profile.CategoryGC},
		{prefix: "Scavenger", category: profile.CategoryGC},
		{prefix: "Sweeper", category: profile.CategoryGC},
		{prefix: "ArrayBufferSweeper", category: profile.CategoryGC},
		{prefix: "PageEvacuationJob", category: profile.CategoryGC},
		{prefix: "PointersUpdatingJob", category: profile.CategoryGC},
		{prefix: "MemoryAllocator8Unmapper", category: profile.CategoryGC},
		{prefix: "Deoptimizer", category: profile.CategoryDeopt},
		{prefix: "Runtime_NotifyDeoptimized", category: profile.CategoryDeopt},
		{prefix: "Compiler", category: profile.CategoryCompile},
		{prefix: "compiler", category: profile.CategoryCompile},
		{prefix: "parsing", category: profile.CategoryCompile},
		{prefix: "maglev", category: profile.CategoryCompile},
		{prefix: "baseline", category: profile.CategoryCompile},
		{prefix: "OptimizedCompilationJob", category: profile.CategoryCompile},
		{prefix: "OptimizingCompile", category: profile.CategoryCompile},
		{prefix: "CodeSerializer", category: profile.CategoryCompile},
		{prefix: "Runtime_Compile", category: profile.CategoryCompile},
		{prefix: "wasm19WasmCompilationUnit", category: profile.CategoryCompile},
		{prefix: "RegExp", category: profile.CategoryRegExp},
		{prefix: "IrregexpInterpreter", category: profile.CategoryRegExp},
		{prefix: regexpRuntime, category: profile.CategoryRegExp},
	}
	hostActivities = []activity{
		{prefix: "_ZN4node2fs", category: profile.CategoryStorage},
		{prefix: "_ZN4node6sqlite", category: profile.CategoryStorage},
		{prefix: "uv_fs_", category: profile.CategoryStorage},
		{prefix: "uv__fs_", category: profile.CategoryStorage},
		{prefix: "_ZN4node7TCPWrap", category: profile.CategoryNetwork},
		{prefix: "_ZN4node7UDPWrap", category: profile.CategoryNetwork},
		{prefix: "_ZN4node10StreamBase", category: profile.CategoryNetwork},
		{prefix: "_ZN4node15LibuvStreamWrap", category: profile.CategoryNetwork},
		{prefix: "_ZN4node5http2", category: profile.CategoryNetwork},
		{prefix: "_ZN4node6crypto7TLSWrap", category: profile.CategoryNetwork},
		{prefix: "_ZN4node10cares_wrap", category: profile.CategoryNetwork},
		{prefix: "llhttp_", category: profile.CategoryNetwork},
		{prefix: "uv__stream_io", category: profile.CategoryNetwork},
		{prefix: "uv__server_io", category: profile.CategoryNetwork},
		{prefix: "uv_run", category: profile.CategoryEvents},
	}
)

const regexpRuntime = "Runtime_RegExp"

// engineName returns a symbol's name within v8::internal, if it is in that namespace.
func engineName(symbol string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.TrimLeft(symbol, "_ZNK"), "2v88internal")
	return strings.TrimLeft(strings.TrimPrefix(rest, "12_GLOBAL__N_1"), "0123456789"), ok
}

// nativeBuiltin returns the name by which JavaScript calls a built-in that is written in C++, from its symbol.
func nativeBuiltin(f *site.Function) (string, bool) {
	if f == nil {
		return "", false
	}
	name, _ := engineName(f.Name)
	builtin, isBuiltin := strings.CutPrefix(name, "Builtin_")
	// All of them have the same parameters.
	builtin, _, _ = strings.Cut(builtin, "EiPmPNS")
	if !isBuiltin {
		return "", false
	}
	return v8names.FullName(builtin)
}

// Classify implements [engine.Engine], for the native functions of V8 and Node.js.
func (Engine) Classify(f *site.Function) {
	name, inEngine := engineName(f.Name)
	activities := engineActivities
	f.Housekeeping = strings.Contains(f.Name, "PlatformWorkerThread")
	if !inEngine {
		name, activities = f.Name, hostActivities
	} else if head, _, _ := strings.Cut(name, "E"); strings.HasPrefix(name, "Runtime_") && (strings.Contains(head, "IC_Miss") || strings.Contains(head, "IC_Slow")) {
		f.Category = profile.CategoryCacheMiss
	}
	for _, a := range activities {
		if strings.HasPrefix(name, a.prefix) {
			f.Category, f.Pause, f.Compacts = a.category, a.pause, a.compacts
			return
		}
	}
}
