package analysis

import (
	"cmp"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Call is a function as one chain of callers reaches it.
type Call struct {
	Place
	Function    profile.FunctionID
	Self, Total int64
	// Awaiting is the part of Total in which the function was suspended.
	Awaiting int64
	// Callees are ordered by total weight, descending.
	Callees []*Call
}

// Tree returns the outermost calls, and below them all that have at least some total weight.
func (w *Weights) Tree(least int64) []*Call {
	return w.callsBelow([]profile.StackID{0}, least, newPlaces(w.Profile))
}

func (w *Weights) callsBelow(parents []profile.StackID, least int64, places places) []*Call {
	var stacks []profile.StackID
	for _, parent := range parents {
		for s := w.firstChild[parent]; s != 0; s = w.nextSibling[s] {
			stacks = append(stacks, s)
		}
	}
	keys, groups := groupBy(stacks, func(s profile.StackID) (inRealm, bool) { return functionKey(w.frame(s)), true })
	var calls []*Call
	for _, key := range keys {
		call := &Call{Place: places.function(w.frame(groups[key][0])).Place, Function: key.function}
		for _, s := range groups[key] {
			call.Self, call.Total = call.Self+w.Self[s], call.Total+w.Total[s]
			if w.frame(s).Flags&profile.Awaiting != 0 {
				call.Awaiting += w.Total[s]
			}
		}
		if call.Total >= least {
			call.Callees = w.callsBelow(groups[key], least, places)
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, func(a, b *Call) int { return cmp.Or(cmp.Compare(b.Total, a.Total), a.Compare(&b.Place)) })
	return calls
}

// HotPath returns the chain of calls, from the outermost, through which a function got the most self weight.
func (w *Weights) HotPath(function profile.FunctionID) []profile.FunctionID {
	p := w.Profile
	var stacks []profile.StackID
	weights := map[profile.StackID]int64{}
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		if w.Self[s] != 0 && w.frame(s).Function == function {
			stacks, weights[s] = append(stacks, s), w.Self[s]
		}
	}
	var path []profile.FunctionID
	for len(stacks) > 0 {
		sums, best := map[profile.FunctionID]int64{}, w.frame(stacks[0]).Function
		for _, s := range stacks {
			f := w.frame(s).Function
			if sums[f] += weights[s]; sums[f] > sums[best] {
				best = f
			}
		}
		if best == 0 {
			break
		}
		path = append(path, best)
		var callers []profile.StackID
		callerWeights := map[profile.StackID]int64{}
		for _, s := range stacks {
			if parent := p.Stacks[s].Parent; w.frame(s).Function == best {
				if _, known := callerWeights[parent]; !known {
					callers = append(callers, parent)
				}
				callerWeights[parent] += weights[s]
			}
		}
		stacks, weights = callers, callerWeights
	}
	slices.Reverse(path)
	return path
}
