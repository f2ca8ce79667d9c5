// Package mozilla holds what Firefox's two profile formats have in common: the
// raw one that Gecko writes, and the processed one of the Firefox Profiler.
package mozilla

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

type category struct{ name, color string }

// categories is indexed by profile.Category. Those that Firefox has keep its names.
var categories = [...]category{
	profile.CategoryOther:           {"Other", "grey"},
	profile.CategoryCSS:             {"Layout", "purple"},
	profile.CategoryJS:              {"JavaScript", "yellow"},
	profile.CategoryGC:              {"GC / CC", "orange"},
	profile.CategoryCycleCollection: {"Cycle collection", "orange"},
	profile.CategoryNetwork:         {"Network", "lightblue"},
	profile.CategoryGraphics:        {"Graphics", "green"},
	profile.CategoryStorage:         {"Storage", "lightblue"},
	profile.CategoryEvents:          {"Events", "blue"},
	profile.CategoryIdle:            {"Idle", "transparent"},
	profile.CategoryCompile:         {"Compile", "brown"},
	profile.CategoryDeopt:           {"Deoptimize", "red"},
	profile.CategoryMegamorphic:     {"Megamorphic IC", "lightred"},
	profile.CategoryCacheMiss:       {"IC miss", "lightred"},
	profile.CategoryRegExp:          {"RegExp", "green"},
	profile.CategoryWasm:            {"Wasm", "magenta"},
	profile.CategoryNative:          {"DOM", "blue"},
	profile.CategoryKernel:          {"Kernel", "orange"},
}

// oldCategories is indexed by the position of the bit that profiles without a list of categories set.
var oldCategories = [...]profile.Category{
	5: profile.CategoryCSS, 6: profile.CategoryJS, 7: profile.CategoryGC, 8: profile.CategoryCycleCollection,
	9: profile.CategoryNetwork, 10: profile.CategoryGraphics, 11: profile.CategoryStorage, 12: profile.CategoryEvents,
}

// meaning is what a category and subcategory say about a frame.
type meaning struct {
	category profile.Category
	tier     profile.Tier
	kind     profile.Kind
}

func meaningOf(name, subcategory string) meaning {
	known := slices.IndexFunc(categories[:], func(c category) bool { return c.name == name })
	m := meaning{category: profile.Category(max(0, known)), tier: cmp.Or(tierNamed(subcategory), tierNamed(name))}
	switch {
	case name == "Native":
		m.category = profile.CategoryNative
	case name == "GC":
		m.category = profile.CategoryGC
	case known < 0 && m.tier != profile.TierNone:
		m.category = profile.CategoryJS // samply has a category for each tier
	case m.category == profile.CategoryGC && strings.HasPrefix(subcategory, "CC"):
		m.category = profile.CategoryCycleCollection
	case m.category != profile.CategoryJS:
	case subcategory == "Parsing", strings.HasPrefix(subcategory, "JIT Compile"):
		m.category = profile.CategoryCompile
	case strings.HasPrefix(subcategory, "Wasm"):
		m.category, m.kind = profile.CategoryWasm, profile.KindWasm
	case subcategory == "Builtin API":
		m.kind = profile.KindBuiltin
	}
	return m
}

// tierNamed knows a tier by itself, as in "ion", and as in "JIT (ion)" or "Wasm (ion)".
func tierNamed(name string) profile.Tier {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "JIT ("), "Wasm (")
	switch strings.ToLower(strings.TrimSuffix(name, ")")) {
	case "interpreter", "baseline-interpreter", "blinterp", "ignition", "llint":
		return profile.TierInterpreter
	case "baseline", "sparkplug":
		return profile.TierBaseline
	case "midtier", "maglev", "dfg":
		return profile.TierMid
	case "optimized", "ion", "turbofan", "ftl":
		return profile.TierOptimized
	}
	return profile.TierNone
}

// subcategoryName names the subcategory that stands for a tier, which has the tier's number.
func subcategoryName(engine profile.Engine, tier profile.Tier) string {
	switch tier {
	case profile.TierNone:
		return "Other"
	case profile.TierInterpreter:
		return "Interpreter"
	}
	return "JIT (" + strings.ToLower(engine.TierName(tier, profile.KindJS)) + ")"
}
