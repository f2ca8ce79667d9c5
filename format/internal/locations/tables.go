// Package locations converts between a profile's frames and the tables that
// pprof and OTLP share, in which a location is a frame with those inlined into it.
package locations

import (
	"path"
	"strings"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// Tables hold the rows of a file. References are indexes, and row 0 means none.
type Tables struct {
	Strings   []string
	Mappings  []Mapping
	Functions []Function
	Locations []Location
}

// Mapping is a binary, or one of the stand-ins that say what sort of code a location is.
type Mapping struct {
	File, BuildID uint64
	// Bias is what to subtract from an address to get one that is the same in every run.
	Bias uint64
}

// Function has its name and file in Strings.
type Function struct{ Name, File, Line uint64 }

// Line is a position in a function.
type Line struct{ Function, Line, Column uint64 }

// Location is one compiled frame.
type Location struct {
	Mapping, Address uint64
	// Lines start with the innermost inlined function.
	Lines []Line
	Detail
}

// Detail is what only OTLP has room for.
type Detail struct {
	Kind     profile.Kind
	Tier     profile.Tier
	Category profile.Category
}

// Neither format has a field for the kind of a function, so code that is in no
// binary gets a mapping such as "[js]", in the manner of the kernel's "[vdso]".
const engineMapping = "[engine]"

func standIn(kind profile.Kind) string { return "[" + kind.String() + "]" }

func kindOfMapping(file string) (kind profile.Kind, isStandIn bool) {
	if file == engineMapping {
		return profile.KindBuiltin, true
	}
	if strings.HasPrefix(file, "[") {
		for kind := range profile.KindKernel + 1 {
			if file == standIn(kind) {
				return kind, true
			}
		}
	}
	if strings.HasPrefix(file, "[kernel") || strings.HasPrefix(path.Base(file), "vmlinux") {
		return profile.KindKernel, false
	}
	return profile.KindNative, false
}

func isScript(file string) bool {
	switch path.Ext(file) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return true
	}
	return strings.HasPrefix(file, "node:")
}

func valueType(name, unit string) (t profile.ValueType, factor int64) {
	t = profile.ValueType{Name: name, Unit: unit}
	var tick time.Duration
	switch strings.TrimSuffix(strings.ToLower(unit), "s") {
	case "nanosecond", "n":
		tick = time.Nanosecond
	case "microsecond", "u":
		tick = time.Microsecond
	case "millisecond", "m":
		tick = time.Millisecond
	case "second":
		tick = time.Second
	default:
		if name == "sample" && unit == profile.Count {
			t = profile.SampleCount
		}
		return t, 1
	}
	t.Unit = profile.Nanoseconds
	return t, int64(tick)
}
