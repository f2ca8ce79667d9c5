package sourcemap

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/jsprof/jsprof/profile"
)

// maxHeld is how much memory the maps of a recording may take before the least recently used are let go.
const maxHeld = 256 << 20

// Live maps a profile while it is being recorded. It rewrites frames in place, so a
// [profile.Builder] goes on finding them by their generated positions.
// The zero value is ready for use.
type Live struct {
	rewriter *rewriter
	packages packages
	// frames is how many of the profile's frames are done.
	frames  int
	added   []added
	sources map[profile.SourceID]*tracked

	// scripts outlive a profile, so that a new segment of a file needs no map that has since been deleted.
	scripts map[scriptKey]*loaded
	seed    maphash.Seed
	passes  int
}

type added struct {
	id    profile.SourceID
	files Files
}

type scriptKey struct {
	url          string
	mapURL, text uint64
}

type loaded struct {
	mapped
	lastPass int
}

type tracked struct {
	*generated
	loaded *loaded
}

// Add announces a new source of the profile, whose map and package are in files.
func (l *Live) Add(id profile.SourceID, files Files) { l.added = append(l.added, added{id, files}) }

// Update completes the sources and rewrites the frames that p has gained since the
// last call. Given another profile than before, it starts afresh.
func (l *Live) Update(p *profile.Profile) {
	if l.scripts == nil {
		l.packages, l.scripts, l.seed = packages{}, map[scriptKey]*loaded{}, maphash.MakeSeed()
	}
	if l.rewriter == nil || l.rewriter.Profile != p {
		l.rewriter, l.frames, l.sources = newRewriter(p, l.packages), 0, map[profile.SourceID]*tracked{}
	}
	l.passes++
	for _, a := range l.added {
		l.complete(a)
	}
	l.added = nil
	if len(l.sources) > 0 {
		for i := l.frames; i < len(p.Frames); i++ {
			if t := l.sources[p.Functions[p.Frames[i].Function].Source]; t != nil {
				t.loaded.lastPass = l.passes
				l.rewriter.rewrite(&p.Frames[i], t.generated)
			}
		}
	}
	l.frames = len(p.Frames)
	l.trim()
}

func (l *Live) complete(a added) {
	row := &l.rewriter.Sources[a.id]
	reader := loader{files: a.files}
	reader.findFile(row)
	if row.Package == "" && !isInstalled(row.URL) {
		row.Package = l.packages.of(row.URL, a.files)
	}
	source := *row
	if reader.locate(&source); source.MapURL == "" && !reader.mayDiffer(&source, l.rewriter.Meta.Start) {
		return
	}
	key := scriptKey{source.URL, maphash.String(l.seed, source.MapURL), maphash.String(l.seed, source.Text)}
	s := l.scripts[key]
	if s == nil || source.Text == "" && !isInline(source.MapURL) {
		s = &loaded{mapped: mapped{&script{url: source.URL, unindexed: source.Text, wrapper: -source.ColumnOffset}, reader}}
		if !l.findMap(s, &source, row) {
			return
		}
		s.size += len(source.Text)
		l.scripts[key] = s
	}
	if s.isMisnamed() {
		markGenerated(row)
	}
	// The process that first ran the script may be gone, and its view of the files with it.
	s.files, s.lastPass, row.MapURL = a.files, l.passes, ""
	l.sources[a.id] = &tracked{newGenerated(&s.mapped), s}
}

// findMap reports whether it could load or make a map for s. If not, the profile says why.
func (l *Live) findMap(s *loaded, source, row *profile.Source) bool {
	if source.MapURL == "" {
		return s.alignWithFile(s.script, row)
	}
	failed := s.attach(s.script, mapLocation(source.URL, source.MapURL), nil)
	// A built script whose map is unusable is still the file that it names.
	if failed == nil || source.Text != "" && (showsLoader(source) || isInline(source.MapURL) && s.mayDiffer(source, l.rewriter.Meta.Start)) && s.alignWithFile(s.script, row) {
		return true
	}
	row.MapURL = source.MapURL
	l.rewriter.explain(source, failed)
	return false
}

// trim bounds the memory of a program that keeps making scripts with maps.
func (l *Live) trim() {
	held := 0
	for _, s := range l.scripts {
		held += s.size
	}
	if held <= maxHeld {
		return
	}
	byAge := func(a, b scriptKey) int { return cmp.Compare(l.scripts[a].lastPass, l.scripts[b].lastPass) }
	for _, key := range slices.SortedFunc(maps.Keys(l.scripts), byAge) {
		if s := l.scripts[key]; held > maxHeld/2 && s.lastPass < l.passes {
			held -= s.size
			// Functions that were seen keep their names. New frames in them have no line, and new functions stay as generated.
			*s.script = script{url: s.url}
			delete(l.scripts, key)
		}
	}
	for _, t := range l.sources {
		if t.Map == nil {
			clear(t.originals)
		}
	}
}
