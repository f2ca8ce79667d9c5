package profile

import "slices"

// Apart reports whether a value has samples of its own, which weigh nothing in the other columns.
func (t ValueType) Apart() bool { return t == AllocBytes || t == AwaitTime }

// Measured says for each sample whether it was taken to measure a column. It returns nil if all were.
func (p *Profile) Measured(column int) []bool {
	var measured []bool
	own, apart := p.Samples.Values[column], p.Meta.ValueTypes[column].Apart()
	for other, t := range p.Meta.ValueTypes {
		if other == column || t == SampleCount || !apart && !t.Apart() {
			continue
		}
		if measured == nil {
			measured = slices.Repeat([]bool{true}, len(own))
		}
		for i, value := range p.Samples.Values[other] {
			if own[i] == 0 && (apart || value != 0) {
				measured[i] = false
			}
		}
	}
	return measured
}

// WeighedBy returns the profile of one column: that is its weight, and it has neither the samples
// nor the columns that were measured apart from it. It shares p's tables.
func (p *Profile) WeighedBy(column int) *Profile {
	measured := p.Measured(column)
	if column == 0 && measured == nil {
		return p
	}
	out, in, weight := *p, &p.Samples, p.Meta.ValueTypes[column]
	out.Meta.ValueTypes = []ValueType{weight}
	out.Samples = Samples{
		Time: kept(in.Time, measured), Thread: kept(in.Thread, measured), Stack: kept(in.Stack, measured), Attrs: kept(in.Attrs, measured),
		Values: [][]int64{kept(in.Values[column], measured)},
	}
	for other, t := range p.Meta.ValueTypes {
		if other != column && !t.Apart() && (!weight.Apart() || measured == nil) {
			out.Meta.ValueTypes, out.Samples.Values = append(out.Meta.ValueTypes, t), append(out.Samples.Values, kept(in.Values[other], measured))
		}
	}
	return &out
}

// kept returns the rows of a column that are set in keep, or all if that is nil.
func kept[T any](column []T, keep []bool) []T {
	if keep == nil {
		return column
	}
	var rows []T
	for i, row := range column {
		if keep[i] {
			rows = append(rows, row)
		}
	}
	return rows
}
