package describe

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/profile"
)

// timeline is what the slow stage remembers of a thread.
type timeline struct {
	identity *profile.Thread
	row      site.Row[profile.ThreadID]
	// last is the previous stack, outermost first. The next one mostly shares its outer part.
	last  []step
	pause *pause
	// collected is its time in collections that JavaScript caused since it last ran any, up to collectedAt.
	collected, collectedAt time.Duration
	turn                   turn
}

type step struct {
	site  *site.Site
	stack profile.StackID
	// pause is the depth, from 1, of the innermost function so far that names a pause.
	pause int
	// script is the stack up to the innermost frame that JavaScript can name, or else up to a collection.
	script profile.StackID
}

// pause is a run of samples within one garbage collection.
type pause struct {
	marker profile.Marker
	cause  []*site.Site // innermost first
	last   time.Duration
}

func (d *Describer) timelineOf(event *site.Event) *timeline {
	t := d.threads[event.Thread]
	if t == nil {
		t = &timeline{}
		d.threads[event.Thread] = t
	}
	if t.row.Builder != d.generation || t.identity != event.Identity {
		t.identity, t.last = event.Identity, t.last[:0]
		if t.row.Builder != d.generation {
			clear(t.turn.stacks)
		}
		t.row = site.Row[profile.ThreadID]{ID: d.builder.Thread(*event.Identity), Builder: d.generation}
	}
	return t
}

func (d *Describer) addSample(event *site.Event, stack []*site.Site) {
	t := d.timelineOf(event)
	shared := 0
	for shared < min(len(stack), len(t.last)) && t.last[shared].site == stack[len(stack)-1-shared] {
		shared++
	}
	var top step
	t.last = t.last[:shared]
	if shared > 0 {
		top = t.last[shared-1]
	}
	for _, s := range slices.Backward(stack[:len(stack)-shared]) {
		top.site, top.stack = s, d.push(top.stack, s)
		switch f := s.Function(); {
		case f.Pause != "":
			top.pause, top.script = len(t.last)+1, cmp.Or(top.script, top.stack)
		case !f.Internal && f.Kind >= profile.KindJS && f.Kind <= profile.KindHost:
			top.script = top.stack
		}
		t.last = append(t.last, top)
	}
	t.turn.add(event, top.script)
	if event.Blocked {
		return
	}
	sample := profile.Sample{Time: event.Time, Thread: t.row.ID, Stack: top.stack}
	if len(event.Attrs) > 0 {
		sample.Attrs = d.builder.AttrSet(event.Attrs...)
	}
	d.builder.AddSample(sample, d.valuesOf(event)...)
	// Such a sample tells nothing of what the thread was doing.
	if event.Weight == 0 && len(event.Values) > 0 {
		return
	}
	if top.pause == 0 && top.script != 0 {
		t.collected = 0
	}
	if event.Weight == 0 && len(event.Values) > 0 {
		// It says nothing of what the thread does at its time.
		return
	}
	d.trackPause(t, event, stack[len(stack)-top.pause:])
}

// valuesOf returns a value for each of the recording's columns. The first is the weight.
func (d *Describer) valuesOf(event *site.Event) []int64 {
	types := d.builder.Meta.ValueTypes
	d.values = slices.Grow(d.values[:0], len(types))[:len(types)]
	clear(d.values)
	d.values[0] = int64(event.Weight)
	for _, value := range event.Values {
		if column := slices.Index(types, value.Type); column >= 0 {
			d.values[column] += value.Amount
		}
	}
	return d.values
}

// trackPause extends or ends the thread's pause. cause is the stack from the
// function that names the pause outwards, and empty outside a pause.
func (d *Describer) trackPause(t *timeline, event *site.Event, cause []*site.Site) {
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
		t.pause = &pause{marker: marker, cause: slices.Clone(cause)}
	}
	t.pause.last = event.Time
	if len(cause) > 0 {
		t.collected, t.collectedAt = t.collected+event.Weight, event.Time
	}
	if name != site.AnyPause {
		t.pause.marker.Name = name
	}
}

// sameFunction compares by content, since the fast stage pins frames anew after a collection.
func sameFunction(a, b *site.Site) bool {
	return a == b || a.Function().Name == b.Function().Name && a.Frames[0].Offset == b.Frames[0].Offset
}

func (d *Describer) endPause(t *timeline) {
	if p := t.pause; p != nil {
		p.marker.Duration = p.last - p.marker.Time
		d.addMarker(p.marker, t.identity, p.cause)
		t.pause = nil
	}
}

// finish closes a thread's markers, and forgets it.
func (d *Describer) finish(thread uint64, exited bool) {
	if t := d.threads[thread]; t != nil {
		d.endPause(t)
		const long = 5 * time.Millisecond
		if exited && t.collected >= long {
			d.addMarker(profile.Marker{Name: profile.EventEndedCollecting, Category: profile.CategoryGC, Time: t.collectedAt}, t.identity, nil)
		}
		delete(d.threads, thread)
	}
}

// Finish adds the markers that were still open when the recording ended.
func (d *Describer) Finish() {
	d.followBuilder()
	for _, thread := range slices.Sorted(maps.Keys(d.threads)) {
		d.finish(thread, false)
	}
}
