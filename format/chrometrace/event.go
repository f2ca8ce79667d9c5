package chrometrace

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math"
	"strings"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/v8cpu"
	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/profile"
)

// args is what matters in the arguments of any kind of event. They often come
// before the members that say which kind it is.
type args struct {
	name  string
	part  *v8cpu.Part
	place place
	own   *ownArgs
}

// ownArgs is what jsprof's exports add to a marker or a thread's name.
type ownArgs struct {
	marker       v8cpu.Marker
	name, engine string
}

// eventReader reads events, and numbers their names and places. It knows nothing
// of the events before them, so each processor can have one.
type eventReader struct {
	s       *jsonscan.Scanner
	records []record

	// keys are the names as they were written.
	names, keys  []string
	nameIDs      map[string]nameID
	places       []place
	placeIDs     map[place]placeID
	recentPlaces [8192]placeID
	chunkFrames  *v8cpu.Frames
	lastCategory struct {
		text   []byte
		byUser bool
	}
	// traceNames and tracePlaces hold the trace's numbers for this reader's.
	traceNames  []nameID
	tracePlaces []placeID
}

func newEventReader() *eventReader {
	return &eventReader{
		names: make([]string, 1), keys: make([]string, 1), nameIDs: map[string]nameID{"": 0},
		places: make([]place, 1), placeIDs: map[place]placeID{}, chunkFrames: v8cpu.NewFrames(),
		traceNames: make([]nameID, 1), tracePlaces: make([]placeID, 1),
	}
}

// record is an event that is yet to be added to the trace.
type record struct {
	event
	thread threadKey
	role   role
	byUser bool
	// details is nil for most events.
	details *details
}

type details struct {
	args
	processName, threadName string
}

// role says what becomes of an event.
type role uint8

const (
	ignored role = iota
	metadata
	profileChunk
	ownMarker
	onTimeline
)

func (r *eventReader) nameID(key []byte) nameID {
	id, ok := r.nameIDs[string(key)]
	if !ok {
		id = nameID(len(r.names))
		text := string(key)
		r.nameIDs[text], r.names, r.keys = id, append(r.names, strings.ToValidUTF8(text, "\uFFFD")), append(r.keys, text)
	}
	return id
}

func (r *eventReader) readEvent(s *jsonscan.Scanner) {
	r.s = s
	var (
		e                       event
		a                       args
		key                     threadKey
		processName, threadName string
		duration, threadTime    int64 = -1, -1
		timed, byUser           bool
	)
	for member := range s.Members() {
		switch string(member) {
		case "ph":
			if phase := s.Bytes(); len(phase) == 1 {
				e.phase = phase[0]
			}
		case "name":
			e.name = r.nameID(s.Bytes())
		case "cat":
			byUser = s.Peek() == '"' && r.isUserCategory(s.Bytes())
		case "pid":
			key.pid, processName = interchange.ReadID(s)
		case "tid":
			key.tid, threadName = interchange.ReadID(s)
		case "ts":
			e.start, timed = s.Scaled(jsonscan.Microseconds), true
		case "dur":
			duration = s.Scaled(jsonscan.Microseconds)
		case "tdur":
			threadTime = s.Scaled(jsonscan.Microseconds)
		case "id", "id2":
			e.id = r.readID()
		case "args":
			r.readArgs(&a, e)
		}
	}
	if duration < 0 {
		duration = threadTime
	}
	e.end = e.start + max(0, duration)
	role := ignored
	switch name := r.names[e.name]; {
	case e.phase == 'M':
		role = metadata
	case name == "Profile" && e.phase == 'P', name == "ProfileChunk", name == "CpuProfile" && a.part != nil:
		role = profileChunk
	case a.own != nil:
		role = ownMarker
	case e.phase == 'B', e.phase == 'E', e.phase == 'X', e.phase == 'I', e.phase == 'i', e.phase == 'R', e.phase == 'b', e.phase == 'e':
		if !timed && e.phase < 'Z' && e.phase != 'I' && e.phase != 'R' {
			s.Fail("the event %.40q has no time", name)
		}
		if e.phase == 'X' && duration < 0 {
			e.phase = unfinished
		}
		role, e.place = onTimeline, r.placeID(e.name, a.place)
	}
	var more *details
	if role != ignored && role != onTimeline || a.part != nil || processName != "" || threadName != "" {
		more = &details{args: a, processName: processName, threadName: threadName}
	}
	r.records = append(r.records, record{event: e, thread: key, role: role, byUser: byUser, details: more})
}

// readID hashes an id: a string, a number, or either inside {"local": id}.
func (r *eventReader) readID() (hash uint32) {
	switch s := r.s; s.Peek() {
	case '"':
		return crc32.ChecksumIEEE(s.Bytes())
	case '{':
		for range s.Members() {
			hash = r.readID()
		}
		return hash
	default:
		bits := math.Float64bits(s.Float())
		return uint32(bits>>32) ^ uint32(bits)*0x9e3779b1
	}
}

// readArgs is given what is known of the event so far. Arguments are free-form,
// so a value of an unexpected type is no error.
func (r *eventReader) readArgs(a *args, e event) {
	s := r.s
	if s.Peek() != '{' {
		return
	}
	var funcLine, funcColumn int32
	for key := range s.Members() {
		switch kind := s.Peek(); {
		case kind == '"' && string(key) == "name" && (e.phase == 0 || e.phase == 'M'):
			a.name = s.Text()
		case kind == '{' && string(key) == "data":
			r.readData(a, e)
		case kind == '{' && string(key) == interchange.ExtensionKey:
			a.own = readOwnArgs(s)
		case string(key) == "allocatedName":
			a.place.call = true
		case string(key) == "funcLine":
			funcLine = readPosition(s)
		case string(key) == "funcColumn":
			funcColumn = readPosition(s)
		default:
			r.readPlace(&a.place, key)
		}
	}
	// A source map has moved line and column, but not the function's start.
	if a.place.line == 0 {
		a.place.line, a.place.column = funcLine, funcColumn
	}
}

func readPosition(s *jsonscan.Scanner) int32 {
	if c := s.Peek(); c == '"' || c >= '0' && c <= '9' {
		n, name := interchange.ReadID(s)
		if name == "" {
			return interchange.Position(int64(n))
		}
	}
	return 0
}

func (r *eventReader) readData(a *args, e event) {
	s := r.s
	name := r.names[e.name]
	mayBeProfile := e.name == 0 || name == "Profile" || name == "ProfileChunk" || name == "CpuProfile"
	for key := range s.Members() {
		var wanted bool
		switch kind := s.Peek(); string(key) {
		case "cpuProfile", interchange.ExtensionKey:
			wanted = kind == '{'
		case "timeDeltas", "lines", "columns":
			wanted = kind == '['
		case "startTime", "endTime":
			wanted = kind >= '0' && kind <= '9'
		default:
			r.readPlace(&a.place, key)
		}
		if wanted && mayBeProfile {
			a.part = cmp.Or(a.part, new(v8cpu.Part))
			a.part.ReadMember(s, key, r.chunkFrames)
		}
	}
}

func readOwnArgs(s *jsonscan.Scanner) *ownArgs {
	own := new(ownArgs)
	for key := range s.Members() {
		switch string(key) {
		case "name":
			own.name = s.Text()
		case "engine":
			own.engine = s.Text()
		case "kind":
			own.marker.Kind = interchange.Named[profile.MarkerKind](s.Text())
		case "category":
			own.marker.Category = interchange.Named[profile.Category](s.Text())
		case "detail":
			own.marker.Detail = s.Text()
		case "count":
			own.marker.Count = s.Int()
		case "node":
			own.marker.Node = s.Int()
		case "line":
			own.marker.Line = s.Int()
		case "column":
			own.marker.Column = s.Int()
		}
	}
	return own
}

// isUserCategory reports whether the program names the events of a category, as with performance.mark and console.time.
func (r *eventReader) isUserCategory(category []byte) bool {
	if last := &r.lastCategory; !bytes.Equal(category, last.text) {
		last.text = append(last.text[:0], category...)
		last.byUser = bytes.Contains(category, []byte("user_timing")) || bytes.Contains(category, []byte("usertiming")) || bytes.Contains(category, []byte(".console"))
	}
	return r.lastCategory.byUser
}
