package analysis

import (
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Overlay lays the stacks of two runs over one another.
type Overlay struct {
	*Diff
	// Later is the later run, in the unit of the comparison.
	Later *profile.Profile
	// Profile holds Later's tables and then the earlier run's. The frames of a function
	// that is in both name Later's row for it.
	Profile *profile.Profile
	// Functions holds the function of each of the Diff's rows.
	Functions []profile.FunctionID

	weights *Weights
	// growth holds, by stack, the weight in and below it of the functions that changed by more than noise; negative in the earlier run.
	growth []int64
	// earlier is the first of the earlier run's stacks.
	earlier profile.StackID
}

// NewOverlay compares two runs, matching their functions as [Compare] does.
func NewOverlay(before, after *profile.Profile) (*Overlay, error) {
	d, err := Compare(before, after)
	if err != nil {
		return nil, err
	}
	before, after = MergeRealms(d.runs[0].profile), MergeRealms(d.runs[1].profile)
	o := &Overlay{Diff: d, Later: after, Profile: appendTables(after, before), earlier: profile.StackID(len(after.Stacks))}

	// Each place is named by its first function, so the later run's row wins.
	moved := map[Place]Place{}
	for _, f := range d.runs[0].functions {
		if f.partner != nil {
			moved[f.Place] = f.partner.Place
		}
	}
	places, named, ids := newPlaces(o.Profile), map[Place]profile.FunctionID{}, make([]profile.FunctionID, len(o.Profile.Functions))
	for id := 1; id < len(ids); id++ {
		place := places.function(&profile.Frame{Function: profile.FunctionID(id)}).Place
		place.Version = 0
		if to, ok := moved[place]; ok && id >= len(after.Functions) {
			place = to
		}
		if named[place] == 0 {
			named[place] = profile.FunctionID(id)
		}
		ids[id] = named[place]
	}
	for i := range o.Profile.Frames {
		o.Profile.Frames[i].Function = ids[o.Profile.Frames[i].Function]
	}
	for _, row := range d.Rows {
		o.Functions = append(o.Functions, named[row.Place])
	}
	o.weights = Weigh(o.Profile)
	o.sumGrowth()
	return o, nil
}

func (o *Overlay) sumGrowth() {
	changed := make(FunctionSet, len(o.Profile.Functions))
	for i, function := range o.Functions {
		changed[function] = changed[function] || o.Rows[i].Significant
	}
	o.growth = make([]int64, len(o.Profile.Stacks))
	for s := profile.StackID(len(o.growth) - 1); s > 0; s-- {
		switch {
		case !changed[o.weights.frame(s).Function]:
		case s >= o.earlier:
			o.growth[s] -= o.weights.Self[s]
		default:
			o.growth[s] += o.weights.Self[s]
		}
		o.growth[o.Profile.Stacks[s].Parent] += o.growth[s]
	}
}

// appendTables returns the code, stacks and weights of a, followed by those of b.
func appendTables(a, b *profile.Profile) *profile.Profile {
	out := &profile.Profile{
		Meta:    profile.Meta{ValueTypes: a.Meta.ValueTypes[:1]},
		Sources: slices.Concat(a.Sources, b.Sources), Mappings: slices.Concat(a.Mappings, b.Mappings),
		Functions: slices.Concat(a.Functions, b.Functions), Frames: slices.Concat(a.Frames, b.Frames), Stacks: slices.Concat(a.Stacks, b.Stacks),
		Samples: profile.Samples{
			Stack:  slices.Concat(a.Samples.Stack, b.Samples.Stack),
			Values: [][]int64{slices.Concat(a.Samples.Values[0], b.Samples.Values[0])},
		},
	}
	for i := len(a.Functions); i < len(out.Functions); i++ {
		shift(&out.Functions[i].Source, len(a.Sources))
		shift(&out.Functions[i].Mapping, len(a.Mappings))
	}
	for i := len(a.Frames); i < len(out.Frames); i++ {
		shift(&out.Frames[i].Function, len(a.Functions))
	}
	for i := len(a.Stacks); i < len(out.Stacks); i++ {
		shift(&out.Stacks[i].Frame, len(a.Frames))
		shift(&out.Stacks[i].Parent, len(a.Stacks))
	}
	for i := a.Samples.Len(); i < len(out.Samples.Stack); i++ {
		shift(&out.Samples.Stack[i], len(a.Stacks))
	}
	return out
}

func shift[ID ~uint32](id *ID, by int) {
	if *id != 0 {
		*id += ID(by)
	}
}

// Flame lays out the merged graph of one run. Each box's Other is the same calls' weight in the other run.
func (o *Overlay) Flame(ofEarlier bool, window Window) *Layout {
	width := o.After.Weight
	if ofEarlier {
		width = o.Before.Weight
	}
	f := &flamer{w: o.weights, growth: o.growth, isOther: func(s profile.StackID) bool { return s >= o.earlier != ofEarlier }}
	return f.run(o.weights.appendCallees(nil, 0), width, window)
}
