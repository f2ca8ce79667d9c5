package web

import (
	"errors"
	"math"
	"net/url"
	"slices"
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
	// Name is for the page to show, and Path for the commands that it suggests.
	Name, Path string
	Profile    *profile.Profile
	// Filter is what Profile has been through.
	Filter analysis.Filter
	// Before, if set, is compared with Profile.
	Before     *profile.Profile
	BeforeName string
}

// Reading is one way to read the input: which frames count, and by which value. An empty value is the input's own.
type Reading struct {
	Frames analysis.Frames
	Value  string
}

// Choices are the readings that a page can switch between.
type Choices struct {
	Frames []analysis.Frames `json:"frames"`
	Values []string          `json:"values"`
}

// Viewer answers the page's questions. It is safe for concurrent use.
type Viewer struct {
	documents map[Reading]func() (*document, error)
	start     Reading
	choices   Choices
}

// NewViewer returns a viewer that loads each reading of its input when first asked for it. It loads the one that it starts with at once.
func NewViewer(load func(Reading) (Input, error), start Reading, choices Choices) (*Viewer, error) {
	lazily := func(reading Reading) func() (*document, error) {
		return sync.OnceValues(func() (*document, error) {
			input, err := load(reading)
			if err != nil {
				return nil, err
			}
			d, err := newDocument(input)
			if err != nil {
				return nil, err
			}
			d.reading, d.choices = reading, choices
			return d, nil
		})
	}
	v := &Viewer{documents: map[Reading]func() (*document, error){}, start: start, choices: choices}
	for _, frames := range choices.Frames {
		for _, value := range append([]string{start.Value}, choices.Values...) {
			reading := Reading{Frames: frames, Value: value}
			v.documents[reading] = lazily(reading)
		}
	}
	d, err := v.documents[start]()
	if err != nil {
		return nil, err
	}
	// The first view is worked out while the browser starts.
	go d.answer("overview", query{})
	go d.timeline()
	return v, nil
}

func (v *Viewer) document(values url.Values) (*document, error) {
	reading := v.start
	if frames := analysis.Frames(values.Get("frames")); slices.Contains(v.choices.Frames, frames) {
		reading.Frames = frames
	}
	if value := values.Get("value"); slices.Contains(v.choices.Values, value) {
		reading.Value = value
	}
	return v.documents[reading]()
}

// ErrNoAnswer is the error for a question about nothing that the profile has.
var ErrNoAnswer = errors.New("the profile has no such thing")

// Answer returns the JSON for a path such as "function/12".
func (v *Viewer) Answer(path string, values url.Values) ([]byte, error) {
	d, err := v.document(values)
	if err != nil {
		return nil, err
	}
	answer := d.answer(path, d.parseQuery(values))
	if answer == nil {
		return nil, ErrNoAnswer
	}
	return marshal(answer)
}

func marshal(answer any) ([]byte, error) {
	return json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
}

// Page returns the page that asks a profile's questions.
func (v *Viewer) Page() (*Page, error) { return BuildPage() }

// query is the part of the page's state that answers depend on.
type query struct {
	choice
	window analysis.Window
	// rows is how many rows of a graph the page can show; 0 for all.
	rows int32
	// fold asks for a graph with its chains folded, and all for lists at their full length.
	fold, all bool
	// sought, if set, asks where these functions are in a graph, and not for the graph.
	sought analysis.FunctionSet
}

// choice is a selection of samples; the zero value is all of them.
type choice struct {
	tracks, route string
	span          analysis.Span
}

// screenColumns is the detail of a graph that is laid out again at each zoom.
const screenColumns = 1600

// parseQuery takes what it cannot read as not given, since people edit URLs.
func (d *document) parseQuery(values url.Values) query {
	number := func(key string, most float64) float64 {
		n, err := strconv.ParseFloat(values.Get(key), 64)
		if err != nil || math.IsNaN(n) {
			return 0
		}
		return min(max(n, 0), most)
	}
	q := query{
		choice: choice{tracks: values.Get("threads"), route: values.Get("route")}, window: analysis.Window{Right: 1, Columns: screenColumns},
		rows: int32(number("rows", math.MaxInt32)), fold: values.Has("fold"), all: values.Has("all"),
	}
	if values.Has("sought") {
		q.sought = parseSet(values.Get("sought"), len(d.named().Functions))
	}
	if from, to := time.Duration(number("from", 1<<62)), time.Duration(number("to", 1<<62)); from < to {
		q.span = analysis.Span{From: from, To: to}
	}
	if left, right := number("left", 1), number("right", 1); left < right {
		q.window.Left, q.window.Right = left, right
	}
	return q
}

// parseSet reads hexadecimal digits, each of which stands for four functions, from its lowest bit.
func parseSet(digits string, functions int) analysis.FunctionSet {
	set := make(analysis.FunctionSet, functions)
	for i := 1; i < min(functions, 4*len(digits)); i++ {
		set[i] = max(0, strings.IndexByte("0123456789abcdef", digits[i/4]))>>(i%4)&1 != 0
	}
	return set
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
	case "modules":
		return d.selected(q.choice).modules()
	case "events":
		return d.selected(q.choice).events()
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
		return d.timeOrder(id, q)
	case kind == "function" && id < len(d.Functions):
		return d.selected(q.choice).details(profile.FunctionID(id), q.all)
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
