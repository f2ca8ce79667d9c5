package analysis

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// slice is a stretch of one thread's time that is drawn as one stack.
type slice struct {
	Span
	stack profile.StackID
	// weight is that of its samples. Its span is longer where gaps were closed.
	weight int64
}

// bridgedColumns is the width below which a gap between samples is drawn as part of the next.
const bridgedColumns = 5

// maxSliceFrames bounds the frames that a graph in time order looks at.
const maxSliceFrames = 3_000_000

// FlameInTimeOrder lays out the samples of one track along a span of time. Where
// several fall in one of the columns, one stands for all and the layout is Partial.
func FlameInTimeOrder(p *profile.Profile, track *Track, span Span, columns int) *Layout {
	categories := Categories(p)
	for {
		stretches, exact := sliceTrack(p, track, span, (span.To-span.From)/time.Duration(columns))
		if boxes, ok := stackSlices(p, stretches, categories, columns > 8); ok {
			return &Layout{Width: int64(p.Meta.Duration), Boxes: boxes, Partial: !exact}
		}
		columns /= 4
	}
}

// sampleSpans returns a function that gives the time for which each sample stands.
// It must be given a thread's samples in order, and may be spared some.
func sampleSpans(p *profile.Profile) func(sample int) Span {
	timed, period := p.Meta.ValueTypes[0].Unit == profile.Nanoseconds, p.Meta.Period
	if !timed && period == 0 {
		period = p.Meta.Duration / time.Duration(max(1, p.Samples.Len()))
	}
	previous := make([]time.Duration, len(p.Threads))
	return func(i int) Span {
		end, last, length := p.Samples.Time[i], &previous[p.Samples.Thread[i]], period
		if timed {
			length = time.Duration(p.Samples.Values[0][i])
		}
		// A gap shorter than the period is the timer's jitter, and no pause of the thread.
		start := end - length
		if start-*last < period {
			start = *last
		}
		*last = end
		return Span{min(start, end), end}
	}
}

func sliceTrack(p *profile.Profile, track *Track, span Span, step time.Duration) (out []slice, exact bool) {
	spanOf, threads := sampleSpans(p), ThreadsOf(p, track)
	var open slice
	var edge time.Duration
	flush := func() {
		if last := len(out) - 1; last >= 0 && out[last].stack == open.stack && out[last].To == open.From {
			out[last].To = open.To
			out[last].weight += open.weight
		} else if open.To > open.From {
			out = append(out, open)
		}
	}
	exact = true
	for i, thread := range p.Samples.Thread {
		if !threads[thread] || p.Samples.Time[i] <= span.From {
			continue
		}
		next := slice{Span: spanOf(i), stack: p.Samples.Stack[i], weight: p.Samples.Values[0][i]}
		if next.From >= span.To {
			break
		}
		next.From = max(next.From, edge)
		if next.To <= next.From {
			continue
		}
		// A thread that shares a processor is on and off it all the time, which would cut its boxes to shreds.
		if gap := next.From - edge; p.Meta.Period > 0 && edge > 0 && gap > 0 && gap < bridgedColumns*step {
			next.From, exact = edge, false
		}
		edge = next.To
		if open.To > open.From && open.To-open.From < step && next.From-open.To < step {
			exact = exact && open.stack == next.stack
			next.From = open.From
			next.weight += open.weight
		} else {
			flush()
		}
		open = next
	}
	flush()
	return out, exact
}

// stackSlices joins the frames that neighbouring slices share. It fails if limited and they are too many.
func stackSlices(p *profile.Profile, stretches []slice, categories []profile.Category, limited bool) ([]Box, bool) {
	type openBox struct {
		Box
		mix blend
	}
	var open []openBox
	var rows [][]Box
	var count, frames int
	closeFrom := func(depth int) {
		for i := depth; i < len(open); i++ {
			open[i].mix.describe(&open[i].Box)
			rows[i] = append(rows[i], open[i].Box)
		}
		count += len(open) - depth
		open = open[:depth]
	}
	var path []profile.StackID
	for n, s := range stretches {
		path = path[:0]
		for stack := s.stack; stack != 0; stack = p.Stacks[stack].Parent {
			path = append(path, stack)
		}
		if frames += len(path); limited && (frames > maxSliceFrames || count > maxBoxes) {
			return nil, false
		}
		for len(rows) < len(path) {
			rows = append(rows, nil)
		}
		if n > 0 && stretches[n-1].To != s.From {
			closeFrom(0)
		}
		slices.Reverse(path)
		length := int64(s.To - s.From)
		for depth, stack := range path {
			frame := &p.Frames[p.Stacks[stack].Frame]
			if depth == len(open) || open[depth].Function != frame.Function {
				closeFrom(depth)
				open = append(open, openBox{Box: Box{X: int64(s.From), Depth: int32(depth), Function: frame.Function}})
			}
			open[depth].Width += length
			open[depth].mix.add(frame, categories[stack], length)
		}
		if closeFrom(len(path)); len(path) > 0 {
			open[len(path)-1].Self += s.weight
		}
	}
	closeFrom(0)
	return slices.Concat(rows...), true
}
