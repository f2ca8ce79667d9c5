package analysis

import (
	"slices"

	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/profile"
)

// editor gives a profile new stacks. All other rows keep their ids, and it can add more.
type editor struct {
	in, out *profile.Profile
	stacks  *profile.Builder // only its stack table is used
	frames  map[profile.Frame]profile.FrameID
	// functions holds the labels, and whatever was added.
	functions map[profile.Function]profile.FunctionID
}

func newEditor(p *profile.Profile) *editor {
	out := *p
	out.Sources, out.Functions, out.Frames = slices.Clip(p.Sources), slices.Clip(p.Functions), slices.Clip(p.Frames)
	e := &editor{
		in: p, out: &out, stacks: profile.NewBuilder(profile.Meta{}),
		frames: map[profile.Frame]profile.FrameID{}, functions: map[profile.Function]profile.FunctionID{},
	}
	for id, f := range p.Functions {
		if f.Kind == profile.KindLabel || f.Name == profile.NameKernel {
			e.functions[f] = profile.FunctionID(id)
		}
	}
	return e
}

// withStacks returns the result, in which each sample and marker has the stack that replace gives.
func (e *editor) withStacks(replace func(profile.StackID) profile.StackID) *profile.Profile {
	out := e.out
	out.Samples.Stack = bulk.Make[profile.StackID](e.in.Samples.Len())
	for i, stack := range e.in.Samples.Stack {
		out.Samples.Stack[i] = replace(stack)
	}
	out.Markers = slices.Clone(e.in.Markers)
	for i := range out.Markers {
		out.Markers[i].Stack = replace(out.Markers[i].Stack)
	}
	out.Stacks = e.stacks.Stacks
	return out
}

func labelFunction(name string) profile.Function {
	if name == profile.NameKernel {
		return profile.Function{Name: name, Kind: profile.KindKernel}
	}
	return profile.Function{Name: name, Kind: profile.KindLabel}
}

func (e *editor) label(parent profile.StackID, name string, category profile.Category) profile.StackID {
	return e.call(parent, labelFunction(name), category)
}

func (e *editor) call(parent profile.StackID, f profile.Function, category profile.Category) profile.StackID {
	return e.stacks.Stack(parent, e.frame(profile.Frame{Function: e.function(f), Category: category}))
}

// doing returns a new stack with another category in its innermost frame.
func (e *editor) doing(s profile.StackID, category profile.Category) profile.StackID {
	stack := e.stacks.Stacks[s]
	leaf := e.out.Frames[stack.Frame]
	if leaf.Category == category {
		return s
	}
	leaf.Category = category
	return e.stacks.Stack(stack.Parent, e.frame(leaf))
}

func (e *editor) function(f profile.Function) profile.FunctionID {
	return intern(e.functions, &e.out.Functions, f)
}

func (e *editor) frame(f profile.Frame) profile.FrameID { return intern(e.frames, &e.out.Frames, f) }

func intern[R comparable, ID ~uint32](index map[R]ID, table *[]R, row R) ID {
	id, ok := index[row]
	if !ok {
		id = ID(len(*table))
		index[row], *table = id, append(*table, row)
	}
	return id
}

// extendAttrs adds a set that has one attribute more than another, which stays as it is.
func extendAttrs(p *profile.Profile, set profile.AttrSetID, attr profile.Attr) profile.AttrSetID {
	p.AttrSets = append(p.AttrSets, append(slices.Clip(p.AttrSets[set]), attr))
	return profile.AttrSetID(len(p.AttrSets) - 1)
}
