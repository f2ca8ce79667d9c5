package analysis

import (
	"cmp"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// Names of the rows by module that stand for no single one.
const (
	NameNotLoading   = "(not loading)"
	NameUnidentified = "(unidentified modules)"
)

// Module is how a module's own weight came about.
type Module struct {
	Phases [Evaluating + 1]int64
	// Estimated is the part that was shared out among modules by their sizes.
	Estimated int64
	// Importers lead to the module, from the outermost. Each has the line that imports the next, if that is known.
	Importers []Place

	heaviest profile.StackID
}

// SeesLoading reports whether a profile has frames of a module loader.
func SeesLoading(p *profile.Profile) bool { return hasLoader(rolesOf(p)) }

func (w *Weights) moduleRows() []Row {
	p := w.Profile
	// By stack: the one that entered the module which it is in.
	entered, phases := make([]profile.StackID, len(p.Stacks)), make([]Phase, len(p.Stacks))
	for s := profile.StackID(1); int(s) < len(entered); s++ {
		parent, f := p.Stacks[s].Parent, p.FunctionOf(s)
		entered[s], phases[s] = entered[parent], phases[parent]
		if isTopLevel(f) && (!IsRuntime(p.File(f)) || w.isLoaded(s)) {
			entered[s], phases[s] = s, Evaluating
		} else if at := slices.Index(phaseLabels[:], f.Name); at >= 0 && f.Kind == profile.KindLabel {
			if phases[s] = Phase(at); f.Source == 0 {
				entered[s] = s
			}
		}
	}
	nameOf := func(s profile.StackID) string {
		if entered[s] == 0 {
			return NameNotLoading
		}
		if file := p.File(p.FunctionOf(entered[s])); file != "" {
			return file
		}
		return NameUnidentified
	}
	var index rowIndex[string]
	rows := w.tally(func(s profile.StackID) int32 { return index.of(nameOf(s), s) }, func(i int) Row {
		f := p.FunctionOf(entered[index.stacks[i]])
		return Row{Place: Place{Name: index.keys[i], File: p.File(f)}, Source: f.Source, Module: &Module{}}
	})
	estimated := attrSetsWith(p, attrEstimated)
	for i, s := range p.Samples.Stack {
		if entered[s] == 0 || !w.sampled(s) {
			continue
		}
		m := rows[index.rows[nameOf(s)]].Module
		m.Phases[phases[s]] += p.Samples.Values[0][i]
		if estimated[p.Samples.Attrs[i]] {
			m.Estimated += p.Samples.Values[0][i]
		}
		if m.heaviest == 0 || w.Total[entered[s]] > w.Total[m.heaviest] {
			m.heaviest = entered[s]
		}
	}
	if w.sampled(0) {
		if index.of(NameNotLoading, 0) == int32(len(rows)) {
			rows = append(rows, Row{Place: Place{Name: NameNotLoading}, Module: &Module{}})
		}
		w.addSelf(&rows[index.rows[NameNotLoading]].Sums, 0)
	}
	for i := range rows {
		if rows[i].Name == NameNotLoading {
			rows[i].Total = rows[i].Self
		} else if rows[i].File != "" {
			// A module that only passes on to others has no sample of its own.
			rows[i].Module.Importers = w.importers(entered, cmp.Or(rows[i].Module.heaviest, entered[index.stacks[i]]))
		}
	}
	return rows
}

// isLoaded tells one of the runtime's modules that the program asked for from those of the runtime's own start.
func (w *Weights) isLoaded(s profile.StackID) bool {
	child := w.firstChild[s]
	return child != 0 && w.Profile.FunctionOf(child).Kind == profile.KindLabel && w.Profile.FunctionOf(child).Source != 0
}

func (w *Weights) importers(entered []profile.StackID, s profile.StackID) []Place {
	p := w.Profile
	var chain []Place
	for s = p.Stacks[s].Parent; s != 0; s = p.Stacks[s].Parent {
		// The frame that asked may be a function, of the importing module or of none.
		f := p.FunctionOf(s)
		if file := p.File(f); isScript(f) && file != "" && !IsRuntime(file) && (chain == nil || entered[s] == s && chain[len(chain)-1].File != file) {
			chain = append(chain, Place{Name: file, File: file, Line: w.frame(s).Line, Kind: f.Kind})
		}
	}
	slices.Reverse(chain)
	return chain
}
