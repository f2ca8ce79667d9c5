package sourcemap

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// The notes also show that a profile has been through Reconcile, and was then saved.
const (
	noteCompiled = "Some scripts were compiled as they were loaded, and the profile has neither their text nor their source maps. " +
		"Their functions were found in your files by name and have no running lines, or are marked" + profile.GeneratedMark + ". 'jsprof record -- COMMAND' sees the lines."
	noteCached = "Some scripts were compiled as they were loaded. Their positions were mapped through the compiler's cache on this machine."
)

// Reconcile checks the positions of a profile that a runtime wrote against the files that they name, for the
// scripts that [Apply] has no map for. It corrects those of generated code where that is certain, and marks the rest.
// A plain script that was changed after the profile was written is left as it is.
func Reconcile(p *profile.Profile, folders *Folders, written time.Time) {
	r := &reconciler{rewriter: newRewriter(p, packages{}), loader: loader{files: LocalFiles, imported: true}, written: written, maker: makerOf(p)}
	if !r.wroteItself || slices.Contains(p.Notes, noteCompiled) || slices.Contains(p.Notes, noteCached) {
		return
	}
	frames := make([][]profile.FrameID, len(p.Sources))
	for id := range p.Frames {
		if f := &p.Functions[p.Frames[id].Function]; f.Kind == profile.KindJS && f.Source != 0 {
			frames[f.Source] = append(frames[f.Source], profile.FrameID(id))
		}
	}
	var checks []*starts
	for id, own := range frames {
		if own != nil {
			checks = append(checks, r.examine(profile.SourceID(id), own, folders))
		}
	}
	checks = slices.DeleteFunc(checks, func(c *starts) bool { return c == nil })
	// Deno's profiles may show nothing else of Deno, where those of Node.js always show Node.js.
	r.denoMapped = !r.isBun && (r.isDeno || !r.compilesTypes) && slices.ContainsFunc(checks, func(c *starts) bool { return c.onNames > 0 && !c.headless.above(0) })
	for _, c := range checks {
		r.correct(c)
		r.joinEqualFunctions(c.frames)
	}
}

// joinEqualFunctions is for the parts of one function, which an engine may have started in several places.
func (r *reconciler) joinEqualFunctions(frames []profile.FrameID) {
	first := map[profile.Function]profile.FunctionID{}
	for _, id := range frames {
		frame := &r.Frames[id]
		f := r.Functions[frame.Function]
		first[f] = cmp.Or(first[f], frame.Function)
		frame.Function = first[f]
	}
}

// maker is what a profile shows of the program that it is of.
type maker struct {
	// wroteItself is set for the formats of runtimes. jsprof's own exports in them have another sampler.
	wroteItself           bool
	isNode, isDeno, isBun bool
	// Bun maps the positions of its own profiles, but not those that it gives its inspector.
	isMapped bool
	// compilesTypes is set if a loader was at work, and compilesAll if it is one that prints plain JavaScript anew.
	compilesTypes, compilesAll bool
	usesJest, usesTSX          bool
}

func makerOf(p *profile.Profile) (m maker) {
	for _, source := range p.Sources {
		m.isNode = m.isNode || strings.HasPrefix(source.URL, "node:")
		m.isDeno = m.isDeno || strings.HasPrefix(source.URL, "ext:")
		if url := strings.ReplaceAll(source.URL, `\`, "/"); isInstalled(url) {
			in := func(name string) bool { return strings.Contains(url, "/node_modules/"+name+"/") }
			m.usesJest, m.usesTSX = m.usesJest || in("jest-runtime"), m.usesTSX || in("tsx")
			m.compilesAll = m.compilesAll || m.usesJest || slices.ContainsFunc([]string{"@babel/register", "jiti", "nyc"}, in)
			m.compilesTypes = m.compilesTypes || m.compilesAll ||
				slices.ContainsFunc([]string{"ts-node", "tsx", "vite", "vite-node", "vitest", "@swc-node", "@swc/register", "esbuild-register", "sucrase", "pirates"}, in)
		}
	}
	isInspector := slices.ContainsFunc(p.Threads, func(t profile.Thread) bool { return t.Engine == profile.JavaScriptCore }) && p.Meta.Sampler == ""
	m.isBun = isInspector || slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return f.Name == profile.NameModule })
	m.isMapped = m.isBun && !isInspector
	switch p.Meta.Sampler {
	case "cpuprofile", "v8-log":
		m.wroteItself = true
	case "chrome-trace", "perf-script":
		m.wroteItself = m.isNode || m.isDeno
	default:
		m.wroteItself = isInspector
	}
	return m
}

type reconciler struct {
	*rewriter
	loader
	maker
	caches
	written time.Time
	// denoMapped is set if Deno has mapped the starts of functions, which it puts at their names.
	denoMapped bool
}

func (r *reconciler) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *reconciler) rewriteAll(id profile.SourceID, s *script, frames []profile.FrameID) {
	markGenerated(&r.Sources[id])
	g := newGenerated(&mapped{script: s, loader: r.loader})
	for _, frame := range frames {
		r.rewrite(&r.Frames[frame], g)
	}
}

// isCompiled reports whether the profile shows that a script's positions are those of compiled code.
func (m maker) isCompiled(url string) bool {
	return m.compilesAll || m.isBun && !m.isMapped || needsCompiler(url) && (m.compilesTypes || m.isDeno)
}

// examine returns how the functions of a script compare with its file, if that is all there is to go by.
func (r *reconciler) examine(id profile.SourceID, frames []profile.FrameID, folders *Folders) *starts {
	row := &r.Sources[id]
	if isInstalled(row.URL) && !showsLoader(row) || strings.HasSuffix(row.URL, profile.GeneratedMark) {
		return nil
	}
	if r.findFile(row); row.Text != "" {
		row.MapURL = cmp.Or(row.MapURL, directive(row.Text, mapDirective))
	} else if other := otherPath(row.URL); other != "" && r.files.stat(row.URL) == nil {
		written, err := r.files.read(other, maxOriginal)
		if err == nil && filepath.IsAbs(row.URL) {
			row.URL = other
		} else if err == nil && (r.isMapped || directive(written, mapDirective) != "") {
			if c := r.check(id, frames, jstext.NewText(written)); c.headless.all > 0 && c.hasHeads() {
				row.URL = other
			}
		}
	}
	source := *row
	r.locate(&source)
	switch hasMap := source.MapURL != "" || folders.candidates(&source) != nil; {
	case hasMap && r.isBun && !r.isMapped:
		markGenerated(row) // the map is of the file, which Bun compiled again
		return nil
	case hasMap:
		return nil
	case row.Text != "":
		if s := (&script{url: row.URL, unindexed: row.Text}); r.mayDiffer(row, r.written) && r.alignWithFile(s, row) {
			r.rewriteAll(id, s, frames)
		}
		return nil
	}
	f, err := r.files.open(withoutParameters(source.URL), maxOriginal)
	if err != nil {
		if r.isCompiled(source.URL) && (errors.Is(err, fs.ErrNotExist) || needsCompiler(source.URL)) && !r.fromDeno(id, frames) {
			markGenerated(&r.Sources[id])
		}
		return nil
	}
	defer f.close()
	c := r.check(id, frames, jstext.NewText(f.text()))
	c.modified = f.info.ModTime()
	return c
}

func (r *reconciler) correct(c *starts) {
	url := r.Sources[c.source].URL
	isCompiled := r.isCompiled(url)
	mayBeDeno := needsCompiler(url) && !r.isBun && (r.isDeno || r.denoMapped || !r.isNode)
	// Deno maps the starts in a bundle too, and then gives them the bundle's lines.
	isOther := !r.isNode && !r.isBun
	mayBeBundled := c.hasHeads() && (r.denoMapped && (c.inexact > 0 || !c.fits()) || (r.denoMapped || isOther) && r.straysFromFunctions(c))
	wasEdited := !r.written.IsZero() && c.modified.After(r.written)
	switch {
	case r.isMapped && !isCompiled && c.hasHeads():
		r.rename(c)
	case mayBeDeno && r.fromDeno(c.source, c.frames):
	case (isCompiled || !c.fits()) && r.fromCache(c):
	case mayBeBundled:
		r.rename(c)
		r.dropLines(c, func(profile.FunctionID) bool { return true })
	case isOther && c.hasHeads() && !needsCompiler(url):
		// Other engines start functions elsewhere in their heads.
	case c.fits() && c.inexact == 0 && !isCompiled && !mayBeDeno:
		r.place(c, true)
	case wasEdited && !isCompiled && !mayBeDeno && !r.compilesTypes:
	default:
		r.place(c, false)
	}
}

// straysFromFunctions reports whether any line that ran is before the start of its function.
func (r *reconciler) straysFromFunctions(c *starts) bool {
	return slices.ContainsFunc(c.frames, func(id profile.FrameID) bool {
		frame := &r.Frames[id]
		return frame.Line > 0 && frame.Line < r.Functions[frame.Function].Line
	})
}

// fromCache maps a script by the output of a loader that was made from this very file, and that the profile fits.
func (r *reconciler) fromCache(c *starts) bool {
	url := r.Sources[c.source].URL
	for out := range r.outputsOf(url) {
		s := &script{url: url, unindexed: out.text}
		if c.text == nil || !isInline(out.mapURL) || r.attach(s, out.mapURL, nil) != nil || s.self == nil {
			continue
		}
		if (s.self.Content() == c.text.String() || c.modified.Before(out.made)) && r.mapIfFitting(c.source, s, c.frames) {
			return true
		}
	}
	return false
}

func (r *reconciler) mapIfFitting(id profile.SourceID, s *script, frames []profile.FrameID) bool {
	if check := r.check(id, frames, s.text); !check.fits() || check.inexact > 0 {
		return false
	}
	r.rewriteAll(id, s, frames)
	r.note(noteCached)
	return true
}

// fromDeno maps a script through Deno's cache, if the profile fits it.
func (r *reconciler) fromDeno(id profile.SourceID, frames []profile.FrameID) bool {
	s := &script{url: r.Sources[id].URL}
	var mapURL string
	s.unindexed, mapURL = r.denoOutput(s.url)
	if !isInline(mapURL) || r.attach(s, mapURL, nil) != nil || s.self == nil {
		return false
	}
	if r.mapIfFitting(id, s, frames) {
		return true
	}
	// --cpu-prof maps the starts of functions, and not their lines.
	original := r.original(s, Mapping{File: s.self}, 0)
	check := r.check(id, frames, original.text)
	if !check.fits() || original.private {
		return false
	}
	r.rename(check)
	for _, id := range frames {
		frame := &r.Frames[id]
		m, ok := s.find(Position{Line: frame.Line - 1, Column: noColumn})
		// The cache may be from another run, and the lines those of a bundle.
		if frame.Line, frame.Column = 0, 0; ok && check.holds(&r.Functions[frame.Function], m.Original.Line) {
			frame.Line = m.Original.Line + 1
		}
	}
	r.Sources[id].Text = original.text.String()
	r.note(noteCached)
	return true
}

// rename gives functions whose starts the runtime has mapped the names that they have there.
func (r *reconciler) rename(check *starts) {
	for _, s := range check.all {
		if f := &r.Functions[s.id]; s.declared {
			f.Line, f.Column = s.head.Start.Line+1, s.head.Start.Column+1
			if !s.isNamedSo {
				f.Name = strings.Clone(s.head.FullName())
			}
		}
	}
}

// place moves each function that can be found to its place in the file, and the others to a marked script.
func (r *reconciler) place(c *starts, keepLines bool) {
	var marked profile.SourceID
	moved := map[profile.FunctionID]bool{}
	for _, s := range c.all {
		f := &r.Functions[s.id]
		// Where other functions have moved, a nameless one may be in another's place.
		stays := s.isUnproven && keepLines || s.fits && (c.fits() || s.head.Name != "" && f.Name != profile.NameAnonymous)
		if stays {
			if s.declared {
				f.Line, f.Column = s.head.Start.Line+1, s.head.Start.Column+1
			}
			continue
		}
		r.note(noteCompiled)
		if at, found := c.byName(f.Name); found && (!s.isUnproven || f.Column == 0) {
			f.Line, f.Column, moved[s.id] = at.Line+1, at.Column+1, true
			continue
		}
		if marked == 0 {
			marked, r.Sources = profile.SourceID(len(r.Sources)), append(r.Sources, r.Sources[c.source])
			markGenerated(&r.Sources[marked])
		}
		f.Source = marked
	}
	for _, id := range c.topLevels {
		if f := &r.Functions[id]; f.Name == profile.NameAnonymous {
			f.Name, f.Line, f.Column = profile.NameProgram, 1, 1
		}
	}
	r.dropLines(c, func(f profile.FunctionID) bool { return r.Functions[f].Source != marked && (!keepLines || moved[f]) })
}

func (r *reconciler) dropLines(c *starts, of func(profile.FunctionID) bool) {
	for _, id := range c.frames {
		if frame := &r.Frames[id]; frame.Line != 0 && of(frame.Function) {
			frame.Line, frame.Column = 0, 0
			r.note(noteCompiled)
		}
	}
}
