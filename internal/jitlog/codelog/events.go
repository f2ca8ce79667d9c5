package codelog

import (
	"cmp"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// This file reads the records that only a user's own flags ask for. See [Options.Events].

func (l *Log) addEvent(f *fields, marker profile.Marker) {
	if !f.bad {
		marker.Time, marker.Thread = l.Start+marker.Time, l.threadID()
		l.builder.AddMarker(marker)
	}
}

// timerEvent reads: name, time. They come from --log-timer-events and console.timeStamp.
func (l *Log) timerEvent(f *fields, kind string) {
	name, at := f.text(l.quoted), f.time()
	marker := profile.Marker{Name: name, Time: at, Category: timerCategory(name)}
	if !strings.HasPrefix(name, "V8.") {
		marker.Kind = profile.MarkerUser
	}
	switch open := l.timers[name]; {
	case kind == "timer-event":
		l.addEvent(f, marker)
	case kind == "timer-event-start":
		l.timers[name] = append(open, at)
	case len(open) > 0:
		start := open[len(open)-1]
		l.timers[name] = open[:len(open)-1]
		marker.Time, marker.Duration = start, max(0, at-start)
		l.addEvent(f, marker)
	}
}

func timerCategory(name string) profile.Category {
	switch {
	case strings.HasPrefix(name, "V8.GC"):
		return profile.CategoryGC
	case strings.HasPrefix(name, "V8.Deoptimize"):
		return profile.CategoryDeopt
	case strings.HasPrefix(name, "V8.Compile"), strings.HasPrefix(name, "V8.Recompile"), strings.HasPrefix(name, "V8.Optimize"):
		return profile.CategoryCompile
	}
	return profile.CategoryOther
}

// cacheTransition reads a record of --log-ic: pc, time, line, column, old state, new state, and more.
// It keeps the moment at which an inline cache gave up on shapes, but not the key, which may be the program's data.
func (l *Log) cacheTransition(f *fields, kind string) {
	const megamorphic = "N"
	pc, at, line, column := f.address(), f.time(), f.number(), f.number()
	if old, state := string(f.next()), string(f.next()); f.bad || state != megamorphic || old == megamorphic {
		// Versions differ in these fields, and the samples need none of them.
		f.bad = false
		return
	}
	marker := profile.Marker{Name: kind + " became megamorphic", Time: at, Category: profile.CategoryMegamorphic}
	if found, ok := l.code.Find(pc); ok {
		frame := profile.Frame{Function: l.functionID(found.Code.function), Tier: found.Code.tier, Category: found.Code.function.category}
		if found.Code.tier <= profile.TierBaseline {
			// In optimized code the position may be in another function, which was inlined.
			frame.Line, frame.Column = max(0, int32(line)), max(0, int32(column))
		}
		marker.Stack = l.builder.Stack(0, l.builder.Frame(frame))
	}
	l.addEvent(f, marker)
}

// extent is a function's name and its offsets in a script.
type extent struct {
	name       string
	start, end int64
}

// functionEvent reads a record of --log-function-events: event, script id, start, end, duration, time, name.
// Only a log with no code needs them, to name the function that was deoptimized.
func (l *Log) functionEvent(f *fields) {
	event, id, start, end := string(f.next()), f.number(), f.number(), f.number()
	f.next()
	f.next()
	if name := repairName(f.text(l.quoted)); !f.bad && (event == "interpreter" || event == "first-execution") {
		url := l.scriptURLs[id]
		l.extents[url] = append(l.extents[url], extent{name: cmp.Or(name, profile.NameAnonymous), start: start, end: end})
	}
	f.bad = false
}

// nameAt returns the name of the innermost function that is known to hold an offset.
func (l *Log) nameAt(url string, offset int32) string {
	innermost := extent{name: profile.NameUnknown, start: -1}
	for _, e := range l.extents[url] {
		if e.start <= int64(offset) && int64(offset) < e.end && e.start > innermost.start {
			innermost = e
		}
	}
	return innermost.name
}
