package sourcemap

import "sort"

// unmatched stands for the partner of a token that has none.
const unmatched = -1

// matcher pairs the equal tokens of two texts, in order. It leaves out any pair that could as well be another.
type matcher struct {
	a, b []int32
	// partners has, for each token of a, its index in b.
	partners       []int32
	before, beyond []uint16
}

// matchTokens returns the partner in b of each token of a. Equal numbers are equal tokens.
func matchTokens(a, b []int32) []int32 {
	m := &matcher{a: a, b: b, partners: make([]int32, len(a))}
	for i := range m.partners {
		m.partners[i] = unmatched
	}
	m.match(stretch{aEnd: len(a), bEnd: len(b)}, 0)
	return m.partners
}

// stretch is a part of each text.
type stretch struct{ aStart, aEnd, bStart, bEnd int }

type pair struct{ a, b int }

// match cuts a long stretch at its landmarks, until the pieces are short enough to compare in full.
func (m *matcher) match(s stretch, depth int) {
	const maxCells, maxDepth = 1 << 16, 6
	cells := int64(s.aEnd-s.aStart) * int64(s.bEnd-s.bStart)
	if cells == 0 || depth > maxDepth {
		return
	}
	if cells <= maxCells {
		m.compare(s)
		return
	}
	for _, p := range longestRising(m.landmarks(s)) {
		m.match(stretch{aStart: s.aStart, aEnd: p.a, bStart: s.bStart, bEnd: p.b}, depth+1)
		m.partners[p.a] = int32(p.b)
		s.aStart, s.bStart = p.a+1, p.b+1
	}
	m.match(s, depth+1)
}

// landmarks returns, in a's order, the runs of a few tokens that each side has exactly once.
func (m *matcher) landmarks(s stretch) (pairs []pair) {
	const length, repeated = 4, -1
	places := func(tokens []int32, start, end int) map[[length]int32]int {
		at := make(map[[length]int32]int, end-start)
		for i := start; i+length <= end; i++ {
			run, place := [length]int32(tokens[i:]), i
			if _, seen := at[run]; seen {
				place = repeated
			}
			at[run] = place
		}
		return at
	}
	inA, inB := places(m.a, s.aStart, s.aEnd), places(m.b, s.bStart, s.bEnd)
	for i := s.aStart; i+length <= s.aEnd; i++ {
		run := [length]int32(m.a[i:])
		// The ends of a run are the likeliest to be equal by chance.
		if j, ok := inB[run]; ok && j != repeated && inA[run] == i {
			pairs = append(pairs, pair{a: i + 1, b: j + 1})
		}
	}
	return pairs
}

// longestRising keeps as many pairs as can be in order on both sides.
func longestRising(pairs []pair) []pair {
	var ends []int
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].b >= p.b })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	kept := make([]pair, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		kept[n] = pairs[ends[n]]
		if n > 0 {
			ends[n-1] = previous[ends[n]]
		}
	}
	return kept
}

// compare keeps the pairs that every longest common subsequence of a stretch has.
func (m *matcher) compare(s stretch) {
	a, b := m.a[s.aStart:s.aEnd], m.b[s.bStart:s.bEnd]
	width := len(b) + 1
	cells := (len(a) + 1) * width
	// These are the lengths of the longest common subsequences before and beyond each pair of places.
	m.before, m.beyond = append(m.before[:0], make([]uint16, cells)...), append(m.beyond[:0], make([]uint16, cells)...)
	before, beyond := m.before, m.beyond
	for i := range a {
		for j := range b {
			at := (i+1)*width + j + 1
			if before[at] = max(before[at-1], before[at-width]); a[i] == b[j] {
				before[at] = before[at-width-1] + 1
			}
			k, l := len(a)-1-i, len(b)-1-j
			at = k*width + l
			if beyond[at] = max(beyond[at+1], beyond[at+width]); a[k] == b[l] {
				beyond[at] = beyond[at+width+1] + 1
			}
		}
	}
	longest := beyond[0]
	candidates, counts := make([]pair, longest), make([]int, longest)
	for i := range a {
		for j := range b {
			if at := i*width + j; a[i] == b[j] && before[at]+1+beyond[at+width+1] == longest {
				candidates[before[at]] = pair{a: i, b: j}
				counts[before[at]]++
			}
		}
	}
	for rank, p := range candidates {
		if counts[rank] == 1 {
			m.partners[s.aStart+p.a] = int32(s.bStart + p.b)
		}
	}
}
