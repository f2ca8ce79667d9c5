package analysis

import (
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Digest is the first answer about a profile. Its table has the totals of all
// samples, but only the rows of the threads that run JavaScript.
type Digest struct {
	Table
	// Helpers are the rows of the other threads, by function.
	Helpers []Row
	// Own are the user's functions, each with all that [Own.Fold] charges to it.
	Own []Row
}

// Digest groups the samples. scriptThreads is as from [ScriptThreads]; if it has no member, no thread is set apart.
func (w *Weights) Digest(by By, scriptThreads []bool) *Digest {
	d, main := &Digest{}, w
	isHelper := func(id profile.ThreadID) bool { return !scriptThreads[id] }
	if slices.Contains(scriptThreads, true) && slices.ContainsFunc(w.Profile.Samples.Thread, isHelper) {
		scripts, helpers := SplitThreads(w.Profile, scriptThreads)
		main, d.Helpers = Weigh(scripts), Weigh(helpers).Table(ByFunction).Rows
	}
	d.Table = Table{Totals: w.Totals, By: by, Rows: main.Table(by).Rows}
	if by == ByFunction {
		main.NameCallers(d.Rows)
	}
	return d
}

// Has reports whether a profile holds any of the user's own code.
func (o Own) Has(p *profile.Profile) bool { return slices.Contains(o.Functions(p), true) }

// LoadsFor reports whether Node's module loaders are at work in at least this share of the running time.
func (w *Weights) LoadsFor(share float64) bool {
	p := w.Profile
	roles := rolesOf(p)
	if !hasLoader(roles) {
		return false
	}
	loads := make([]bool, len(p.Stacks))
	var weight int64
	for s := profile.StackID(1); int(s) < len(loads); s++ {
		role := roles[w.frame(s).Function]
		if loads[s] = role == roleRequire || role == roleImport || role != roleTopLevel && loads[p.Stacks[s].Parent]; loads[s] {
			weight += w.Self[s]
		}
	}
	return weight > 0 && float64(weight) >= share*float64(w.Weight-w.Waiting)
}
