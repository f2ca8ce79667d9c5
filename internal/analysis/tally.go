package analysis

import "github.com/jsprof/jsprof/profile"

const noRow = -1

// rowIndex numbers keys in the order of their first use, and keeps a stack that has each.
type rowIndex[K comparable] struct {
	rows   map[K]int32
	keys   []K
	stacks []profile.StackID
}

func (x *rowIndex[K]) of(key K, stack profile.StackID) int32 {
	row, ok := x.rows[key]
	if !ok {
		if x.rows == nil {
			x.rows = map[K]int32{}
		}
		row = int32(len(x.keys))
		x.rows[key] = row
		x.keys, x.stacks = append(x.keys, key), append(x.stacks, stack)
	}
	return row
}

// tally puts each stack into the row that rowOf gives, numbered from 0, or into noRow.
func (w *Weights) tally(rowOf func(profile.StackID) int32, describe func(row int) Row) []Row {
	rowAt, count := make([]int32, len(w.Self)), int32(0)
	for s := profile.StackID(1); int(s) < len(rowAt); s++ {
		if w.sampled(s) || w.firstChild[s] != 0 {
			rowAt[s] = rowOf(s)
			count = max(count, rowAt[s]+1)
		}
	}
	rows, engineOf := make([]Row, count), engines(w.Profile)
	totals := Beside(len(rowAt), func() []int64 { return w.totals(rowAt, count) })
	for i := range rows {
		rows[i] = describe(i)
	}
	for s := profile.StackID(1); int(s) < len(rowAt); s++ {
		if w.sampled(s) && rowAt[s] != noRow {
			row := &rows[rowAt[s]]
			w.addSelf(&row.Sums, s)
			row.Engine = engineOf(s)
		}
	}
	w.addWentTo(rows, rowAt)
	for i, total := range totals() {
		rows[i].Total = total
	}
	return rows
}

func (w *Weights) addWentTo(rows []Row, rowAt []int32) {
	p := w.Profile
	names := attrValues(p, AttrWentTo)
	if names == nil {
		return
	}
	for i, s := range p.Samples.Stack {
		if name := names[p.Samples.Attrs[i]]; name != "" && s != 0 && w.sampled(s) && rowAt[s] != noRow {
			rows[rowAt[s]].WentTo.Add(name, p.Samples.Values[0][i])
		}
	}
}

// totals adds only each row's outermost stacks, so that recursion counts once.
func (w *Weights) totals(rowAt []int32, count int32) []int64 {
	totals, depth := make([]int64, count), make([]int32, count)
	w.Walk(func(s profile.StackID) {
		if i := rowAt[s]; i != noRow {
			if depth[i]++; depth[i] == 1 {
				totals[i] += w.Total[s]
			}
		}
	}, func(s profile.StackID) {
		if i := rowAt[s]; i != noRow {
			depth[i]--
		}
	})
	return totals
}

// tallyFrames is tally for keys that depend on the innermost frame alone.
func tallyFrames[K comparable](w *Weights, keyOf func(*profile.Frame) K, describe func(*profile.Frame, K) Row) []Row {
	var index rowIndex[K]
	rowAfter := make([]int32, len(w.Profile.Frames)) // a frame's row + 1, once known
	return w.tally(func(s profile.StackID) int32 {
		known := &rowAfter[w.Profile.Stacks[s].Frame]
		if *known == 0 {
			*known = index.of(keyOf(w.frame(s)), s) + 1
		}
		return *known - 1
	}, func(i int) Row { return describe(w.frame(index.stacks[i]), index.keys[i]) })
}

// flat groups the samples by a name, into rows that do not call one another.
func (w *Weights) flat(nameOf func(profile.StackID) string) []Row {
	var index rowIndex[string]
	var rows []Row
	engineOf := engines(w.Profile)
	for s := range profile.StackID(len(w.Self)) {
		if !w.sampled(s) {
			continue
		}
		i := index.of(nameOf(s), s)
		if int(i) == len(rows) {
			rows = append(rows, Row{Place: Place{Name: index.keys[i]}, Engine: engineOf(s)})
		}
		row := &rows[i]
		w.addSelf(&row.Sums, s)
		row.Total = row.Self
		if row.Engine != engineOf(s) {
			row.Engine = ""
		}
	}
	return rows
}

func (w *Weights) addSelf(sums *Sums, s profile.StackID) { w.addSelfAs(sums, s, w.frame(s)) }

// addSelfAs adds the samples of a stack as if they ended in frame.
func (w *Weights) addSelfAs(sums *Sums, s profile.StackID, frame *profile.Frame) {
	self := w.Self[s]
	sums.Self += self
	sums.Samples += w.samples[s]
	sums.Calls += valueOr(w.calls, s, 0)
	sums.Waiting += valueOr(w.waiting, s, 0)
	sums.Tiers[frame.Tier] += self
	if frame.Flags&profile.OSR != 0 {
		sums.OSR += self
	}
	if frame.Flags&profile.Estimated != 0 {
		sums.Estimated += self
	}
}
