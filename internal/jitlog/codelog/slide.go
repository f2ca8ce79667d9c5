package codelog

// On macOS a library's record ends with its slide: how far the system moved it from where it was linked.
// The V8 of Node.js 20 and 22 adds that to an address that already has it.

// slideRule says whether a log's libraries have their slide twice.
type slideRule struct{ doubled, settled bool }

// presume goes by the version of V8, for a log whose records do not tell.
func (r *slideRule) presume(major int64) { r.doubled = major == 11 || major == 12 }

// excess returns how far above its true place a library was logged. The first is
// the program itself, whose code is linked just above 4 GiB, and so settles the rule.
func (r *slideRule) excess(start, slide uint64) uint64 {
	const linkedAt, reach = 1 << 32, 1 << 30
	if above := start - slide - linkedAt; !r.settled && slide > 0 && slide < reach && above < reach {
		r.doubled = above >= slide
	}
	if r.settled = true; !r.doubled || slide > start {
		return 0
	}
	return slide
}
