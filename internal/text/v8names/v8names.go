// Package v8names says what the names of V8's built-ins mean. A name is as V8 logs it
// and as src/builtins/builtins-definitions.h lists it: without the "Builtins_" of its symbol.
package v8names

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Category returns the kind of engine work that a built-in does, or CategoryOther
// if its time belongs to whatever called it.
func Category(builtin string) profile.Category {
	switch {
	case strings.Contains(builtin, "_Megamorphic"):
		return profile.CategoryMegamorphic
	case strings.HasPrefix(builtin, "DeoptimizationEntry"), strings.HasSuffix(builtin, "Deoptimized"), builtin == "CompileLazyDeoptimizedCode":
		return profile.CategoryDeopt
	case strings.HasPrefix(builtin, "RegExp") && usesPattern(builtin):
		return profile.CategoryRegExp
	}
	return profile.CategoryOther
}

// usesPattern tells the built-ins of RegExp that compile or match from those that only format or read a field.
func usesPattern(builtin string) bool {
	return !isAccessor(builtin) && builtin != "RegExpEscape" && builtin != "RegExpPrototypeToString"
}

func isAccessor(builtin string) bool {
	return strings.HasSuffix(builtin, "Getter") || strings.HasSuffix(builtin, "Setter")
}

// holders are the global objects whose methods' built-ins are named after them, as in
// ObjectKeys. V8 names its own helpers likewise, so the methods are spelled out.
var holders = map[string][]string{
	"Array":       strings.Fields("Concat Every Filter ForEach From FromAsync Includes IndexOf IsArray Map Of Pop Push Reduce ReduceRight Shift Some Unshift"),
	"ArrayBuffer": {"IsView"},
	"BigInt":      {"AsIntN", "AsUintN"},
	"Date":        {"Now", "Parse"},
	"Error":       {"CaptureStackTrace", "IsError"},
	"Global":      strings.Fields("DecodeURI DecodeURIComponent EncodeURI EncodeURIComponent Escape IsFinite IsNaN Unescape"),
	"Json":        {"Parse", "Stringify"},
	"Map":         {"GroupBy"},
	"Number":      strings.Fields("IsFinite IsInteger IsNaN IsSafeInteger ParseFloat ParseInt"),
	"Object": strings.Fields("Assign Create DefineProperties DefineProperty Entries Freeze FromEntries GetOwnPropertyDescriptor " +
		"GetOwnPropertyDescriptors GetOwnPropertyNames GetOwnPropertySymbols GetPrototypeOf GroupBy HasOwn Is IsExtensible IsFrozen " +
		"IsSealed Keys PreventExtensions Seal SetPrototypeOf Values"),
	"Promise":    strings.Fields("All AllSettled Any Race Try WithResolvers"),
	"RegExp":     {"Escape"},
	"String":     {"FromCharCode", "FromCodePoint", "Raw"},
	"Symbol":     {"For", "KeyFor"},
	"TypedArray": {"From", "Of"},
	"WeakMap":    {"Get"},
	"WeakRef":    {"Deref"},
}

// namespaces have no helpers among their built-ins.
var namespaces = []string{"Math", "Reflect", "Atomics"}

// respelled are the methods whose built-ins are not just capitalized.
var respelled = map[string]string{"toJson": "toJSON", "subArray": "subarray", "formatNumber": "format"}

// Method returns the name by which JavaScript calls a built-in, such as "indexOf" for
// StringPrototypeIndexOf. It reports false for the engine's helpers, for accessors, and for
// call, apply and bind, which only pass a call on.
func Method(builtin string) (name string, ok bool) {
	if strings.Contains(builtin, "Continuation") || strings.Contains(builtin, "_") || isAccessor(builtin) {
		return "", false
	}
	_, name = staticMethod(builtin)
	if name == "" {
		name = prototypeMethod(builtin)
	}
	if name == "" {
		return "", false
	}
	name = strings.ToLower(name[:1]) + name[1:]
	if spelling, ok := respelled[name]; ok {
		name = spelling
	}
	return name, true
}

// FullName is [Method] with what holds the method, such as "String.prototype.indexOf" or "JSON.parse".
func FullName(builtin string) (name string, ok bool) {
	method, ok := Method(builtin)
	if !ok {
		return "", false
	}
	holder, _ := staticMethod(builtin)
	switch {
	case holder == "":
		holder, _, _ = strings.Cut(builtin, "Prototype")
		holder = cmp.Or(respelledHolders[holder], holder) + ".prototype"
	case holder == "Global", strings.HasPrefix(builtin, "NumberParse"):
		return method, true
	case holder == "Array" && !slices.Contains([]string{"from", "fromAsync", "isArray", "of"}, method), strings.HasPrefix(holder, "Weak"):
		holder += ".prototype"
	case holder == "Json":
		holder = "JSON"
	}
	return holder + "." + method, true
}

// respelledHolders are the classes that live in Intl.
var respelledHolders = map[string]string{
	"Collator": "Intl.Collator", "DateTimeFormat": "Intl.DateTimeFormat", "DisplayNames": "Intl.DisplayNames", "DurationFormat": "Intl.DurationFormat",
	"ListFormat": "Intl.ListFormat", "Locale": "Intl.Locale", "NumberFormat": "Intl.NumberFormat", "PluralRules": "Intl.PluralRules",
	"RelativeTimeFormat": "Intl.RelativeTimeFormat", "Segmenter": "Intl.Segmenter",
}

func staticMethod(builtin string) (holder, method string) {
	for holder, methods := range holders {
		if method, ok := strings.CutPrefix(builtin, holder); ok && slices.Contains(methods, method) {
			return holder, method
		}
	}
	for _, namespace := range namespaces {
		if method, ok := strings.CutPrefix(builtin, namespace); ok && !strings.HasPrefix(method, "Mutex") && !strings.HasPrefix(method, "Condition") {
			return namespace, method
		}
	}
	return "", ""
}

// propertiesWithCode are getters and setters that their built-ins' names do not give away.
var propertiesWithCode = strings.Fields("Buffer ByteLength ByteOffset Constructor Detached Disposed Growable Immutable Length " +
	"MaxByteLength Proto Resizable Size ToStringTag")

func prototypeMethod(builtin string) string {
	holder, method, _ := strings.Cut(builtin, "Prototype")
	property := strings.TrimPrefix(strings.TrimPrefix(method, "Get"), "Set")
	switch {
	case holder == "", method == "Of", strings.HasSuffix(holder, "Function"), strings.HasSuffix(method, "Closure"):
		return ""
	case strings.HasSuffix(holder, "From"), strings.HasSuffix(holder, "All"): // LoadICConstantFromPrototypeBaseline, WasmConfigureAllPrototypesOpt
		return ""
	case slices.Contains(propertiesWithCode, property):
		return ""
	}
	// One method may have several built-ins.
	for _, variant := range []string{"Fast", "Slow", "Impl", "Intl"} {
		method = strings.TrimSuffix(method, variant)
	}
	return method
}
