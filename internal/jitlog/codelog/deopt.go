package codelog

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// deopt reads: time, size, code start, inlined call, script offset, kind, position, reason.
func (l *Log) deopt(f *fields) {
	at := f.time()
	f.next()
	start := f.address()
	var where position
	where.call, where.offset = int32(f.number()), int32(f.number())
	kind := strings.TrimPrefix(f.text(l.quoted), "deopt-")
	written, reason := f.text(l.quoted), f.text(l.quoted)
	// Leaving code for on-stack replacement is a promotion to the next tier.
	if f.bad || l.Hidden() || strings.HasPrefix(reason, "prepare for on stack replacement") {
		return
	}
	marker := profile.Marker{Kind: profile.MarkerDeopt, Category: profile.CategoryDeopt, Name: reason, Detail: "eager"}
	found, ok := l.code.Find(start)
	if kind == "lazy" || kind == "dependency-change" {
		// Code is first declared invalid, with the reason, and then left by each call that is still in it.
		if ok && found.Code.retired || !ok && kind == "lazy" && l.invalid[start] {
			return
		}
		marker.Detail = "lazy"
	}
	var frames []profile.FrameID
	if ok {
		found.Code.retired = found.Code.retired || marker.Detail == "lazy"
		frames = l.expand(found.Code, where, 0)
	} else {
		l.invalid[start] = marker.Detail == "lazy"
	}
	if !ok || l.builder.Frames[frames[len(frames)-1]].Line == 0 {
		frames = l.writtenFrames(frames, written, where.offset)
	}
	marker.Stack = l.push(0, frames)
	marker.Time, marker.Thread = l.advance(at), l.threadID()
	l.builder.AddMarker(marker)
}

// writtenFrames places a deoptimization by its own text, "<url:line:column> inlined at <...>", for a log
// that lacks the code or its source. known are the frames that the log does give, outermost first, and
// offset is that of the innermost place.
func (l *Log) writtenFrames(known []profile.FrameID, written string, offset int32) (frames []profile.FrameID) {
	b := l.builder
	places := strings.Split(strings.TrimSuffix(strings.TrimPrefix(written, "<"), ">"), "> inlined at <")
	slices.Reverse(places)
	for i, place := range places {
		url, line, column, ok := cutPosition(place)
		if !ok {
			frames = nil
			break
		}
		var frame profile.Frame
		if len(known) == len(places) || i == 0 && len(known) > 0 {
			frame = b.Frames[known[i]]
		} else {
			function := profile.Function{Name: profile.NameUnknown, Kind: profile.KindJS, Source: l.sourceID(l.unnamedScript(url))}
			if i == len(places)-1 {
				function.Name = l.nameAt(url, offset)
			}
			frame = profile.Frame{Function: b.Function(function), Category: profile.CategoryJS}
		}
		if frame.Line, frame.Column = line, column; i > 0 {
			frame.Flags |= profile.Inlined
		}
		frames = append(frames, b.Frame(frame))
	}
	switch {
	case frames != nil:
		return frames
	case known != nil:
		return known
	}
	return []profile.FrameID{b.Label(profile.NameUnknown, profile.CategoryOther)}
}

// disableOptimization reads: name, reason. The record has no time and no address,
// so it is taken to mean the latest function of that name.
func (l *Log) disableOptimization(f *fields) {
	name, reason := repairName(f.text(l.quoted)), f.text(l.quoted)
	if fn := l.byName[name]; fn != nil && name != "" && !f.bad && !l.Hidden() {
		stack := l.push(0, l.expand(&code{function: fn}, nowhere, 0))
		l.builder.AddMarker(profile.Marker{Kind: profile.MarkerOptDisabled, Time: l.now, Name: reason, Thread: l.threadID(), Stack: stack})
	}
}
