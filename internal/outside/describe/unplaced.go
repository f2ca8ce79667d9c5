package describe

import "github.com/jsprof/jsprof/internal/outside/site"

const unplacedNote = "Some frames have their function's own line in place of the one that was running: this engine keeps no positions, and no second process could supply them."

// announce tells of a batch's new frames that have no position.
func (d *Describer) announce(batch *site.Batch) {
	for _, stack := range batch.Events() {
		for _, s := range stack {
			if s.Rows.Builder == d.generation {
				continue
			}
			for i := range s.Frames {
				if f := &s.Frames[i]; f.Unplaced != nil {
					f.Unplaced.Want(d.textOf(f.Function.Script))
				}
			}
		}
	}
}

func (d *Describer) offsetOf(f *site.Frame) int32 {
	if f.Unplaced == nil {
		return f.Offset
	}
	if offset, found := f.Unplaced.Offset(f.Bytecode); found {
		return offset
	}
	d.builder.Note(unplacedNote)
	return f.Offset
}
