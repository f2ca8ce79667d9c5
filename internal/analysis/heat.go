package analysis

import "github.com/jsprof/jsprof/profile"

// Heat is the weight on one row of a script's listing.
type Heat struct {
	Sums
	Row  int
	Line int32
	// Function is the one that has the most self weight there.
	Function profile.FunctionID
}

// Heat groups one script's weight by the row that rowAt gives for a position, and leaves
// out what it gives -1 for. A frame with no position counts where its function starts.
func (w *Weights) Heat(source profile.SourceID, rowAt func(function profile.FunctionID, line, column int32) int) []Heat {
	type share struct {
		index    int32
		function profile.FunctionID
	}
	var heat []Heat
	indexOf, selves := map[int]int32{}, map[share]int64{}
	place := func(frame *profile.Frame) int32 {
		function := &w.Profile.Functions[frame.Function]
		line, column := frame.Line, frame.Column
		if line == 0 {
			line, column = function.Line, function.Column
		}
		row := rowAt(frame.Function, line, column)
		if row < 0 {
			return 0
		}
		if indexOf[row] == 0 {
			heat = append(heat, Heat{Row: row, Line: line, Function: frame.Function})
			indexOf[row] = int32(len(heat))
		}
		return indexOf[row]
	}
	after := make([]int32, len(w.Profile.Frames)) // a frame's index in heat + 1, once known
	rows := w.tally(func(s profile.StackID) int32 {
		id, frame := w.Profile.Stacks[s].Frame, w.frame(s)
		if after[id] == 0 && w.Profile.Functions[frame.Function].Source == source {
			after[id] = place(frame)
		}
		index := after[id] - 1
		if own := (share{index: index, function: frame.Function}); index != noRow && w.Self[s] > 0 {
			selves[own] += w.Self[s]
			if selves[own] > selves[share{index: index, function: heat[index].Function}] {
				heat[index].Function = frame.Function
			}
		}
		return index
	}, func(int) Row { return Row{} })
	for i := range rows {
		heat[i].Sums = rows[i].Sums
	}
	return heat
}
