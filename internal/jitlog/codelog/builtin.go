package codelog

import (
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// holders are the global objects whose methods' builtins are named after them, as
// in ObjectKeys. V8 names its own helpers likewise, so the methods are spelled out.
var holders = [...]struct{ name, methods string }{
	{"Array", " Concat Every Filter ForEach From Includes IndexOf IsArray Map Of Pop Push Reduce ReduceRight Shift Some Unshift "},
	{"Object", " Assign Create DefineProperties DefineProperty Entries Freeze FromEntries GetOwnPropertyDescriptor GetOwnPropertyDescriptors GetOwnPropertyNames GetOwnPropertySymbols GetPrototypeOf GroupBy HasOwn Is Keys Seal SetPrototypeOf Values "},
	{"Number", " IsFinite IsInteger IsNaN IsSafeInteger ParseFloat ParseInt "},
	{"String", " FromCharCode FromCodePoint Raw "},
	{"Promise", " All AllSettled Any Race "},
	{"Json", " Parse Stringify "},
	{"Date", " Now Parse "},
	{"Math", ""},
	{"Reflect", ""},
	{"Atomics", ""},
}

// methodName returns the name by which JavaScript calls a builtin, if it has one.
func methodName(builtin string) (string, bool) {
	if strings.Contains(builtin, "Continuation") || strings.Contains(builtin, "_") {
		return "", false
	}
	lower := func(method string) (string, bool) {
		return strings.ToLower(method[:1]) + method[1:], true
	}
	for _, holder := range holders {
		method, ok := strings.CutPrefix(builtin, holder.name)
		if ok && method != "" && (holder.methods == "" || strings.Contains(holder.methods, " "+method+" ")) {
			return lower(method)
		}
	}
	holder, method, _ := strings.Cut(builtin, "Prototype")
	if method == "" || holder == "" || holder == "Function" || strings.HasSuffix(holder, "Get") || strings.HasSuffix(holder, "Set") && holder != "Set" && holder != "WeakSet" {
		return "", false
	}
	return lower(strings.TrimSuffix(method, "Fast"))
}

// builtin describes code that is part of the engine.
func builtin(name string, mayBeMethod bool) *function {
	if mayBeMethod {
		if method, ok := methodName(name); ok {
			return plainFunction(method, profile.KindBuiltin)
		}
	}
	fn := plainFunction(name, profile.KindBuiltin)
	fn.Internal, fn.category = true, profile.CategoryOther
	switch {
	case strings.Contains(name, "Megamorphic"):
		fn.category = profile.CategoryMegamorphic
	case strings.HasPrefix(name, "Deoptimization"):
		fn.category = profile.CategoryDeopt
	case strings.HasPrefix(name, "RegExp"):
		fn.category = profile.CategoryRegExp
	}
	return fn
}
