package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

type profileAnswer struct {
	Name      string          `json:"name"`
	Before    string          `json:"before"`
	Program   string          `json:"program"`
	Sampler   string          `json:"sampler"`
	Start     string          `json:"start"`
	Duration  int64           `json:"duration"`
	Period    int64           `json:"period"`
	Measure   string          `json:"measure"`
	Unit      string          `json:"unit"`
	Timed     bool            `json:"timed"`
	Traced    bool            `json:"traced"`
	Loads     bool            `json:"loads"`
	Tiered    bool            `json:"tiered"`
	Shown     analysis.Frames `json:"frames"`
	Value     string          `json:"value"`
	Choices   Choices         `json:"choices"`
	Routes    []string        `json:"routes"`
	Filters   []string        `json:"filters"`
	Warnings  []string        `json:"warnings"`
	Notes     []string        `json:"notes"`
	Functions struct {
		Name   []string `json:"name"`
		File   []int    `json:"file"`
		Line   []int32  `json:"line"`
		Column []int32  `json:"column"`
		Kind   []string `json:"kind"`
		Own    int      `json:"own"`
	} `json:"functions"`
	Files      []fileAnswer    `json:"files"`
	Packages   []packageAnswer `json:"packages"`
	Categories []string        `json:"categories"`
	Tiers      []string        `json:"tiers"`
	Tracks     []trackAnswer   `json:"tracks"`
}

// fileAnswer is a script, under its source's id, or else a binary or a kind of code that has no file.
type fileAnswer struct {
	Path    string `json:"path"`
	Package int    `json:"package"`
	Script  bool   `json:"script"`
}

type packageAnswer struct {
	Name string `json:"name"`
	Hue  int    `json:"hue"`
}

type trackAnswer struct {
	Name    string `json:"name"`
	Process string `json:"process"`
	PID     int    `json:"pid"`
	TID     int    `json:"tid"`
	Weight  int64  `json:"weight"`
}

func (d *document) describe() *profileAnswer {
	meta := &d.Meta
	a := &profileAnswer{
		Name: d.input.Name, Before: d.input.BeforeName, Program: meta.Program, Sampler: meta.Sampler,
		Duration: int64(meta.Duration), Period: int64(meta.Period), Measure: meta.ValueTypes[0].Name, Unit: meta.ValueTypes[0].Unit,
		Timed: d.timed(), Loads: analysis.SeesLoading(d.Profile),
		Traced: slices.Contains(meta.ValueTypes, profile.Calls),
		Tiered: slices.ContainsFunc(d.Frames, func(f profile.Frame) bool { return f.Tier != profile.TierNone }),
		Shown:  d.reading.Frames, Value: d.reading.Value, Choices: d.choices, Routes: d.routes(), Warnings: d.warnings(), Categories: categoryNames(), Tiers: d.tierNames(),
		Packages: d.packages().list,
	}
	if !meta.Start.IsZero() {
		a.Start = meta.Start.Format(time.RFC3339)
	}
	for _, note := range d.Notes {
		if analysis.IsFilterNote(note) {
			a.Filters = append(a.Filters, note)
		} else {
			a.Notes = append(a.Notes, note)
		}
	}
	d.listFunctions(a)
	for _, track := range d.tracks {
		t := track.Thread
		a.Tracks = append(a.Tracks, trackAnswer{analysis.ThreadName(t), t.Process, t.PID, t.TID, track.Weight})
	}
	return a
}

// warnings tell of a crash or of lost samples, in either run.
func (d *document) warnings() []string {
	if d.overlay != nil {
		return d.overlay.Warnings
	}
	return d.whole().Warnings(&d.Meta)
}

func (d *document) routes() []string {
	var routes []string
	for _, set := range d.AttrSets {
		for _, attr := range set {
			if attr.Key == profile.AttrRoute {
				routes = append(routes, attr.Value)
			}
		}
	}
	slices.Sort(routes)
	return slices.Compact(routes)
}

func (d *document) timed() bool { return !d.Meta.Untimed && d.Meta.Duration > 0 }

// named returns the profile that holds every function that an answer can name.
func (d *document) named() *profile.Profile {
	if d.overlay != nil {
		return d.overlay.Profile
	}
	return d.Profile
}

func (d *document) listFunctions(a *profileAnswer) {
	p, packageOf := d.named(), d.packages().ofFunction
	a.Files = make([]fileAnswer, len(p.Sources))
	others, functions := map[fileAnswer]int{}, &a.Functions
	for i := range p.Functions {
		f := &p.Functions[i]
		file, index := fileAnswer{p.File(f), packageOf[i], f.Source != 0 && int(f.Source) < len(d.Sources)}, int(f.Source)
		if f.Source != 0 {
			a.Files[index] = file
		} else if index = others[file]; index == 0 {
			index, others[file], a.Files = len(a.Files), len(a.Files), append(a.Files, file)
		}
		functions.Name, functions.File = append(functions.Name, nameOf(f)), append(functions.File, index)
		functions.Line, functions.Column = append(functions.Line, f.Line), append(functions.Column, f.Column)
		functions.Kind = append(functions.Kind, f.Kind.String())
	}
	functions.Name[0], functions.Own = analysis.NameNoStack, len(d.Functions)

	// Scripts that share a URL are told apart by a number.
	count, seen := map[string]int{}, map[string]int{}
	for _, file := range a.Files[:len(d.Sources)] {
		count[file.Path]++
	}
	for i, file := range a.Files[:len(d.Sources)] {
		if seen[file.Path]++; file.Path != "" && count[file.Path] > 1 {
			a.Files[i].Path += " (" + strconv.Itoa(seen[file.Path]) + ")"
		}
	}
}

func categoryNames() []string {
	var names []string
	for c := range profile.CategoryKernel + 1 {
		names = append(names, c.String())
	}
	return names
}

// tierNames are the engine's own, if there is one engine.
func (d *document) tierNames() []string {
	var engines []profile.Engine
	for _, t := range d.Threads {
		if t.Engine != "" && !slices.Contains(engines, t.Engine) {
			engines = append(engines, t.Engine)
		}
	}
	if len(engines) != 1 {
		engines = []profile.Engine{""}
	}
	names := []string{"No tier"}
	for tier := profile.TierInterpreter; tier <= profile.TierOptimized; tier++ {
		names = append(names, engines[0].TierName(tier, profile.KindJS))
	}
	return names
}

// packages numbers a profile's packages from the heaviest.
type packages struct {
	list       []packageAnswer
	index      map[string]int
	ofFunction []int
}

const noHue = -1

func (d *document) rankPackages() *packages {
	// The heaviest packages get the hues that are easiest to tell apart.
	hues := []int{150, 300, 350, 120, 275, 15, 170, 325, 60, 220}
	fixed := map[string]int{analysis.NameApp: 88, analysis.NameNoFile: 88, "node:": 245, analysis.NameBuiltin: 195, profile.NameGC: 40, profile.NameWasm: 275, "(regexp)": 135, profile.NameHost: 220}
	ps := &packages{index: map[string]int{}}
	// Binaries stay grey in a profile of JavaScript, which leaves the hues to its own packages.
	p, binaries, used := d.named(), map[string]bool{}, 0
	names := analysis.Packages(p)
	for i, name := range names {
		binaries[name] = p.Functions[i].Mapping != 0 && len(p.Sources) > 1
	}
	add := func(name string) int {
		if _, known := ps.index[name]; !known {
			hue := cmp.Or(fixed[name], noHue)
			if hue == noHue && !strings.HasPrefix(name, "(") && !binaries[name] {
				hue = hues[used%len(hues)]
				used++
			}
			ps.index[name], ps.list = len(ps.list), append(ps.list, packageAnswer{name, hue})
		}
		return ps.index[name]
	}
	for _, row := range d.whole().packages() {
		add(row.Name)
	}
	for _, name := range names {
		ps.ofFunction = append(ps.ofFunction, add(name))
	}
	ps.ofFunction[0] = add(analysis.NameNoStack)
	return ps
}
