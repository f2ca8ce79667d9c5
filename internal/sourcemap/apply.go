package sourcemap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Apply maps a profile that was read from a file. It uses the maps in folders,
// which may be nil, and otherwise those that the scripts name on this machine.
//
// Anyone may have written the profile, so the only text that Apply adds to it is what source maps hold.
func Apply(p *profile.Profile, folders *Folders) {
	r := newRewriter(p, packages{})
	sources := make([]*generated, len(p.Sources))
	for id, starts := range functionStarts(p) {
		if starts != nil && p.Sources[id].URL == profile.URLBytecode {
			sources[id] = r.bytecodeMap(folders)
		} else if starts != nil && id != 0 {
			sources[id] = r.load(&p.Sources[id], starts, folders)
		}
	}
	for i := range p.Frames {
		if g := sources[p.Functions[p.Frames[i].Function].Source]; g != nil {
			r.rewrite(&p.Frames[i], g)
		}
	}
}

// functionStarts lists where each source's named functions are known to start. It has nil for a source with no JavaScript frame.
func functionStarts(p *profile.Profile) [][]Position {
	starts, seen := make([][]Position, len(p.Sources)), make([]bool, len(p.Functions))
	for _, frame := range p.Frames {
		f := &p.Functions[frame.Function]
		if seen[frame.Function] || f.Kind != profile.KindJS {
			continue
		}
		if seen[frame.Function] = true; starts[f.Source] == nil {
			starts[f.Source] = []Position{}
		}
		start := inText(&p.Sources[f.Source], f.Line, f.Column)
		if f.Line > 0 && f.Column > 0 && f.Name != "" && f.Name[0] != '(' && f.Name[0] != '<' {
			starts[f.Source] = append(starts[f.Source], start)
		}
	}
	return starts
}

func (r *rewriter) load(row *profile.Source, starts []Position, folders *Folders) *generated {
	if row.Packed != nil {
		// One of many versions, which was mapped when it was recorded if it could be. Only a supplied map is worth unpacking it for.
		if folders.candidates(row) == nil {
			return nil
		}
		row.Text = row.Content()
		defer func() { row.Text = "" }()
	}
	source := *row
	if name, isMarked := strings.CutSuffix(source.URL, profile.GeneratedMark); isMarked {
		if source.MapURL == "" {
			return nil // a map of the file is not one of what ran
		}
		source.URL = name
	}
	m := &mapped{loader: loader{files: LocalFiles, imported: true}}
	if m.locate(&source) && row.Package == "" && !isInstalled(row.URL) {
		row.Package = r.packages.of(row.URL, LocalFiles)
	}
	supplied := folders.candidates(&source)
	if source.MapURL == "" && supplied == nil {
		return nil
	}
	// The script on disk may have been built again since it ran, and then says nothing about a map that was kept.
	ran, onDisk := row.Text, source.Text
	named := mapLocation(source.URL, cmp.Or(source.MapURL, mapName(source.URL)))
	var failed *failure
	attach := func(text, location, base string) bool {
		m.script = &script{url: source.URL, unindexed: text, mapURL: base, wrapper: -source.ColumnOffset}
		f := m.attach(m.script, location, starts)
		failed = cmp.Or(failed, f)
		return f == nil
	}
	base := named
	if isInline(base) {
		base = source.URL
	}
	if slices.ContainsFunc(supplied, func(path string) bool { return attach(ran, path, base) }) ||
		source.MapURL != "" && attach(onDisk, named, base) {
		if row.MapURL = ""; m.isMisnamed() {
			markGenerated(row)
		}
		r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, notePrefix(source.URL)) })
		return newGenerated(m)
	}
	if needsCompiler(source.URL) && isInline(source.MapURL) {
		markGenerated(row)
	}
	// A recording already says what was wrong when it was made.
	if supplied != nil || !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, notePrefix(source.URL)) || note == moreFailures }) {
		r.explain(&source, failed)
	}
	return nil
}
