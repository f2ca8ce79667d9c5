package interchange

// GapFactor is how many usual intervals make a gap, for a sampler that rests while no JavaScript runs.
const GapFactor = 4

// GapNotes tells the reader of the time in gaps, if it is much beside the time that was sampled.
func GapNotes(unsampled, sampled int64) []string {
	if unsampled <= sampled/20 {
		return nil
	}
	return []string{"The file has gaps with no samples, as when the program was idle or stopped. Their time is charged to no function."}
}
