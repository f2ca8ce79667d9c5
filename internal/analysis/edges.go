package analysis

import "github.com/jsprof/jsprof/profile"

// AllEdges returns what [Weights.Callers] and [Weights.Callees] give for each single
// function, in one pass. The rows have only their function and their sums.
func (w *Weights) AllEdges() (callers, callees [][]Row) {
	type edge struct{ caller, callee profile.FunctionID }
	var index rowIndex[edge]
	rows := w.tally(func(s profile.StackID) int32 {
		if parent := w.Profile.Stacks[s].Parent; parent != 0 {
			return index.of(edge{caller: w.frame(parent).Function, callee: w.frame(s).Function}, s)
		}
		return noRow
	}, func(int) Row { return Row{} })
	callers, callees = make([][]Row, len(w.Profile.Functions)), make([][]Row, len(w.Profile.Functions))
	for i, e := range index.keys {
		callers[e.callee] = append(callers[e.callee], Row{Function: e.caller, Sums: rows[i].Sums})
		callees[e.caller] = append(callees[e.caller], Row{Function: e.callee, Sums: rows[i].Sums})
	}
	for function := range callers {
		SortRows(callers[function], TotalOf)
		SortRows(callees[function], TotalOf)
	}
	return callers, callees
}
