package host

import "github.com/jsprof/jsprof/profile"

// rawFrame is an engine's frame or, if engine is empty, a label.
type rawFrame struct {
	engine   profile.Engine
	code     any
	position int
	label    Label
}

var unknownStack = []rawFrame{{label: Label{Name: profile.NameUnknown}}}

// stackReader holds buffers from one sample to the next.
type stackReader struct {
	frames        []Frame
	labels, after []pushedLabel
	merged        []rawFrame
}

// labelAttempts bounds the search for a moment in which no label is pushed or popped.
const labelAttempts = 32

// readStack returns the labels and frames in call order, outermost first. The result
// lasts until the next call. It needs profiler.mu.
func (r *Runtime) readStack() []rawFrame {
	b := &r.reader
	for attempt := 1; ; attempt++ {
		var before, after uint64
		var wholeBefore, sound, wholeAfter bool
		b.labels, before, wholeBefore = r.labels.copy(b.labels)
		b.frames, sound = r.engine.Sample(b.frames[:0])
		b.after, after, wholeAfter = r.labels.copy(b.after)
		whole := wholeBefore && wholeAfter
		switch {
		case !sound, !whole && attempt >= 2*labelAttempts:
			return unknownStack
		case whole && (before == after || attempt >= labelAttempts):
			return b.merge(r.thread.Engine)
		}
	}
}

// merge interleaves the frames with the labels that were there both before and after them.
func (b *stackReader) merge(engine profile.Engine) []rawFrame {
	merged, frames, depth := b.merged[:0], b.frames, 0
	addFrames := func(upTo int) {
		for ; len(frames) > 0 && frames[0].Depth <= upTo; frames = frames[1:] {
			merged = append(merged, rawFrame{engine: engine, code: frames[0].Code, position: frames[0].Position})
		}
	}
	if len(frames) > 0 {
		depth = frames[len(frames)-1].Depth
	}
	for i, label := range b.labels {
		if i == len(b.after) || label != b.after[i] {
			break
		}
		// A deeper label was left behind by a call that has ended.
		if label.depth <= depth {
			addFrames(label.depth)
			merged = append(merged, rawFrame{label: label.Label})
		}
	}
	addFrames(depth)
	b.merged = merged
	return merged
}
