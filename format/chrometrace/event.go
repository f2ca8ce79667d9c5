package chrometrace

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math"
	"time"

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

func (t *trace) readEvent() {
	s := t.s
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
			e.name = t.nameID(s.Bytes())
		case "cat":
			byUser = s.Peek() == '"' && t.isUserCategory(s.Bytes())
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
			e.id = t.readID()
		case "args":
			t.readArgs(&a, e)
		}
	}
	if processName != "" {
		t.processes[key.pid] = processName
	}
	th := t.thread(key)
	th.name = cmp.Or(th.name, threadName)
	if duration < 0 {
		duration = threadTime
	}
	e.end = e.start + max(0, duration)
	switch name := t.names[e.name]; {
	case e.phase == 'M':
		t.addMetadata(th, name, &a)
	case name == "Profile" && e.phase == 'P', name == "ProfileChunk", name == "CpuProfile" && a.part != nil:
		t.chunks = append(t.chunks, chunk{part: cmp.Or(a.part, new(v8cpu.Part)), thread: th, id: e.id, time: e.start, name: name})
	case a.own != nil:
		m := a.own.marker
		m.Name, m.Time, m.Duration = name, time.Duration(e.start), time.Duration(e.end-e.start)
		th.own = append(th.own, m)
	case e.phase == 'B', e.phase == 'E', e.phase == 'X', e.phase == 'I', e.phase == 'i', e.phase == 'R', e.phase == 'b', e.phase == 'e':
		if !timed && e.phase < 'Z' && e.phase != 'I' && e.phase != 'R' {
			s.Fail("the event %.40q has no time", name)
		}
		if e.phase == 'X' && duration < 0 {
			e.phase = unfinished
		}
		e.place = t.placeID(e.name, a.place)
		if byUser {
			t.userNames[e.name] = true
		}
		th.events = append(interchange.Grown(th.events), e)
	}
}

// readID hashes an id: a string, a number, or either inside {"local": id}.
func (t *trace) readID() (hash uint32) {
	switch s := t.s; s.Peek() {
	case '"':
		return crc32.ChecksumIEEE(s.Bytes())
	case '{':
		for range s.Members() {
			hash = t.readID()
		}
		return hash
	default:
		bits := math.Float64bits(s.Float())
		return uint32(bits>>32) ^ uint32(bits)*0x9e3779b1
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

// readArgs is given what is known of the event so far. Arguments are free-form,
// so a value of an unexpected type is no error.
func (t *trace) readArgs(a *args, e event) {
	s := t.s
	if s.Peek() != '{' {
		return
	}
	var funcLine, funcColumn int32
	for key := range s.Members() {
		switch kind := s.Peek(); {
		case kind == '"' && string(key) == "name" && (e.phase == 0 || e.phase == 'M'):
			a.name = s.Text()
		case kind == '{' && string(key) == "data":
			t.readData(a, e)
		case kind == '{' && string(key) == interchange.ExtensionKey:
			a.own = readOwnArgs(s)
		case string(key) == "allocatedName":
			a.place.call = true
		case string(key) == "funcLine":
			funcLine = readPosition(s)
		case string(key) == "funcColumn":
			funcColumn = readPosition(s)
		default:
			t.readPlace(&a.place, key)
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

func (t *trace) readData(a *args, e event) {
	s := t.s
	name := t.names[e.name]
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
			t.readPlace(&a.place, key)
		}
		if wanted && mayBeProfile {
			a.part = cmp.Or(a.part, new(v8cpu.Part))
			a.part.ReadMember(s, key, t.chunkFrames)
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
func (t *trace) isUserCategory(category []byte) bool {
	if last := &t.lastCategory; !bytes.Equal(category, last.text) {
		last.text = append(last.text[:0], category...)
		last.byUser = bytes.Contains(category, []byte("user_timing")) || bytes.Contains(category, []byte("usertiming")) || bytes.Contains(category, []byte(".console"))
	}
	return t.lastCategory.byUser
}
