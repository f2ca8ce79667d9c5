package chrometrace

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/v8cpu"
	"github.com/jsprof/jsprof/profile"
)

// chunk is an event that starts a CPU profile, adds to one, or holds all of one.
type chunk struct {
	part   *v8cpu.Part
	thread *thread
	id     uint32
	time   int64
	name   string
}

type cpuProfile struct {
	thread *thread
	parts  []*v8cpu.Part
}

func (t *trace) hasProfileSamples() bool {
	return slices.ContainsFunc(t.chunks, func(c chunk) bool { return c.part.Len() > 0 || c.part.Own != nil })
}

// profiles joins chunks by process and id, since they are written by the
// sampler's thread and not by the one that it samples.
func (t *trace) profiles() []*cpuProfile {
	slices.SortStableFunc(t.chunks, func(a, b chunk) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.name, b.name)) })
	type key struct {
		pid int
		id  uint32
	}
	var profiles []*cpuProfile
	open, started := map[key]*cpuProfile{}, map[key]bool{}
	for _, c := range t.chunks {
		k := key{c.thread.pid, c.id}
		p := open[k]
		if p == nil || c.name == "CpuProfile" || c.name == "Profile" && started[k] {
			p = &cpuProfile{thread: c.thread}
			profiles = append(profiles, p)
		}
		if c.name == "Profile" {
			p.thread, p.parts, started[k] = c.thread, slices.Insert(p.parts, 0, c.part), true
		} else {
			p.parts = append(p.parts, c.part)
		}
		if c.name != "CpuProfile" {
			open[k] = p
			// The event's own time is on the trace's clock, which startTime need not be.
			if c.part == p.parts[0] && (c.part.Start != 0 || c.name != "Profile") {
				c.part.Start = c.time
			}
		}
	}
	return slices.DeleteFunc(profiles, func(p *cpuProfile) bool {
		return p.parts[0].Own == nil && !slices.ContainsFunc(p.parts, func(p *v8cpu.Part) bool { return p.Len() > 0 })
	})
}

func (t *trace) addProfiles() (origin int64, err error) {
	parts := make([]*v8cpu.Part, len(t.chunks))
	for i, c := range t.chunks {
		parts[i] = c.part
	}
	t.chunkFrames.Resolve(t.chunkTables, parts...)
	profiles := t.profiles()
	origin = math.MaxInt64
	for _, p := range profiles {
		origin = min(origin, p.parts[0].Start)
	}
	if t.totals {
		t.b.Meta.ValueTypes, t.b.Samples.Values = append(t.b.Meta.ValueTypes, profile.SampleCount), append(t.b.Samples.Values, nil)
	}
	scripts := interchange.NewScripts(t.b)
	busyUntil := map[profile.ThreadID]time.Duration{}
	rows := map[*thread]profile.ThreadID{}
	for _, p := range profiles {
		th, start := p.thread, time.Duration(p.parts[0].Start)
		if p.parts[0].Own == nil {
			th.engine = profile.V8
		}
		// Two profilers may sample one thread at once.
		if id, ok := rows[th]; !ok || start < busyUntil[id] {
			rows[th] = interchange.NewThread(t.b, t.describe(th))
		}
		id := rows[th]
		scripts.NextScope()
		options := v8cpu.Options{Thread: id, Offset: start, Lenient: true, Totals: t.totals, Translate: t.translator(scripts), Markers: th.own}
		if busyUntil[id], err = v8cpu.Build(t.b, p.parts, options); err != nil {
			return 0, err
		}
		t.sampled = max(t.sampled, busyUntil[id]-time.Duration(origin))
		t.addMarkers(th, id, origin)
		th.own = nil
	}
	return origin, nil
}

// translator copies frames out of the chunks' tables, numbering scripts within one isolate.
func (t *trace) translator(scripts *interchange.Scripts) func(profile.FrameID) profile.FrameID {
	known := make([]profile.FrameID, len(t.chunkTables.Frames))
	return func(id profile.FrameID) profile.FrameID {
		if known[id] == 0 {
			frame := t.chunkTables.Frames[id]
			function := t.chunkTables.Functions[frame.Function]
			if function.Source != 0 {
				function.Source = scripts.Source(strconv.Itoa(int(function.Source)), t.chunkTables.Sources[function.Source])
			}
			frame.Function = t.b.Function(function)
			known[id] = t.b.Frame(frame)
		}
		return known[id]
	}
}
