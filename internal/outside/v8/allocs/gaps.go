package allocs

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// gaps estimates what the dropped hits of one trap would have shown. The kernel counts every
// hit, and those just before a gap are of the burst that caused it.
type gaps struct {
	// Of count hits, missed never arrived. The last that did was at seenAt.
	count, missed int64
	seenAt        time.Duration
	// recent are the latest credits, oldest first, and idle counts the hits since then, which have earned none.
	recent []earned
	idle   int64
}

// earned is a credit, with its time and the number of hits that it took.
type earned struct {
	credit
	at   time.Duration
	hits int64
}

func (g *gaps) saw(count int64, at time.Duration) { g.count, g.seenAt, g.idle = count, at, g.idle+1 }

func (g *gaps) remember(c credit) {
	const remembered = 512
	if len(g.recent) == 2*remembered {
		g.recent = slices.Delete(g.recent, 0, remembered)
	}
	g.recent, g.idle = append(g.recent, earned{credit: c, at: g.seenAt, hits: g.idle}), 0
}

// estimate returns credits for the hits that are missing up to a count and a time. It does
// not multiply a size that is far above all the others.
func (g *gaps) estimate(count int64, until time.Duration) (credits []credit) {
	missing := max(count-g.count, 0)
	g.count, g.missed = g.count+missing, g.missed+missing
	hits := g.idle
	for i := len(g.recent) - 1; i >= 0 && hits < missing; i-- {
		credits, hits = append(credits, g.recent[i].credit), hits+g.recent[i].hits
	}
	if len(credits) == 0 || hits == 0 {
		return nil
	}
	limit, sum := max(pageSize, g.secondLargest()), 0.0
	for i := range credits {
		credits[i].bytes = min(credits[i].bytes, limit)
		sum += float64(credits[i].bytes)
	}
	// The holes of the old space can give thousands of hits in a few milliseconds, with few bytes.
	const headroom = 1.5
	scale := min(float64(missing)/float64(hits), headroom*g.fastest()*float64(max(until-g.seenAt, 1))/sum)
	for i := range credits {
		credits[i].bytes = int64(scale * float64(credits[i].bytes))
	}
	return credits
}

// fastest returns the most bytes in a nanosecond that a run of recent credits has had.
func (g *gaps) fastest() (rate float64) {
	const run = 16
	if len(g.recent) <= run {
		return math.Inf(1)
	}
	var bytes int64
	for i, e := range g.recent {
		if bytes += e.bytes; i >= run {
			bytes -= g.recent[i-run].bytes
			rate = max(rate, float64(bytes)/float64(max(e.at-g.recent[i-run].at, 1)))
		}
	}
	return rate
}

func (g *gaps) secondLargest() int64 {
	sorted := slices.SortedFunc(slices.Values(g.recent), func(a, b earned) int { return cmp.Compare(b.bytes, a.bytes) })
	return sorted[min(1, len(sorted)-1)].bytes
}
