package chrometrace

import (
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

// placeID indexes trace.places; 0 is none.
type placeID uint32

func (t *trace) placeID(p place) placeID {
	if p.file == 0 {
		return 0
	}
	id, ok := t.placeIDs[p]
	if !ok {
		id = placeID(len(t.places))
		t.placeIDs[p], t.places = id, append(t.places, p)
	}
	return id
}

// readPlace reads an argument if it says where an event was. Chrome's positions start at 1.
func (t *trace) readPlace(p *place, key []byte) {
	switch string(key) {
	case "path", "fileName", "containingFileName", "configFilePath", "jsFilePath", "declarationFilePath", "buildInfoPath": // TypeScript's
		if t.s.Peek() == '"' {
			p.file, p.covers = t.nameID(t.s.Bytes()), true
		}
	case "url", "scriptName", "styleSheetUrl":
		if t.s.Peek() == '"' {
			p.file = t.nameID(t.s.Bytes())
		}
	case "line", "lineNumber", "scriptLine":
		p.line = readPosition(t.s)
	case "column", "columnNumber":
		p.column = readPosition(t.s)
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
	// plain holds those with no place, by name.
	plain  []profile.FrameID
	placed map[placedName]profile.FrameID
}

type placedName struct {
	name  nameID
	place placeID
}

func newEventFrames(t *trace) *eventFrames {
	t.completePaths()
	return &eventFrames{trace: t, scripts: interchange.NewScripts(t.b), plain: make([]profile.FrameID, len(t.names)), placed: map[placedName]profile.FrameID{}}
}

func (f *eventFrames) of(name nameID, at placeID) profile.FrameID {
	if at == 0 {
		if f.plain[name] == 0 {
			f.plain[name] = f.b.Label(orAnonymous(f.names[name]), categoryOf(f.names[name]))
		}
		return f.plain[name]
	}
	key := placedName{name: name, place: at}
	if f.placed[key] == 0 {
		p := f.places[at]
		source := f.scripts.Source("", profile.Source{URL: f.names[p.file]})
		function := profile.Function{Name: orAnonymous(f.names[name]), Source: source, Line: p.line, Column: p.column, Kind: profile.KindLabel}
		category := categoryOf(f.names[name])
		if p.call {
			function.Kind, category = profile.KindJS, profile.CategoryJS
		}
		f.placed[key] = f.b.Frame(profile.Frame{Function: f.b.Function(function), Category: category})
	}
	return f.placed[key]
}

func orAnonymous(name string) string {
	if name == "" {
		return profile.NameAnonymous
	}
	return name
}
