package analysis

import (
	"slices"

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
	hidden := f.Internal || f.Kind == profile.KindNative || f.Kind == profile.KindKernel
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
// that caused it, and a stack with no such frame becomes one label. Every sample keeps its
// category. A profile with no JavaScript is returned as it is.
//
// The result shares memory with p, and keeps the ids of all rows but the stacks.
func Fold(p *profile.Profile) *profile.Profile {
	if !Folds(p) {
		return p
	}
	f := newFolder(p)
	out := f.out
	out.Samples.Stack = make([]profile.StackID, p.Samples.Len())
	for i, stack := range p.Samples.Stack {
		out.Samples.Stack[i] = f.fold(stack)
	}
	out.Markers = slices.Clone(p.Markers)
	for i := range out.Markers {
		out.Markers[i].Stack = f.fold(out.Markers[i].Stack)
	}
	out.Stacks = f.stacks.Stacks
	return out
}

// FoldPart is [Fold] for a part of a recording that has JavaScript, though the part may have none.
func FoldPart(p *profile.Profile) *profile.Profile {
	part := *p
	part.Functions = append(slices.Clip(p.Functions), profile.Function{Kind: profile.KindJS})
	return Fold(&part)
}

type folder struct {
	in, out    *profile.Profile
	stacks     *profile.Builder // only its stack table is used
	categories []profile.Category
	// By stack of in: its visible frames, and its final form once a sample needs it.
	visible, folded []profile.StackID
	onlyKernel      []bool
	frames          map[profile.Frame]profile.FrameID
	labels          map[string]profile.FunctionID
}

func newFolder(p *profile.Profile) *folder {
	out := *p
	out.Functions, out.Frames = slices.Clip(p.Functions), slices.Clip(p.Frames)
	f := &folder{
		in: p, out: &out,
		stacks:     profile.NewBuilder(profile.Meta{}),
		categories: Categories(p),
		visible:    make([]profile.StackID, len(p.Stacks)),
		folded:     make([]profile.StackID, len(p.Stacks)),
		onlyKernel: make([]bool, len(p.Stacks)),
		frames:     map[profile.Frame]profile.FrameID{},
		labels:     map[string]profile.FunctionID{},
	}
	for id := range p.Functions {
		if fn := &p.Functions[id]; *fn == labelFunction(fn.Name) {
			f.labels[fn.Name] = profile.FunctionID(id)
		}
	}
	f.onlyKernel[0] = true
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		stack, function := p.Stacks[s], p.FunctionOf(s)
		f.onlyKernel[s] = f.onlyKernel[stack.Parent] && function.Kind == profile.KindKernel
		f.visible[s] = f.visible[stack.Parent]
		if !isFolded(function) {
			f.visible[s] = f.stacks.Stack(f.visible[s], stack.Frame)
		}
	}
	return f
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
	stack := f.stacks.Stacks[visible]
	leaf := f.out.Frames[stack.Frame]
	if isFolded(f.in.FunctionOf(s)) {
		name := f.out.Functions[leaf.Function].Name
		switch {
		case f.onlyKernel[s]:
			return f.label(0, profile.NameKernel, category)
		case visible == 0, name == profile.NameTruncated,
			category == profile.CategoryGC && leaf.Category != profile.CategoryGC && name != profile.NameGC:
			return f.label(visible, labelFor(category), category)
		}
	}
	if leaf.Category == category {
		return visible
	}
	leaf.Category = category
	return f.stacks.Stack(stack.Parent, f.frame(leaf))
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

func labelFunction(name string) profile.Function {
	if name == profile.NameKernel {
		return profile.Function{Name: name, Kind: profile.KindKernel}
	}
	return profile.Function{Name: name, Kind: profile.KindLabel}
}

func (f *folder) label(parent profile.StackID, name string, category profile.Category) profile.StackID {
	id, ok := f.labels[name]
	if !ok {
		id = profile.FunctionID(len(f.out.Functions))
		f.out.Functions = append(f.out.Functions, labelFunction(name))
		f.labels[name] = id
	}
	return f.stacks.Stack(parent, f.frame(profile.Frame{Function: id, Category: category}))
}

func (f *folder) frame(frame profile.Frame) profile.FrameID {
	id, ok := f.frames[frame]
	if !ok {
		id = profile.FrameID(len(f.out.Frames))
		f.out.Frames = append(f.out.Frames, frame)
		f.frames[frame] = id
	}
	return id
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
