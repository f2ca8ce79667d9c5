package web

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/profile"
)

// document is a profile with what the viewer has worked out about it.
type document struct {
	*profile.Profile
	input   Input
	reading Reading
	choices Choices

	tracks   []analysis.Track
	trackOf  []int // by thread; -1 if it has none
	whole    func() *selection
	packages func() *packages
	loading  func() *profile.Profile // with the loads of modules named
	overlay  *analysis.Overlay       // nil unless two profiles are compared
	timeline func() *timelineAnswer
	listings []func() *listing // by source

	mu   sync.Mutex
	last choice
	// ofLast is kept because a page asks several questions about each selection.
	ofLast func() *selection
}

func newDocument(input Input) (*document, error) {
	d := &document{input: input}
	if input.Before == nil {
		d.Profile = splitRealms(input.Profile)
	} else {
		var err error
		if d.overlay, err = analysis.NewOverlay(input.Before, input.Profile); err != nil {
			return nil, err
		}
		d.Profile = d.overlay.Later
	}
	d.tracks, d.trackOf = analysis.Tracks(d.Profile), slices.Repeat([]int{-1}, len(d.Threads))
	for i := range d.tracks {
		for _, row := range d.tracks[i].Rows {
			d.trackOf[row] = i
		}
	}
	d.whole = sync.OnceValue(func() *selection { return d.newSelection(choice{}) })
	d.loading = sync.OnceValue(func() *profile.Profile { return analysis.NameLoading(d.Profile, input.Filter.Files) })
	d.packages, d.timeline = sync.OnceValue(d.rankPackages), sync.OnceValue(d.drawTimeline)
	d.listings = listingsOf(d.Sources)
	return d, nil
}

// splitRealms gives a function that ran in several realms a row for each, so that one number names it in every view.
func splitRealms(p *profile.Profile) *profile.Profile {
	if !slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return f.Realm != 0 }) {
		return p
	}
	out := *p
	out.Functions, out.Frames = slices.Clip(p.Functions), slices.Clone(p.Frames)
	realmOf, shared := map[profile.FunctionID]uint32{}, make([]bool, len(p.Functions))
	for _, frame := range p.Frames {
		realm, seen := realmOf[frame.Function]
		realmOf[frame.Function], shared[frame.Function] = frame.Realm, shared[frame.Function] || seen && realm != frame.Realm
	}
	rows := map[[2]uint32]profile.FunctionID{}
	for i := range out.Frames {
		frame := &out.Frames[i]
		if frame.Realm == 0 || !shared[frame.Function] {
			continue
		}
		key := [2]uint32{uint32(frame.Function), frame.Realm}
		if rows[key] == 0 {
			function := p.Functions[frame.Function]
			function.Name = cmp.Or(function.Name, profile.NameAnonymous) + " [realm " + strconv.Itoa(int(frame.Realm)) + "]"
			rows[key], out.Functions = profile.FunctionID(len(out.Functions)), append(out.Functions, function)
		}
		frame.Function, frame.Realm = rows[key], 0
	}
	return &out
}

// selection is the weights of the samples that the page has selected.
type selection struct {
	*analysis.Weights
	doc       *document
	choice    choice
	span      analysis.Span
	loading   func() *analysis.Weights
	functions func() []analysis.Row
	lines     func() []analysis.Row
	packages  func() []analysis.Row
	deopts    func() []deoptAnswer
}

func (d *document) newSelection(c choice) *selection {
	s := &selection{Weights: analysis.Weigh(d.choose(d.Profile, c)), doc: d, choice: c, span: d.orWhole(c.span)}
	s.loading = sync.OnceValue(func() *analysis.Weights { return analysis.Weigh(d.choose(d.loading(), c)) })
	s.functions = sync.OnceValue(func() []analysis.Row { return s.Table(analysis.ByFunction).Rows })
	s.lines = sync.OnceValue(func() []analysis.Row { return s.Table(analysis.ByLine).Rows })
	s.packages = sync.OnceValue(func() []analysis.Row { return s.Table(analysis.ByPackage).Rows })
	s.deopts = sync.OnceValue(s.rankDeopts)
	return s
}

func (d *document) selected(c choice) *selection {
	if c == (choice{}) {
		return d.whole()
	}
	d.mu.Lock()
	if c != d.last {
		d.last, d.ofLast = c, sync.OnceValue(func() *selection { return d.newSelection(c) })
	}
	get := d.ofLast
	d.mu.Unlock()
	return get()
}

func (d *document) choose(p *profile.Profile, c choice) *profile.Profile {
	if c == (choice{}) {
		return p
	}
	var tracks []*analysis.Track
	for text := range strings.SplitSeq(c.tracks, ",") {
		if i, err := strconv.Atoi(text); err == nil && i >= 0 && i < len(d.tracks) {
			tracks = append(tracks, &d.tracks[i])
		}
	}
	var threads []bool
	if tracks != nil {
		threads = analysis.ThreadsOf(d.Profile, tracks...)
	}
	kept := analysis.Span{From: c.span.From, To: cmp.Or(c.span.To, math.MaxInt64)}
	return analysis.Select(ofRoute(p, c.route), threads, kept)
}

func (d *document) orWhole(span analysis.Span) analysis.Span {
	return cmp.Or(span, analysis.Span{To: d.Meta.Duration})
}

// ofRoute returns the samples that served a route, or all for none.
func ofRoute(p *profile.Profile, route string) *profile.Profile {
	if route == "" {
		return p
	}
	filter := analysis.Filter{Frames: analysis.AllFrames, Labels: analysis.Labels{{Key: profile.AttrRoute, Value: route}}}
	served, err := filter.Apply(p)
	if err != nil { // no sample has it
		return analysis.Select(p, make([]bool, len(p.Threads)), analysis.Span{})
	}
	return served
}

func nameOf(f *profile.Function) string { return cmp.Or(f.Name, profile.NameAnonymous) }
