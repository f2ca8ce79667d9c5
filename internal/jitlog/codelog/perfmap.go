package codelog

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// PerfMapFrame describes a symbol that V8 wrote for perf, such as "JS:*name url:line:column".
func PerfMapFrame(b *profile.Builder, symbol string) (frame profile.Frame, ok bool) {
	tag, name, _ := strings.Cut(symbol, ":")
	var fn *function
	switch tag {
	case "JS", "LazyCompile", "Function", "InterpretedFunction", "Script", "Eval":
		if name != "" {
			if frame.Tier = tierOf(name[0]); frame.Tier != profile.TierNone {
				name = strings.TrimPrefix(name[1:], "'")
			}
		}
		fn = perfMapFunction(b, name, tag == "Script" || tag == "Eval")
	case "RegExp":
		fn = plainFunction("RegExp: "+name, profile.KindRegExp)
	case "RegExp.> src", "RegExp.< src":
		pattern := strings.TrimPrefix(name, " '")
		if end := strings.LastIndex(pattern, "' flags: "); end >= 0 {
			pattern = pattern[:end]
		}
		fn = plainFunction("RegExp: "+pattern, profile.KindRegExp)
	case "Builtin", "Stub", "BytecodeHandler", "Handler", "LoadIC", "StoreIC", "KeyedLoadIC", "KeyedStoreIC":
		fn = builtin(name, tag == "Builtin")
	}
	if fn == nil || name == "" || name[0] == ':' {
		return profile.Frame{}, false
	}
	frame.Function, frame.Category = b.Function(fn.Function), fn.category
	return frame, true
}

func perfMapFunction(b *profile.Builder, name string, topLevel bool) *function {
	label, line, column, located := cutPosition(name)
	if colon := strings.LastIndexByte(name, ':'); !located && colon >= 0 {
		// Old versions give no column.
		if number, err := strconv.ParseInt(name[colon+1:], 10, 32); err == nil {
			label, line, located = name[:colon], int32(max(number, 0)), true
		}
	}
	if !located {
		if strings.HasSuffix(name, "-liftoff") || strings.HasSuffix(name, "-turbofan") {
			return plainFunction(name, profile.KindWasm)
		}
		return plainFunction(name, profile.KindJS)
	}
	name, url := splitLabel(label)
	nameless := profile.NameAnonymous
	if topLevel {
		nameless = profile.NameProgram
	}
	fn := plainFunction(cmp.Or(name, nameless), profile.KindJS)
	fn.Source, fn.Line, fn.Column = b.Source(profile.Source{URL: jstext.LocalPath(url)}), line, column
	return fn
}
