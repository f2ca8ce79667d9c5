package analysis

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Labels that stand for folded frames, beside those that package profile names.
const (
	NameCompiler = "(compiler)"
	NameNative   = "(native)"
)

// Categories returns each stack's category: that of its innermost frame that has one.
// What the kernel does for the collector or a compiler counts as their work.
func Categories(p *profile.Profile) []profile.Category {
	categories := make([]profile.Category, len(p.Stacks))
	for s := 1; s < len(categories); s++ {
		own, outer := p.Frames[p.Stacks[s].Frame].Category, categories[p.Stacks[s].Parent]
		if own == profile.CategoryOther || own == profile.CategoryKernel && isEngineWork(outer) {
			own = outer
		}
		categories[s] = own
	}
	return categories
}

func isEngineWork(c profile.Category) bool {
	return c == profile.CategoryGC || c == profile.CategoryCompile || c == profile.CategoryDeopt
}

func isScript(f *profile.Function) bool {
	return f.Kind == profile.KindJS || f.Kind == profile.KindWasm
}

func isFolded(f *profile.Function) bool {
	hidden := f.Internal || f.Kind == profile.KindNative || f.Kind == profile.KindKernel ||
		// Every call of an addon passes through Node-API's one trampoline.
		f.Kind == profile.KindHost && strings.HasPrefix(f.Name, "v8impl::")
	return hidden && f.Name != profile.NameUnknown
}

// Folds reports whether [Fold] has anything to do.
func Folds(p *profile.Profile) bool {
	var hasScript, hasFolded bool
	for i := range p.Functions {
		hasScript = hasScript || isScript(&p.Functions[i])
		hasFolded = hasFolded || isFolded(&p.Functions[i])
	}
	return hasScript && hasFolded
}

// Fold charges engine internals, native frames and the kernel to the nearest frame
// that a JavaScript programmer knows. Collection shows as a label under the stack
// that caused it, and a stack with no such frame becomes one label, which names
// the work of libuv's pool and of addons. Every sample keeps its category.
// A profile with no JavaScript is returned as it is.
//
// The result shares memory with p, and keeps the ids of all rows but the stacks.
func Fold(p *profile.Profile) *profile.Profile {
	if !Folds(p) {
		return p
	}
	f := newFolder(p)
	return f.withStacks(f.fold)
}

// FoldPart is [Fold] for a part of a recording that has JavaScript, though the part may have none.
func FoldPart(p *profile.Profile) *profile.Profile {
	part := *p
	part.Functions = append(slices.Clip(p.Functions), profile.Function{Kind: profile.KindJS})
	return Fold(&part)
}

type folder struct {
	*editor
	categories []profile.Category
	// By stack of in: its visible frames, and its final form once a sample needs it.
	visible, folded []profile.StackID
	onlyKernel      []bool
	// work is the outermost function, among those after the last visible one, that names native work.
	work  []profile.FunctionID
	works *workNamer
}

func newFolder(p *profile.Profile) *folder {
	f := &folder{
		editor:     newEditor(p),
		categories: Categories(p),
		visible:    make([]profile.StackID, len(p.Stacks)),
		folded:     make([]profile.StackID, len(p.Stacks)),
		onlyKernel: make([]bool, len(p.Stacks)),
		work:       make([]profile.FunctionID, len(p.Stacks)),
		works:      newWorkNamer(p),
	}
	f.onlyKernel[0] = true
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		stack, function := p.Stacks[s], p.FunctionOf(s)
		f.onlyKernel[s] = f.onlyKernel[stack.Parent] && function.Kind == profile.KindKernel
		f.visible[s] = f.visible[stack.Parent]
		if !isFolded(function) {
			f.visible[s] = f.stacks.Stack(f.visible[s], stack.Frame)
			continue
		}
		f.work[s] = f.work[stack.Parent]
		if id := p.Frames[stack.Frame].Function; f.work[s] == 0 && f.works.label(id, f.isBare(f.visible[s])).Name != "" {
			f.work[s] = id
		}
	}
	return f
}

// isBare reports whether a visible stack says nothing of what ran.
func (f *folder) isBare(visible profile.StackID) bool {
	stack := f.stacks.Stacks[visible]
	name := f.out.Functions[f.out.Frames[stack.Frame].Function].Name
	return visible == 0 || name == profile.NameTruncated || name == profile.NameUnknown && stack.Parent == 0
}

func (f *folder) fold(s profile.StackID) profile.StackID {
	if s != 0 && f.folded[s] == 0 {
		f.folded[s] = f.finish(s)
	}
	return f.folded[s]
}

// finish makes the innermost visible frame say what the frames folded into it were doing.
func (f *folder) finish(s profile.StackID) profile.StackID {
	visible, category := f.visible[s], f.categories[s]
	leaf := f.out.Frames[f.stacks.Stacks[visible].Frame]
	if isFolded(f.in.FunctionOf(s)) {
		name := f.out.Functions[leaf.Function].Name
		switch {
		case f.onlyKernel[s]:
			return f.label(0, profile.NameKernel, category)
		case f.work[s] != 0 && !isEngineWork(category) && f.out.Functions[leaf.Function].Kind != profile.KindHost:
			return f.call(visible, f.works.label(f.work[s], true), category)
		case visible == 0, name == profile.NameTruncated,
			category == profile.CategoryGC && leaf.Category != profile.CategoryGC && name != profile.NameGC:
			return f.label(visible, labelFor(category), category)
		}
	}
	return f.doing(visible, category)
}

func labelFor(c profile.Category) string {
	switch c {
	case profile.CategoryGC:
		return profile.NameGC
	case profile.CategoryCompile, profile.CategoryDeopt:
		return NameCompiler
	case profile.CategoryIdle:
		return profile.NameIdle
	default:
		return NameNative
	}
}

// MergeRealms returns p as if all of its code had run in one realm.
func MergeRealms(p *profile.Profile) *profile.Profile {
	out := *p
	out.Frames = slices.Clone(p.Frames)
	for i := range out.Frames {
		out.Frames[i].Realm = 0
	}
	return &out
}
