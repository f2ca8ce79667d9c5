package allocs

import (
	"cmp"
	"slices"
)

// gaps estimates what the dropped hits of one trap would have shown. The kernel counts every
// hit, and those just before a gap are of the burst that caused it.
type gaps struct {
	// Of count hits, missed never arrived.
	count, missed int64
	// recent are the latest credits, oldest first, each with the number of hits that it took.
	recent []earned
	hits   int64
}

type earned struct {
	credit
	hits int64
}

func (g *gaps) saw(count int64) { g.count, g.hits = count, g.hits+1 }

func (g *gaps) remember(c credit) {
	const remembered = 512
	if len(g.recent) == 2*remembered {
		g.recent = slices.Delete(g.recent, 0, remembered)
	}
	g.recent, g.hits = append(g.recent, earned{credit: c, hits: g.hits}), 0
}

// estimate returns credits for the hits that are missing up to a count. If sizes
// have no bound, it does not multiply one that is far above all the others.
func (g *gaps) estimate(count int64, unbounded bool) (credits []credit) {
	missing := max(count-g.count, 0)
	g.count, g.missed = g.count+missing, g.missed+missing
	var hits int64
	for i := len(g.recent) - 1; i >= 0 && hits < missing; i-- {
		credits, hits = append(credits, g.recent[i].credit), hits+g.recent[i].hits
	}
	if hits == 0 {
		return nil
	}
	limit := int64(pageSize)
	if unbounded {
		limit = g.secondLargest()
	}
	for i := range credits {
		credits[i].bytes = int64(float64(min(credits[i].bytes, limit)) * float64(missing) / float64(hits))
	}
	return credits
}

func (g *gaps) secondLargest() int64 {
	sorted := slices.SortedFunc(slices.Values(g.recent), func(a, b earned) int { return cmp.Compare(b.bytes, a.bytes) })
	return sorted[min(1, len(sorted)-1)].bytes
}
