package analysis

import "github.com/jsprof/jsprof/profile"

// Heat is the weight on one row of a script's listing.
type Heat struct {
	Sums
	Row  int
	Line int32
	// Function is one that ran there.
	Function profile.FunctionID
}

// Heat groups one script's weight by the row that rowAt gives for a position.
// A frame with no position counts where its function starts.
func (w *Weights) Heat(source profile.SourceID, rowAt func(line, column int32) int) []Heat {
	var heat []Heat
	indexOf := map[int]int32{}
	after := make([]int32, len(w.Profile.Frames)) // a frame's index in heat + 1, once known
	rows := w.tally(func(s profile.StackID) int32 {
		id := w.Profile.Stacks[s].Frame
		if after[id] != 0 {
			return after[id] - 1
		}
		frame := &w.Profile.Frames[id]
		function := &w.Profile.Functions[frame.Function]
		if function.Source != source {
			return noRow
		}
		line, column := frame.Line, frame.Column
		if line == 0 {
			line, column = function.Line, function.Column
		}
		row := rowAt(line, column)
		if indexOf[row] == 0 {
			heat = append(heat, Heat{Row: row, Line: line, Function: frame.Function})
			indexOf[row] = int32(len(heat))
		}
		after[id] = indexOf[row]
		return after[id] - 1
	}, func(int) Row { return Row{} })
	for i := range rows {
		heat[i].Sums = rows[i].Sums
	}
	return heat
}

// WeightWith returns the weight of the samples that have one of the functions in their stack.
func (w *Weights) WeightWith(functions FunctionSet) (weight int64) {
	for s, has := range stacksWith(w.Profile, functions) {
		if has {
			weight += w.Self[s]
		}
	}
	return weight
}
