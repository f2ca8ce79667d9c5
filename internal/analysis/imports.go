package analysis

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jsimport"
	"github.com/jsprof/jsprof/profile"
)

// ModuleFiles reads the modules that a profile lacks, since it has only the scripts that were sampled.
type ModuleFiles interface {
	// Resolve returns the file that an import or a require names, or "". For a program's entry, importer is "".
	Resolve(importer, specifier string, required bool) string
	// Head returns the start of a file and the size of all of it; nothing if it cannot be read.
	Head(file string) (text string, size int64)
}

// moduleIndex finds modules by file, and adds those that have no samples to the profile.
type moduleIndex struct {
	*editor
	files    ModuleFiles
	sources  *Sources
	byURL    map[string]profile.SourceID
	topLevel map[profile.SourceID]profile.FunctionID
	sizes    map[profile.SourceID]int64
	// heads has the starts of the requiring modules whose text the profile lacks, each as the only source.
	heads    map[profile.SourceID]*Sources
	required map[site]profile.SourceID
	// imported holds what the loader of ES modules is known to have loaded, and importer who asked first.
	imported []profile.SourceID
	importer map[profile.SourceID]importSite
	isESM    map[profile.SourceID]bool
}

type importSite struct {
	module profile.SourceID
	line   int32
}

func newModuleIndex(e *editor, files ModuleFiles) *moduleIndex {
	x := &moduleIndex{
		editor: e, files: files, sources: NewSources(e.in), byURL: map[string]profile.SourceID{}, topLevel: map[profile.SourceID]profile.FunctionID{},
		sizes: map[profile.SourceID]int64{}, importer: map[profile.SourceID]importSite{}, isESM: map[profile.SourceID]bool{},
		heads: map[profile.SourceID]*Sources{}, required: map[site]profile.SourceID{},
	}
	for id := range e.in.Sources {
		x.byURL[e.in.Sources[id].URL] = profile.SourceID(id)
	}
	for id := range e.in.Functions {
		if f := &e.in.Functions[id]; isTopLevel(f) {
			x.topLevel[f.Source], x.byURL[e.in.Sources[f.Source].URL] = profile.FunctionID(id), f.Source
		}
	}
	return x
}

func (x *moduleIndex) module(url string) profile.SourceID {
	if x.byURL[url] == 0 && url != "" {
		x.byURL[url] = profile.SourceID(len(x.out.Sources))
		x.out.Sources = append(x.out.Sources, profile.Source{URL: url})
	}
	return x.byURL[url]
}

// text returns a module's text or, if the profile has none, at least its start.
func (x *moduleIndex) text(module profile.SourceID) string {
	source := &x.out.Sources[module]
	text := source.Content()
	size := int64(len(text))
	if text == "" && x.files != nil {
		text, size = x.files.Head(source.URL)
	}
	x.sizes[module] = size
	return text
}

func (x *moduleIndex) size(module profile.SourceID) int64 {
	if _, known := x.sizes[module]; !known {
		x.text(module)
	}
	return x.sizes[module]
}

// enter returns the stack in which parent runs a module's top level.
func (x *moduleIndex) enter(parent profile.StackID, module profile.SourceID, line int32) profile.StackID {
	if x.topLevel[module] == 0 {
		x.topLevel[module] = x.function(profile.Function{Name: profile.NameModule, Source: module, Line: 1, Column: 1, Kind: profile.KindJS})
	}
	return x.stacks.Stack(parent, x.frame(profile.Frame{Function: x.topLevel[module], Line: line, Category: profile.CategoryJS}))
}

// importers returns parent followed by the chain of imports that leads to a module.
func (x *moduleIndex) importers(parent profile.StackID, module profile.SourceID) profile.StackID {
	if at := x.importer[module]; at.module != 0 {
		return x.enter(x.importers(parent, at.module), at.module, at.line)
	}
	return parent
}

// requiredAt returns the module that the text at a site names, or 0.
func (x *moduleIndex) requiredAt(at site) profile.SourceID {
	module, known := x.required[at]
	if known {
		return module
	}
	source := x.in.Functions[at.function].Source
	if specifier, importer := jsimport.Required(x.line(source, at)), x.in.Sources[source].URL; specifier != "" {
		module = x.module(cmp.Or(x.resolve(importer, specifier, true), x.guessFile(importer, specifier)))
	}
	x.required[at] = module
	return module
}

// line returns the line of a site, cut in two at its column.
func (x *moduleIndex) line(module profile.SourceID, at site) (before, after string) {
	source := x.in.Sources[module]
	if source.HasText() {
		return x.sources.Line(module, at.line, at.column)
	}
	if x.heads[module] == nil {
		source.Text = x.text(module)
		x.heads[module] = NewSources(&profile.Profile{Sources: []profile.Source{source}})
	}
	return x.heads[module].Line(0, at.line, at.column)
}

// guessFile resolves a specifier with no file system: to a script of the profile where one fits, and else to a likely name.
func (x *moduleIndex) guessFile(importer, specifier string) string {
	switch {
	case jsimport.IsBuiltin(specifier):
		return "node:" + strings.TrimPrefix(specifier, "node:")
	case !jsimport.IsPath(specifier):
		return "node_modules/" + specifier
	case !path.IsAbs(specifier):
		specifier = path.Join(path.Dir(strings.ReplaceAll(importer, `\`, "/")), specifier)
	}
	if strings.Contains(importer, `\`) {
		specifier = strings.ReplaceAll(specifier, "/", `\`)
	}
	for _, ending := range []string{"", ".js", ".cjs", ".ts", "/index.js", `\index.js`} {
		if x.byURL[specifier+ending] != 0 {
			return specifier + ending
		}
	}
	return specifier
}

// mostImported bounds the modules that are read.
const mostImported = 20_000

// followImports finds what the ES modules that ran import, and the chains from the program's entry to them.
func (x *moduleIndex) followImports(sampled []profile.SourceID) {
	type edge struct {
		to   profile.SourceID
		line int32
	}
	edges := map[profile.SourceID][]edge{}
	importsOf := func(module profile.SourceID) []edge {
		if known, ok := edges[module]; ok {
			return known
		}
		imports, isESM := jsimport.Scan(x.text(module))
		x.isESM[module], edges[module] = isESM, nil
		for _, i := range imports {
			// An import() may never have run.
			if file := x.resolve(x.out.Sources[module].URL, i.Specifier, false); file != "" && (!i.Dynamic || x.topLevel[x.byURL[file]] != 0) {
				edges[module] = append(edges[module], edge{to: x.module(file), line: i.Line})
			}
		}
		return edges[module]
	}
	seen := map[profile.SourceID]bool{}
	var visit func(module, root profile.SourceID)
	visit = func(module, root profile.SourceID) {
		seen[module], x.imported = true, append(x.imported, module)
		for _, e := range importsOf(module) {
			// A module that was taken for a root may turn out to have an importer.
			if e.to != root && x.importer[e.to].module == 0 && !x.leadsTo(e.to, module) {
				x.importer[e.to] = importSite{module: module, line: e.line}
			}
			if !seen[e.to] && len(seen) < mostImported {
				visit(e.to, root)
			}
		}
	}
	if entry := x.entry(); entry != 0 {
		visit(entry, entry)
		// The entry was named relative to a folder that is not known, so this may be another program.
		if !slices.ContainsFunc(x.imported, func(m profile.SourceID) bool { return int(m) < len(x.in.Sources) }) && len(sampled) > 0 ||
			!x.isESM[entry] && len(x.imported) == 1 {
			x.imported, x.importer, seen = nil, map[profile.SourceID]importSite{}, map[profile.SourceID]bool{}
		}
	}
	for _, module := range sampled {
		if !seen[module] {
			visit(module, module)
		}
	}
}

// leadsTo reports whether a module is among the importers of another, or is that one.
func (x *moduleIndex) leadsTo(outer, module profile.SourceID) bool {
	for ; module != 0 && module != outer; module = x.importer[module].module {
	}
	return module == outer
}

func (x *moduleIndex) entry() profile.SourceID {
	_, script, _ := strings.Cut(x.in.Meta.Program, " ")
	if x.files == nil || script == "" {
		return 0
	}
	return x.module(x.files.Resolve("", script, false))
}

// resolve returns "" for one of the runtime's modules, and for a file that is not found.
func (x *moduleIndex) resolve(importer, specifier string, required bool) string {
	if jsimport.IsBuiltin(specifier) {
		return ""
	}
	var file string
	if x.files != nil {
		file = x.files.Resolve(importer, specifier, required)
	}
	if guess := x.guessFile(importer, specifier); x.byURL[guess] != 0 {
		return cmp.Or(file, guess)
	}
	return file
}

func (x *moduleIndex) importedCommonJS() []profile.SourceID {
	return slices.DeleteFunc(slices.Clone(x.imported), func(module profile.SourceID) bool { return x.isESM[module] })
}
