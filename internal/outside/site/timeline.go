package site

import (
	"slices"
	"time"

	"github.com/jsprof/jsprof/profile"
)

// timeline is what the slow stage remembers of a thread.
type timeline struct {
	identity *profile.Thread
	row      cached[profile.ThreadID]
	// last is the previous stack, outermost first. The next one mostly shares its outer part.
	last  []step
	pause *pause
	turn  turn
}

type step struct {
	site  *Site
	stack profile.StackID
	// pause is the depth, from 1, of the innermost function so far that names a pause.
	pause int
	// script is likewise that of the innermost frame that JavaScript can name, once inLoop is set.
	script int
	inLoop bool
}

// pause is a run of samples within one garbage collection.
type pause struct {
	marker profile.Marker
	cause  []*Site // innermost first
	last   time.Duration
}

func (d *Describer) addSample(event *Event, stack []*Site) {
	t := event.Thread
	if t.row.generation != d.generation || t.identity != event.Identity {
		t.identity, t.last = event.Identity, t.last[:0]
		clear(t.turn.stacks)
		t.row = cached[profile.ThreadID]{d.builder.Thread(*event.Identity), d.generation}
	}
	shared := 0
	for shared < min(len(stack), len(t.last)) && t.last[shared].site == stack[len(stack)-1-shared] {
		shared++
	}
	var top step
	if t.last = t.last[:shared]; shared > 0 {
		top = t.last[shared-1]
	}
	for _, s := range slices.Backward(stack[:len(stack)-shared]) {
		top.site, top.stack = s, d.push(top.stack, s)
		switch f := s.Function(); {
		case f.Pause != "":
			top.pause = len(t.last) + 1
		case f.Category == profile.CategoryEvents:
			top.inLoop = true
		case top.inLoop && !f.Internal && f.Kind >= profile.KindJS && f.Kind <= profile.KindHost:
			top.script = len(t.last) + 1
		}
		t.last = append(t.last, top)
	}
	sample := profile.Sample{Time: event.Time, Thread: t.row.id, Stack: top.stack}
	switch {
	case event.Waiting:
		sample.Attrs = d.builder.AttrSet(profile.Waiting)
	case event.Spliced:
		sample.Attrs = d.builder.AttrSet(profile.Spliced)
	}
	d.builder.AddSample(sample, int64(event.Weight))
	d.trackPause(event, stack[len(stack)-top.pause:])
	var scriptStack profile.StackID
	if top.script > 0 {
		scriptStack = t.last[top.script-1].stack
	}
	d.trackTurn(event, stack[len(stack)-top.script:], scriptStack)
}

// AnyPause is the Pause of a function that collects garbage in one of several ways.
const AnyPause = "GC"

// trackPause extends or ends the thread's pause. cause is the stack from the
// function that names the pause outwards, and empty outside a pause.
func (d *Describer) trackPause(event *Event, cause []*Site) {
	t := event.Thread
	if len(cause) == 0 {
		d.endPause(t)
		return
	}
	name := cause[0].Function().Pause
	for len(cause) > 0 && cause[0].Function().Kind == profile.KindNative {
		cause = cause[1:]
	}
	// A thread that sleeps through part of a pause is not sampled then, but not for this long.
	const longestSleep = 100 * time.Millisecond
	if p := t.pause; p != nil && (!slices.EqualFunc(p.cause, cause, sameFunction) || event.Time-p.last > event.Weight+longestSleep) {
		d.endPause(t)
	}
	if t.pause == nil {
		marker := profile.Marker{Kind: profile.MarkerGC, Category: profile.CategoryGC, Name: name, Time: max(event.Time-event.Weight, 0)}
		t.pause, d.unfinished[t] = &pause{marker: marker, cause: slices.Clone(cause)}, true
	}
	if t.pause.last = event.Time; name != AnyPause {
		t.pause.marker.Name = name
	}
}

// sameFunction compares by content, since the fast stage pins frames anew after a collection.
func sameFunction(a, b *Site) bool {
	return a == b || a.Function().Name == b.Function().Name && a.Frames[0].Offset == b.Frames[0].Offset
}

func (d *Describer) endPause(t *Thread) {
	if p := t.pause; p != nil {
		p.marker.Duration = p.last - p.marker.Time
		d.addMarker(p.marker, t.identity, p.cause)
		t.pause = nil
		d.settle(t)
	}
}

func (d *Describer) settle(t *Thread) {
	if t.pause == nil && t.turn.number == 0 {
		delete(d.unfinished, t)
	}
}

// finish closes a thread's markers.
func (d *Describer) finish(t *Thread) {
	d.endPause(t)
	d.endTurn(t)
}

// Finish adds the markers that were still open when the recording ended.
func (d *Describer) Finish() {
	d.followBuilder()
	for t := range d.unfinished {
		d.finish(t)
	}
}
