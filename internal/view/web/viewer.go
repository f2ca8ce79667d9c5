package web

import (
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// Input is what a viewer shows.
type Input struct {
	Name    string
	Profile *profile.Profile
	// Before, if set, is compared with Profile.
	Before     *profile.Profile
	BeforeName string
}

// Viewer answers the page's questions. It is safe for concurrent use.
type Viewer struct {
	documents map[analysis.Frames]func() (*document, error)
	start     analysis.Frames
}

// NewViewer returns a viewer that loads its input with each of the choices of frames, when
// first asked for it. It loads the one that it starts with at once.
func NewViewer(load func(analysis.Frames) (Input, error), start analysis.Frames, choices []analysis.Frames) (*Viewer, error) {
	lazily := func(frames analysis.Frames) func() (*document, error) {
		return sync.OnceValues(func() (*document, error) {
			input, err := load(frames)
			if err != nil {
				return nil, err
			}
			d, err := newDocument(input)
			if err != nil {
				return nil, err
			}
			d.frames, d.frameChoices = frames, choices
			return d, nil
		})
	}
	v := &Viewer{documents: map[analysis.Frames]func() (*document, error){}, start: start}
	for _, frames := range choices {
		v.documents[frames] = lazily(frames)
	}
	d, err := v.document("")
	if err != nil {
		return nil, err
	}
	// The first view is worked out while the browser starts.
	go d.answer("overview", query{})
	go d.timeline()
	return v, nil
}

func (v *Viewer) document(frames string) (*document, error) {
	if load := v.documents[analysis.Frames(frames)]; load != nil {
		return load()
	}
	return v.documents[v.start]()
}

// ErrNoAnswer is the error for a question about nothing that the profile has.
var ErrNoAnswer = errors.New("the profile has no such thing")

// Answer returns the JSON for a path such as "function/12".
func (v *Viewer) Answer(path string, values url.Values) ([]byte, error) {
	d, err := v.document(values.Get("frames"))
	if err != nil {
		return nil, err
	}
	answer := d.answer(path, parseQuery(values))
	if answer == nil {
		return nil, ErrNoAnswer
	}
	return json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
}

// query is the part of the page's state that answers depend on.
type query struct {
	choice
	window analysis.Window
	// rows is how many rows of a graph the page can show; 0 for all.
	rows   int32
	search string
}

// choice is a selection of samples; the zero value is all of them.
type choice struct {
	tracks string
	span   analysis.Span
}

// screenColumns is the detail of a graph that is laid out again at each zoom.
const screenColumns = 1600

// parseQuery takes what it cannot read as not given, since people edit URLs.
func parseQuery(values url.Values) query {
	number := func(key string, most float64) float64 {
		n, err := strconv.ParseFloat(values.Get(key), 64)
		if err != nil || math.IsNaN(n) {
			return 0
		}
		return min(max(n, 0), most)
	}
	q := query{choice: choice{tracks: values.Get("threads")}, window: analysis.Window{Right: 1, Columns: screenColumns}, search: values.Get("search")}
	q.rows = int32(number("rows", math.MaxInt32))
	if from, to := time.Duration(number("from", 1<<62)), time.Duration(number("to", 1<<62)); from < to {
		q.span = analysis.Span{From: from, To: to}
	}
	if left, right := number("left", 1), number("right", 1); left < right {
		q.window.Left, q.window.Right = left, right
	}
	return q
}

func (d *document) answer(path string, q query) any {
	switch path {
	case "profile":
		return d.describe()
	case "timeline":
		return d.timeline()
	case "overview":
		return d.selected(q.choice).overview()
	case "functions":
		return d.selected(q.choice).functionTable()
	case "files":
		return d.selected(q.choice).fileTable()
	case "events":
		return d.selected(q.choice).events()
	case "matched":
		return d.selected(q.choice).WeightWith(d.search(q.search))
	case "merged", "inverted":
		return d.selected(q.choice).flame(path == "inverted", q)
	case "changes", "diff/before", "diff/after":
		return d.compared(path, q)
	}
	kind, rest, _ := strings.Cut(path, "/")
	first, second, _ := strings.Cut(rest, "/")
	id, err := strconv.Atoi(first)
	switch {
	case err != nil || id < 0:
	case kind == "time" && id < len(d.tracks):
		return d.timeOrder(&d.tracks[id], q)
	case kind == "function" && id < len(d.Functions):
		return d.selected(q.choice).details(profile.FunctionID(id))
	case (kind == "callers" || kind == "callees") && id < len(d.Functions):
		s := d.selected(q.choice)
		return q.layoutOf(s.FlameAround(profile.FunctionID(id), kind == "callers", q.window), s.Weight)
	case kind == "heat" && id < len(d.Sources):
		return d.selected(q.choice).heat(profile.SourceID(id))
	case kind == "text" && id < len(d.Sources):
		if page, err := strconv.Atoi(second); err == nil && page >= 0 && page < d.listings[id]().pages() {
			return d.listings[id]().page(page)
		}
	}
	return nil
}
