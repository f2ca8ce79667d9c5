package chrometrace

import (
	"cmp"
	"time"

	"github.com/jsprof/jsprof/format/internal/v8cpu"
	"github.com/jsprof/jsprof/internal/system/bulk"
	"github.com/jsprof/jsprof/profile"
)

// eventLoop returns the body of a loop over the array of events that comes next.
func (t *trace) eventLoop() func() {
	start := t.s.Offset()
	return func() {
		t.divider.Divide(t.s, start, t.merge)
		t.readEvent(t.s)
		t.addRecords(t.eventReader)
	}
}

// merge adds the events of another processor's reader, in the trace's own numbering.
func (t *trace) merge(r *eventReader) {
	for _, key := range r.keys[len(r.traceNames):] {
		r.traceNames = append(r.traceNames, t.nameID([]byte(key)))
	}
	for _, p := range r.places[len(r.tracePlaces):] {
		p.file = r.traceNames[p.file]
		r.tracePlaces = append(r.tracePlaces, t.placeID(0, p))
	}
	for i := range r.records {
		e := &r.records[i]
		e.name, e.place = r.traceNames[e.name], r.tracePlaces[e.place]
		if e.details != nil && e.details.part != nil {
			t.chunkFrames.Adopt(e.details.part, r.chunkFrames)
		}
	}
	t.addRecords(r)
}

func (t *trace) addRecords(r *eventReader) {
	for i := range r.records {
		t.add(&r.records[i])
	}
	r.records = r.records[:0]
}

func (t *trace) add(e *record) {
	th, d := t.thread(e.thread), e.details
	if d != nil {
		if d.processName != "" {
			t.processes[th.pid] = d.processName
		}
		th.name = cmp.Or(th.name, d.threadName)
	}
	switch e.role {
	case metadata:
		t.addMetadata(th, t.names[e.name], &d.args)
	case profileChunk:
		t.chunks = append(t.chunks, chunk{part: cmp.Or(d.part, new(v8cpu.Part)), thread: th, id: e.id, time: e.start, name: t.names[e.name]})
	case ownMarker:
		m := d.own.marker
		m.Name, m.Time, m.Duration = t.names[e.name], time.Duration(e.start), time.Duration(e.end-e.start)
		th.own = append(th.own, m)
	case onTimeline:
		if e.byUser {
			t.userNames[e.name] = true
		}
		th.events = append(bulk.Grown(th.events), e.event)
	case ignored:
	}
}

func (t *trace) addMetadata(th *thread, name string, a *args) {
	switch {
	case name == "process_name":
		t.processes[th.pid] = a.name
	case name == "thread_name" && a.own != nil:
		th.name, th.engine = a.own.name, profile.Engine(a.own.engine)
	case name == "thread_name":
		th.name = a.name
	}
}
