package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// By is what the rows of a table stand for. It is a flag value.
type By string

// Ways to group samples.
const (
	ByFunction By = "function"
	ByLine     By = "line"
	ByBytecode By = "bytecode"
	ByFile     By = "file"
	ByPackage  By = "package"
	ByCategory By = "category"
	ByTier     By = "tier"
	ByThread   By = "thread"
	ByProcess  By = "process"
	ByModule   By = "module"
	ByRoute    By = "route"
)

// Groupings lists the values of [By].
var Groupings = []string{"function", "line", "bytecode", "file", "package", "category", "tier", "thread", "process", "module", "route"}

func (b *By) String() string { return string(*b) }

// Type names the value in help texts.
func (b *By) Type() string { return "what" }

// Set parses a grouping.
func (b *By) Set(text string) error {
	if !slices.Contains(Groupings, text) {
		return fmt.Errorf("choose one of %s", strings.Join(Groupings, ", "))
	}
	*b = By(text)
	return nil
}

// Nests reports whether one row can call another, so that totals differ from self weights.
func (b By) Nests() bool {
	return b != ByCategory && b != ByTier && b != ByThread && b != ByProcess && b != ByRoute
}

// Names of rows that stand for no code.
const (
	NameNoStack = "(no stack)"
	NameNoTier  = "(none)"
)

// Table is a profile's weight, split into rows whose self weights add up to it.
type Table struct {
	Totals
	By By
	// Rows are ordered by self weight, descending, then by name, file and line.
	Rows []Row
}

// Table groups the samples. One by module needs a profile from [NameLoading].
func (w *Weights) Table(by By) *Table {
	return &Table{Totals: w.Totals, By: by, Rows: sorted(w.rows(by))}
}

// inRealm is a function as one realm runs it.
type inRealm struct {
	function profile.FunctionID
	realm    uint32
}

func (w *Weights) rows(by By) []Row {
	p := w.Profile
	switch by {
	case ByThread:
		return threadRows(p)
	case ByProcess:
		return processRows(p)
	case ByRoute:
		return routeRows(p)
	case ByModule:
		return w.moduleRows()
	case ByCategory:
		categories := Categories(p)
		return w.flat(func(s profile.StackID) string { return categories[s].String() })
	case ByTier:
		return w.flat(func(s profile.StackID) string {
			if tier := w.frame(s).Tier; tier != profile.TierNone {
				return tier.String()
			}
			return NameNoTier
		})
	}
	rows := w.codeRows(by, newPlaces(p))
	if w.sampled(0) {
		row := Row{Place: Place{Name: NameNoStack, Kind: profile.KindLabel}}
		w.addSelf(&row.Sums, 0)
		row.Total = row.Self
		rows = append(rows, row)
	}
	return rows
}

func (w *Weights) codeRows(by By, places places) []Row {
	switch by {
	case ByLine:
		return tallyFrames(w, lineKey, places.line)
	case ByBytecode:
		return w.bytecodeRows(places)
	case ByFile:
		return tallyFrames(w, places.file, func(_ *profile.Frame, key fileKey) Row { return key.row() })
	case ByPackage:
		return tallyFrames(w, packageNames(w.Profile), func(_ *profile.Frame, name string) Row { return Row{Place: Place{Name: name}} })
	default:
		return tallyFrames(w, functionKey, func(f *profile.Frame, _ inRealm) Row { return places.function(f) })
	}
}

func functionKey(f *profile.Frame) inRealm { return inRealm{f.Function, f.Realm} }

type onLine struct {
	inRealm
	line int32
}

func lineKey(f *profile.Frame) onLine { return onLine{functionKey(f), f.Line} }

func (ps places) line(f *profile.Frame, _ onLine) Row {
	row := ps.position(f)
	row.Column = 0
	return row
}

func (w *Weights) frame(s profile.StackID) *profile.Frame {
	return &w.Profile.Frames[w.Profile.Stacks[s].Frame]
}

func (w *Weights) bytecodeRows(places places) []Row {
	p := w.Profile
	compiled := make([]profile.FunctionID, len(p.Stacks))
	for s := profile.StackID(1); int(s) < len(compiled); s++ {
		if f := w.frame(s); f.Flags&profile.Inlined == 0 {
			compiled[s] = f.Function
		} else {
			compiled[s] = compiled[p.Stacks[s].Parent]
		}
	}
	type key struct {
		onLine
		column   int32
		bytecode int64
		tier     profile.Tier
		into     profile.FunctionID
	}
	var index rowIndex[key]
	return w.tally(func(s profile.StackID) int32 {
		f := w.frame(s)
		k := key{onLine: lineKey(f), column: f.Column, bytecode: -1, tier: f.Tier}
		if f.Flags&profile.HasBytecode != 0 {
			k.bytecode = int64(f.Bytecode)
		}
		if f.Flags&profile.Inlined != 0 {
			k.into = compiled[s]
		}
		return index.of(k, s)
	}, func(i int) Row {
		k, row := index.keys[i], places.position(w.frame(index.stacks[i]))
		row.Code = &Code{Bytecode: k.bytecode, Tier: k.tier, InlinedInto: p.Functions[k.into].Name}
		return row
	})
}

// Callers returns the functions that call one of the set, by the weight of those
// calls, which is each row's Total. Calls counts the calls that they made to the set.
func (w *Weights) Callers(set FunctionSet) []Row {
	rows := w.edges(func(caller, callee *profile.Frame) (*profile.Frame, bool) { return caller, set[callee.Function] })
	awaiting := map[Place]int64{}
	for _, r := range w.edges(func(caller, callee *profile.Frame) (*profile.Frame, bool) {
		return caller, set[callee.Function] && caller.Flags&profile.Awaiting != 0
	}) {
		awaiting[r.Place] = r.Total
	}
	for i := range rows {
		rows[i].Awaiting = awaiting[rows[i].Place]
	}
	return rows
}

// Callees is like [Weights.Callers] for the functions that the set calls.
func (w *Weights) Callees(set FunctionSet) []Row {
	return w.edges(func(caller, callee *profile.Frame) (*profile.Frame, bool) { return callee, set[caller.Function] })
}

func (w *Weights) edges(pick func(caller, callee *profile.Frame) (*profile.Frame, bool)) []Row {
	var index rowIndex[inRealm]
	places := newPlaces(w.Profile)
	rows := w.tally(func(s profile.StackID) int32 {
		parent := w.Profile.Stacks[s].Parent
		if f, ok := pick(w.frame(parent), w.frame(s)); ok && parent != 0 {
			return index.of(functionKey(f), s)
		}
		return noRow
	}, func(i int) Row {
		return places.function(&profile.Frame{Function: index.keys[i].function, Realm: index.keys[i].realm})
	})
	SortRows(rows, TotalOf)
	return rows
}
