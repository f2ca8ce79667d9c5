package chrometrace

import (
	"encoding/base64"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

// readSourceMaps reads the maps that DevTools saves with a trace, and keeps each as an inline one.
func (t *trace) readSourceMaps() {
	s := t.s
	for range s.Elements() {
		var url string
		var text []byte
		for key := range s.Members() {
			switch {
			case string(key) == "url":
				url = s.Text()
			case string(key) == "sourceMap" && s.Peek() == '{':
				text = s.Raw()
			}
		}
		if url != "" && text != nil {
			t.maps[jstext.LocalPath(url)] = text
		}
	}
}

func (t *trace) attachSourceMaps() {
	for i := range t.b.Sources {
		if source := &t.b.Sources[i]; t.maps[source.URL] != nil {
			source.MapURL = "data:application/json;base64," + base64.StdEncoding.EncodeToString(t.maps[source.URL])
		}
	}
}
