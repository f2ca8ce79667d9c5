package chrometrace

import (
	"cmp"
	"path"
	"strings"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/profile"
)

// place is the file, and the position in it, that an event's arguments name.
type place struct {
	file         nameID
	line, column int32
	// call is set for a function in a Hermes profile that React Native has converted.
	call bool
	// covers is set where the events inside work on the same file, as a compiler's do.
	covers bool
}

// placeID indexes eventReader.places; 0 is none.
type placeID uint32

func (r *eventReader) placeID(name nameID, p place) placeID {
	if p.file == 0 {
		return 0
	}
	// Most events are at the same place as the last of their name.
	recent := &r.recentPlaces[name%nameID(len(r.recentPlaces))]
	if r.places[*recent] == p {
		return *recent
	}
	id, ok := r.placeIDs[p]
	if !ok {
		id = placeID(len(r.places))
		r.placeIDs[p], r.places = id, append(r.places, p)
	}
	*recent = id
	return id
}

// readPlace reads an argument if it says where an event was. Chrome's positions start at 1.
func (r *eventReader) readPlace(p *place, key []byte) {
	switch string(key) {
	case "path", "fileName", "containingFileName", "configFilePath", "jsFilePath", "declarationFilePath", "buildInfoPath": // TypeScript's
		if r.s.Peek() == '"' {
			p.file, p.covers = r.nameID(r.s.Bytes()), true
		}
	case "url", "scriptName", "styleSheetUrl":
		if r.s.Peek() == '"' {
			p.file = r.nameID(r.s.Bytes())
		}
	case "line", "lineNumber", "scriptLine":
		p.line = readPosition(r.s)
	case "column", "columnNumber":
		p.column = readPosition(r.s)
	}
}

// completePaths gives a file that is named by both a relative and an absolute path only the
// latter. TypeScript parses a file under the name that it was given, and checks it under its full one.
func (t *trace) completePaths() {
	isAbsolute := func(name string) bool { return strings.HasPrefix(name, "/") || strings.Contains(name, ":") }
	byBase := map[string][]nameID{}
	for _, p := range t.places {
		if name := t.names[p.file]; p.covers && isAbsolute(name) {
			byBase[path.Base(name)] = append(byBase[path.Base(name)], p.file)
		}
	}
	for i, p := range t.places {
		if !p.covers || isAbsolute(t.names[p.file]) {
			continue
		}
		var matches []nameID
		for _, full := range byBase[path.Base(t.names[p.file])] {
			if strings.HasSuffix(t.names[full], "/"+path.Clean(t.names[p.file])) {
				matches = append(matches, full)
			}
		}
		if len(matches) == 1 {
			t.places[i].file = matches[0]
		}
	}
}

// eventFrames makes the frames that stand for events.
type eventFrames struct {
	*trace
	scripts *interchange.Scripts
	// recent holds the latest of each name.
	recent []placedFrame
	known  map[placedName]profile.FrameID
}

type placedFrame struct {
	place placeID
	frame profile.FrameID
}

type placedName struct {
	name  nameID
	place placeID
}

func newEventFrames(t *trace) *eventFrames {
	t.completePaths()
	return &eventFrames{trace: t, scripts: interchange.NewScripts(t.b), recent: make([]placedFrame, len(t.names)), known: map[placedName]profile.FrameID{}}
}

func (f *eventFrames) of(name nameID, at placeID) profile.FrameID {
	if recent := f.recent[name]; recent.frame != 0 && recent.place == at {
		return recent.frame
	}
	key := placedName{name: name, place: at}
	if f.known[key] == 0 {
		f.known[key] = f.describe(cmp.Or(f.names[name], profile.NameAnonymous), f.places[at])
	}
	f.recent[name] = placedFrame{place: at, frame: f.known[key]}
	return f.known[key]
}

func (f *eventFrames) describe(name string, at place) profile.FrameID {
	category := categoryOf(name)
	if at.file == 0 {
		return f.b.Label(name, category)
	}
	source := f.scripts.Source("", profile.Source{URL: f.names[at.file]})
	function := profile.Function{Name: name, Source: source, Line: at.line, Column: at.column, Kind: profile.KindLabel}
	if at.call {
		function.Kind, category = profile.KindJS, profile.CategoryJS
	}
	return f.b.Frame(profile.Frame{Function: f.b.Function(function), Category: category})
}
