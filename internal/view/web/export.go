package web

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// An exported page cannot ask, so it is given finer graphs, and answers about what is hottest.
const (
	exportColumns   = 50_000
	exportTracks    = 16
	exportFunctions = 300
	// exportEdges bounds the callers and callees that are listed for the other functions.
	exportEdges = 100_000
	// exportWork bounds the stacks and samples that are read, once for each function and file.
	exportWork = 40_000_000
	// exportVersions bounds the text of the further versions of reloaded scripts, of which the hottest are kept.
	exportVersions = 4 << 20
)

// Export writes the page with its answers about the whole profile inside it.
func Export(w io.Writer, p *profile.Profile) error {
	page, err := BuildPage()
	if err != nil {
		return err
	}
	d, err := newDocument(Input{Name: "Profile", Path: "FILE", Profile: p})
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	d.dropColdVersions()
	answers := d.exportedAnswers()
	if err := errors.Join(json.MarshalWrite(packer, answers, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)), packer.Close()); err != nil {
		return err
	}
	_, err = w.Write(page.HTML(packed.Bytes()))
	return err
}

func (d *document) dropColdVersions() {
	room := exportVersions
	for _, row := range d.whole().fileTable().Rows {
		switch source := &d.Sources[row.File]; {
		case source.Packed == nil:
		case room > 0:
			room -= len(source.Content())
		default:
			d.listings[row.File] = func() *listing { return newListing(&profile.Source{}) }
		}
	}
}

func (d *document) exportedAnswers() map[string]any {
	answers := map[string]any{}
	add := func(columns int, format string, args ...any) {
		path := fmt.Sprintf(format, args...)
		answers[path] = d.answer(path, query{window: analysis.Window{Right: 1, Columns: columns}})
	}
	addFolded := func(columns int, path string) {
		add(columns, "%s", path)
		if a := d.answer(path, query{window: analysis.Window{Right: 1, Columns: columns}, fold: true}).(*layoutAnswer); len(a.Chains) > 0 {
			answers[path+"/folded"] = a
		}
	}
	for _, path := range []string{"profile", "timeline", "overview", "functions", "events", "modules"} {
		add(0, "%s", path)
	}
	addFolded(exportColumns, "merged")
	add(exportColumns/10, "inverted")
	for track := range firstOf(d.tracks, exportTracks) {
		if d.timed() {
			addFolded(exportColumns/(1+track), "time/"+strconv.Itoa(track))
		}
	}
	for _, details := range d.briefDetails() {
		answers[fmt.Sprintf("function/%d", details.Function)] = details
	}
	affordable := max(20, exportWork/(len(d.Stacks)+d.Samples.Len()/10))
	for _, function := range d.hottest(min(exportFunctions, affordable/4+10)) {
		add(0, "function/%d", function)
		add(screenColumns/5, "callers/%d", function)
		add(screenColumns/5, "callees/%d", function)
	}
	files := d.whole().fileTable()
	files.Rows = firstOf(files.Rows, affordable)
	answers["files"] = files
	for _, row := range files.Rows {
		add(0, "heat/%d", row.File)
		for page := range d.listings[row.File]().pages() {
			add(0, "text/%d/%d", row.File, page)
		}
	}
	return answers
}

// briefDetails has the callers and callees of every function, so that no path through them ends early. If they are too many, the lightest go without.
func (d *document) briefDetails() (all []*detailsAnswer) {
	s := d.whole()
	rows := slices.Clone(s.functions())
	analysis.SortRows(rows, analysis.TotalOf)
	callers, callees := s.AllEdges()
	for i, room := 0, exportEdges; i < len(rows) && room > 0; i++ {
		function := rows[i].Function
		a := &detailsAnswer{
			rowAnswer: rowOf(function, &rows[i].Sums), Weight: s.Weight,
			Callers: s.neighbours(callers[function], detailRows), Callees: s.neighbours(callees[function], detailRows),
		}
		all, room = append(all, a), room-len(a.Callers.Rows)-len(a.Callees.Rows)
	}
	return all
}

// hottest returns the n functions with the most weight. Self weight counts for more, since that is where a reader starts.
func (d *document) hottest(n int) (functions []profile.FunctionID) {
	const selfFactor = 10
	rows := slices.Clone(d.whole().functions())
	analysis.SortRows(rows, func(row *analysis.Row) int64 { return max(row.Self, row.Total/selfFactor) })
	for _, row := range firstOf(rows, n) {
		functions = append(functions, row.Function)
	}
	return functions
}
