package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Place says what a row stands for. Fields that do not apply are zero.
type Place struct {
	Name, File   string
	Line, Column int32
	// Realm is 0 for a thread's main one.
	Realm uint32
	// Version numbers the scripts that share one URL from 1, and is 0 for a script that has its own.
	Version int32
	Kind    profile.Kind
}

// Sums are what the samples of a row add up to.
type Sums struct {
	// Self is the weight of the samples that end in the row, and Total of those that
	// pass through it, each counted once.
	Self, Total int64
	// Samples, Calls, Waiting, OSR and Tiers all belong to Self.
	Samples, Calls int64
	// Waiting is off the CPU, and OSR in compiled code that was entered in mid-loop.
	Waiting, OSR int64
	// Estimated is the part of Self whose frames are [profile.Estimated].
	Estimated int64
	Tiers     [profile.TierOptimized + 1]int64
}

// Add adds the sums of other samples.
func (s *Sums) Add(other *Sums) {
	s.Self += other.Self
	s.Total += other.Total
	s.Samples += other.Samples
	s.Calls += other.Calls
	s.Waiting += other.Waiting
	s.OSR += other.OSR
	s.Estimated += other.Estimated
	for tier, weight := range other.Tiers {
		s.Tiers[tier] += weight
	}
}

// MainTier returns the tier with the most self weight.
func (s *Sums) MainTier() profile.Tier {
	main, most := profile.TierNone, int64(0)
	for tier := profile.TierInterpreter; tier <= profile.TierOptimized; tier++ {
		if s.Tiers[tier] > most {
			main, most = tier, s.Tiers[tier]
		}
	}
	return main
}

// Row is one line of a table.
type Row struct {
	Place
	Sums
	// Function and Source are set where the row lies in just one.
	Function profile.FunctionID
	Source   profile.SourceID
	// Class is a method's, once NameClasses has looked for it.
	Class string
	// Engine ran the row's own samples.
	Engine profile.Engine
	// Code is set in a table by bytecode, Thread in one by thread or process, and Module in one by module.
	Code   *Code
	Thread *profile.Thread
	Module *Module
	// WentTo splits the self weight that [Own.Fold] charged to the row.
	WentTo Parts
	// CalledBy splits the self weight of a built-in or host function, once NameCallers has looked.
	CalledBy Parts
	// Awaiting is the part of a caller's Total in which it was suspended.
	Awaiting int64
}

// Part is a named share of a row's weight.
type Part struct {
	Name   string
	Weight int64
}

// Parts holds weights by name.
type Parts map[string]int64

// Add adds weight to a part, and makes the map if need be.
func (p *Parts) Add(name string, weight int64) {
	if *p == nil {
		*p = Parts{}
	}
	(*p)[name] += weight
}

// Sorted returns the parts, the heaviest first.
func (p Parts) Sorted() []Part {
	var parts []Part
	for name, weight := range p {
		parts = append(parts, Part{Name: name, Weight: weight})
	}
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), strings.Compare(a.Name, b.Name)) })
	return parts
}

// Code is one position in one kind of compiled code.
type Code struct {
	// Bytecode is -1 if unknown.
	Bytecode int64
	Tier     profile.Tier
	// InlinedInto names the compiled function that holds inlined code.
	InlinedInto string
}

func (c *Code) compare(other *Code) int {
	if c == nil || other == nil {
		return 0
	}
	return cmp.Or(cmp.Compare(c.Bytecode, other.Bytecode), cmp.Compare(c.Tier, other.Tier), cmp.Compare(c.InlinedInto, other.InlinedInto))
}

// Compare orders places by name, file and line.
func (p *Place) Compare(other *Place) int {
	if c := strings.Compare(p.Name, other.Name); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column),
		cmp.Compare(p.Version, other.Version), cmp.Compare(p.Realm, other.Realm), cmp.Compare(p.Kind, other.Kind))
}

// SortRows orders rows by a weight, descending, then by any further weights, and then by
// place. Rows that still tie keep their order.
func SortRows(rows []Row, weight func(*Row) int64, further ...func(*Row) int64) {
	// Rows are large, so they move only once.
	type entry struct {
		weight int64
		row    int
	}
	order := make([]entry, len(rows))
	for i := range rows {
		order[i] = entry{weight(&rows[i]), i}
	}
	slices.SortFunc(order, func(a, b entry) int {
		if a.weight != b.weight {
			return cmp.Compare(b.weight, a.weight)
		}
		x, y := &rows[a.row], &rows[b.row]
		for _, weight := range further {
			if c := cmp.Compare(weight(y), weight(x)); c != 0 {
				return c
			}
		}
		if c := x.Compare(&y.Place); c != 0 {
			return c
		}
		return cmp.Or(x.Code.compare(y.Code), a.row-b.row)
	})
	for start := range order {
		if order[start].row == start {
			continue
		}
		first, at := rows[start], start
		for order[at].row != start {
			from := order[at].row
			rows[at], order[at].row = rows[from], at
			at = from
		}
		rows[at], order[at].row = first, at
	}
}

// SelfOf is a weight for [SortRows].
func SelfOf(r *Row) int64 { return r.Self }

// CallsOf is a weight for [SortRows].
func CallsOf(r *Row) int64 { return r.Calls }

// TotalOf is a weight for [SortRows].
func TotalOf(r *Row) int64 { return r.Total }

func sorted(rows []Row) []Row {
	SortRows(rows, SelfOf)
	return rows
}

// places describes the functions of one profile.
type places struct {
	p        *profile.Profile
	versions []int32 // by source
}

func newPlaces(p *profile.Profile) places {
	// A source that holds no frame, such as a bundle whose map was applied, is never shown.
	used := make([]bool, len(p.Sources))
	for i := range p.Frames {
		used[p.Functions[p.Frames[i].Function].Source] = true
	}
	versions, count := make([]int32, len(p.Sources)), map[string]int32{}
	for id := 1; id < len(versions); id++ {
		if used[id] {
			count[p.Sources[id].URL]++
			versions[id] = count[p.Sources[id].URL]
		}
	}
	for id := range versions {
		if count[p.Sources[id].URL] == 1 {
			versions[id] = 0
		}
	}
	return places{p, versions}
}

// function returns an empty row for the function that a frame runs.
func (ps places) function(frame *profile.Frame) Row {
	f := &ps.p.Functions[frame.Function]
	return Row{
		Place: Place{
			Name: cmp.Or(f.Name, profile.NameAnonymous), File: ps.p.File(f), Line: f.Line, Column: f.Column,
			Realm: frame.Realm, Version: ps.versions[f.Source], Kind: f.Kind,
		},
		Function: frame.Function, Source: f.Source,
	}
}

// position is like function, but for the position that was running.
func (ps places) position(frame *profile.Frame) Row {
	row := ps.function(frame)
	row.Line, row.Column = frame.Line, frame.Column
	return row
}
