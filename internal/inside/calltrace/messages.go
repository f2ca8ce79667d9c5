package calltrace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/inside/calltrace/calltree"
	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// message is whatever a thread has to say besides its calls. Type says which fields are set.
type message struct {
	Type string `json:"type"`

	PID    int    `json:"pid"`
	TID    int    `json:"tid"`
	Name   string `json:"name"`
	IsMain bool   `json:"isMain"`

	URL          string   `json:"url"`
	MapURL       string   `json:"mapURL"`
	LineOffset   int32    `json:"lineOffset"`
	ColumnOffset int32    `json:"columnOffset"`
	FirstID      uint32   `json:"firstID"`
	Names        []string `json:"names"`
	Offsets      []int    `json:"offsets"` // in UTF-16 units
	Reason       string   `json:"reason"`

	Realm uint32  `json:"realm"`
	Title string  `json:"title"`
	Time  float64 `json:"time"` // milliseconds since 1970
}

func (r *reader) receive(data []byte, attachment string) error {
	var m message
	// A name may hold half of a surrogate pair.
	if err := json.Unmarshal(data, &m, jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("reading a message: %w", err)
	}
	if (m.Type == "thread") != (r.tree == nil) {
		return errors.New("a thread must say who it is first, and once")
	}
	at := max(0, time.UnixMicro(int64(m.Time*1000)).Sub(r.start))
	switch m.Type {
	case "thread":
		r.thread = profile.Thread{PID: m.PID, TID: m.TID, Name: m.Name, Process: "node", Engine: profile.V8}
		r.tree = calltree.New(calltree.Options{Thread: r.thread, Timed: r.timed})
		r.isMain, r.stack = m.IsMain, make([]level, 1)
	case "script":
		return r.addScript(&m, attachment)
	case "skipped":
		r.notes = append(r.notes, fmt.Sprintf("%s could not be parsed, so it ran unchanged and its calls are missing (%s).", jstext.LocalPath(m.URL), m.Reason))
	case "profile":
		r.tree.StartProfile(m.Realm, m.Title, at)
	case "profileEnd":
		r.tree.StopProfile(m.Realm, m.Title, at)
	case "realmEnd":
		r.tree.EndRealm(m.Realm, at)
	case "exit":
		r.exited = true
	default:
		return fmt.Errorf("message of unknown type %q", m.Type)
	}
	return nil
}

func (r *reader) addScript(m *message, text string) error {
	if m.FirstID != firstID+r.functions || len(m.Names) != len(m.Offsets) {
		return fmt.Errorf("the functions of %s are out of step", m.URL)
	}
	source := r.tree.AddSource(profile.Source{URL: jstext.LocalPath(m.URL), Text: text, MapURL: m.MapURL, LineOffset: m.LineOffset, ColumnOffset: m.ColumnOffset})
	for i, at := range locate(text, m.Offsets) {
		if at.line == 1 {
			at.column += m.ColumnOffset
		}
		name := cmp.Or(m.Names[i], profile.NameAnonymous)
		r.tree.AddFunction(calltree.Function{Name: name, Source: source, Line: at.line + m.LineOffset, Column: at.column, Kind: profile.KindJS})
	}
	r.functions += uint32(len(m.Names))
	return nil
}

type position struct{ line, column int32 }

// locate finds offsets in one pass over a text, counting as JavaScript does.
func locate(text string, offsets []int) []position {
	order := make([]int, len(offsets))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(offsets[a], offsets[b]) })

	positions := make([]position, len(offsets))
	line, lineStart, offset := int32(1), 0, 0
	for _, i := range order {
		for offset < offsets[i] && text != "" {
			plain := 0
			for most := min(offsets[i]-offset, len(text)); plain < most && text[plain] > '\r' && text[plain] < utf8.RuneSelf; {
				plain++
			}
			if plain > 0 {
				text, offset = text[plain:], offset+plain
				continue
			}
			char, size := utf8.DecodeRuneInString(text)
			text = text[size:]
			offset += utf16.RuneLen(char)
			if char == '\n' || char == '\u2028' || char == '\u2029' || char == '\r' && !strings.HasPrefix(text, "\n") {
				line, lineStart = line+1, offset
			}
		}
		positions[i] = position{line, int32(offset - lineStart + 1)}
	}
	return positions
}
