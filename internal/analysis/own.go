package analysis

import (
	"cmp"
	"errors"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jstext"
	"github.com/jsprof/jsprof/profile"
)

// Frames says which frames are shown. It is a flag value, and empty means [JSFrames].
type Frames string

// Choices of frames, from the fewest.
const (
	OwnFrames Frames = "own"
	JSFrames  Frames = "js"
	AllFrames Frames = "all"
)

func (f *Frames) String() string { return string(*f) }

// Type names the value in help texts.
func (f *Frames) Type() string { return "own|js|all" }

// Set parses a choice.
func (f *Frames) Set(text string) error {
	if !slices.Contains([]Frames{OwnFrames, JSFrames, AllFrames}, Frames(text)) {
		return errors.New("choose own, js or all")
	}
	*f = Frames(text)
	return nil
}

// Own tells the user's own code from the rest. It lists more that counts as such: names
// of packages, in which * stands for any text, and parts of paths.
type Own []string

// AttrWentTo is the key under which [Own.Fold] says what it charged to a sample's innermost frame.
const AttrWentTo = "went-to"

// Sources says for each script whether it is the user's own.
func (o Own) Sources(p *profile.Profile) []bool {
	installed := map[string]bool{}
	for i := range p.Sources {
		if name := installedPackage(p.Sources[i].URL); name != "" {
			installed[name] = true
		}
	}
	own := make([]bool, len(p.Sources))
	for id := 1; id < len(own); id++ {
		source := &p.Sources[id]
		// An installed bundle's map may name its originals by a URL of its own, such as webpack://.
		bundled := installed[source.Package] && strings.Contains(source.URL, "://")
		own[id] = o.names(source) || !bundled && !source.Ignored && !isForeign(source.URL)
	}
	return own
}

func (o Own) names(source *profile.Source) bool {
	return slices.ContainsFunc(o, func(pattern string) bool {
		if jstext.OnDrive(source.URL) {
			pattern = jstext.LocalPath(strings.ReplaceAll(pattern, `\`, "/"))
		}
		named, _ := path.Match(pattern, PackageOf(source)) // a malformed pattern matches nothing
		return named || strings.Contains(pattern, "/") && strings.Contains(strings.ReplaceAll(source.URL, `\`, "/"), strings.TrimPrefix(pattern, "."))
	})
}

var (
	// foreignParts are found in the paths of package managers' stores and of bundlers' runtimes.
	foreignParts = []string{
		"/node_modules/", "/bower_components/", "/.yarn/", "/.pnp.", "/corepack/", "/.bun/install/", "/deno/npm/", "/deno/remote/",
		"/webpack/runtime/", "/webpack/bootstrap", "/[turbopack]", "/@vite/client", "/jsprof-node.cjs",
	}
	foreignSchemes = []string{"wasm", "npm", "jsr", "chrome", "chrome-extension", "moz-extension", "resource", "extensions", "self-hosted"}
	foreignHosts   = []string{"jsr.io", "deno.land", "esm.sh", "unpkg.com", "cdn.jsdelivr.net", "cdnjs.cloudflare.com"}
)

// isForeign reports whether a script's name shows that it is not the user's. One with no name was made at run time.
func isForeign(name string) bool {
	scheme, _, _ := strings.Cut(name, ":")
	if scheme == "https" {
		if u, err := url.Parse(name); err == nil && slices.Contains(foreignHosts, u.Host) {
			return true
		}
	}
	slashed := "/" + strings.ReplaceAll(name, `\`, "/")
	return name == "" || IsRuntime(name) || slices.Contains(foreignSchemes, scheme) ||
		strings.HasPrefix(name, "internal/") || strings.HasPrefix(name, "native ") || strings.HasSuffix(name, "]-wrapper") ||
		slices.ContainsFunc(foreignParts, func(part string) bool { return strings.Contains(slashed, part) })
}

// Functions returns the user's own functions.
func (o Own) Functions(p *profile.Profile) FunctionSet {
	sources, set := o.Sources(p), make(FunctionSet, len(p.Functions))
	for id := range set {
		set[id] = isScript(&p.Functions[id]) && sources[p.Functions[id].Source]
	}
	return set
}

// Fold keeps only the user's own frames of a profile that [Fold] gave, and says under
// [AttrWentTo] what it charged to them. A stack with none becomes one label: that of its
// outermost package, or else the one that it has. A profile with no JavaScript is returned as it is.
func (o Own) Fold(p *profile.Profile) *profile.Profile {
	if !slices.ContainsFunc(p.Functions, func(f profile.Function) bool { return isScript(&f) }) || attrValues(p, AttrWentTo) != nil {
		return p
	}
	f := &ownFolder{
		editor: newEditor(p), charges: o.charges(p),
		kept: make([]profile.StackID, len(p.Stacks)), folded: make([]profile.StackID, len(p.Stacks)),
	}
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		if f.kept[s] = f.kept[p.Stacks[s].Parent]; f.owner[s] == s {
			f.kept[s] = f.stacks.Stack(f.kept[s], p.Stacks[s].Frame)
		}
	}
	out := f.withStacks(f.fold)
	f.addWentTo(out)
	// A trace counts a function's own calls, and not those that it makes.
	if at := slices.Index(p.Meta.ValueTypes, profile.Calls); at > 0 {
		out.Samples.Values = slices.Clone(p.Samples.Values)
		out.Samples.Values[at] = slices.Clone(p.Samples.Values[at])
		for i, s := range p.Samples.Stack {
			if f.owner[s] != s {
				out.Samples.Values[at][i] = 0
			}
		}
	}
	return out
}

// charges says for each stack of a profile which frame pays for it.
type charges struct {
	p          *profile.Profile
	categories []profile.Category
	packageOf  func(*profile.Frame) string
	// By stack: the innermost that ends in own code, and the one after it that best says what its time went to.
	owner, via []profile.StackID
}

func (o Own) charges(p *profile.Profile) *charges {
	c := &charges{
		p: p, categories: Categories(p), packageOf: packageNames(p),
		owner: make([]profile.StackID, len(p.Stacks)), via: make([]profile.StackID, len(p.Stacks)),
	}
	owns, ranks := o.Functions(p), make([]rank, len(p.Functions))
	for id := range ranks {
		f := &p.Functions[id]
		// What is missing from a stack may be own code.
		if owns[id] = owns[id] || f.Name == profile.NameTruncated || f.Name == profile.NameUnknown; !owns[id] {
			ranks[id] = rankOf(p, f)
		}
	}
	functionOf := func(s profile.StackID) profile.FunctionID { return p.Frames[p.Stacks[s].Frame].Function }
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		function, parent := functionOf(s), p.Stacks[s].Parent
		if owns[function] {
			c.owner[s] = s
			continue
		}
		c.owner[s], c.via[s] = c.owner[parent], c.via[parent]
		if c.via[s] == 0 || ranks[function] > ranks[functionOf(c.via[s])] {
			c.via[s] = s
		}
	}
	return c
}

// OwnRows returns the rows that the user's functions have after [Own.Fold], without the cost of folding.
func (w *Weights) OwnRows(own Own) []Row {
	c, rows := own.charges(w.Profile), w.rows(ByFunction)
	rowOf := make(map[inRealm]int, len(rows))
	for i := range rows {
		rowOf[inRealm{function: rows[i].Function, realm: rows[i].Realm}] = i
	}
	isOwn, engineOf := own.Functions(w.Profile), engines(w.Profile)
	for s := profile.StackID(1); int(s) < len(c.owner); s++ {
		owner, self := c.owner[s], w.Self[s]
		if owner == 0 || self == 0 {
			continue
		}
		frame, name := w.frame(owner), c.wentTo(s)
		if name == "" && owner == s {
			continue
		}
		row := &rows[rowOf[functionKey(frame)]]
		if row.WentTo.Add(name, self); owner != s {
			calls := row.Calls
			w.addSelfAs(&row.Sums, s, frame)
			row.Calls, row.Engine = calls, cmp.Or(row.Engine, engineOf(s))
		}
	}
	return sorted(slices.DeleteFunc(rows, func(r Row) bool { return !isOwn[r.Function] || r.Self <= 0 }))
}

// Without returns the samples that have none of the user's code in their stack, nor, if asked, a module loader.
func (o Own) Without(p *profile.Profile, loaders bool) *profile.Profile {
	functions := o.Functions(p)
	for id, role := range rolesOf(p) {
		functions[id] = functions[id] || loaders && (role == roleRequire || role == roleImport)
	}
	kept := stacksWith(p, functions)
	for s := range kept {
		kept[s] = !kept[s]
	}
	return (&selection{span: Span{To: math.MaxInt64}, stacks: kept}).of(p)
}

// rank orders the frames that own code led to by how well they name what it asked for.
type rank uint8

const (
	rankBuiltin rank = iota
	rankRegExp
	rankLabel
	rankRuntime
	rankDependency
)

func rankOf(p *profile.Profile, f *profile.Function) rank {
	switch file := p.File(f); {
	case f.Kind == profile.KindRegExp:
		return rankRegExp
	case f.Kind == profile.KindLabel && f.Mapping != 0:
		return rankDependency
	case f.Kind == profile.KindLabel, f.Kind == profile.KindKernel, f.Kind == profile.KindWasm && installedPackage(file) == "":
		return rankLabel
	case !isScript(f), file == "":
		return rankBuiltin
	case IsRuntime(file):
		return rankRuntime
	default:
		return rankDependency
	}
}

type ownFolder struct {
	*editor
	*charges
	// By stack of in: its own frames, and its final form.
	kept, folded []profile.StackID
}

func (f *ownFolder) fold(s profile.StackID) profile.StackID {
	if s != 0 && f.folded[s] == 0 {
		f.folded[s] = f.finish(s)
	}
	return f.folded[s]
}

func (f *ownFolder) finish(s profile.StackID) profile.StackID {
	if f.kept[s] != 0 {
		return f.doing(f.kept[s], f.categories[s])
	}
	frame := f.in.Frames[f.in.Stacks[f.via[s]].Frame]
	function := &f.in.Functions[frame.Function]
	if function.Source == 0 && (function.Kind == profile.KindLabel || function.Kind == profile.KindKernel) {
		return f.doing(f.stacks.Stack(0, f.in.Stacks[f.via[s]].Frame), f.categories[s])
	}
	return f.label(0, "("+strings.Trim(f.packageName(&frame), "()")+")", f.categories[s])
}

func (c *charges) packageName(frame *profile.Frame) string {
	if name := c.packageOf(frame); name != NameApp {
		return name
	}
	return NameIgnored
}

var categoryPhrases = map[profile.Category]string{
	profile.CategoryGC: "garbage collection", profile.CategoryCompile: "compiling", profile.CategoryDeopt: "deoptimizing",
}

// wentTo is empty for time in own code itself, and for a stack that has none.
func (c *charges) wentTo(s profile.StackID) string {
	if c.owner[s] == 0 {
		return ""
	}
	if c.via[s] == 0 {
		return categoryPhrases[c.categories[s]]
	}
	frame := &c.p.Frames[c.p.Stacks[c.via[s]].Frame]
	function := &c.p.Functions[frame.Function]
	var name string
	switch rank := rankOf(c.p, function); {
	case function.Kind == profile.KindLabel && function.Name != profile.NameGC:
		return strings.Trim(function.Name, "()")
	case rank == rankDependency:
		name = strings.Trim(c.packageName(frame), "()")
	case strings.HasPrefix(c.p.File(function), "node:internal/modules/"):
		return "loading modules"
	case rank == rankRuntime:
		name = runtimeModule(c.p.File(function))
	case rank == rankRegExp:
		return "regular expressions"
	case function.Kind == profile.KindWasm:
		return "WebAssembly"
	case function.Kind == profile.KindJS:
		return "generated code"
	default:
		return cmp.Or(categoryPhrases[c.categories[s]], function.Name)
	}
	if isTopLevel(function) {
		return "loading " + name
	}
	return name
}

// runtimeModule gives "node:crypto" for "node:internal/crypto/hash".
func runtimeModule(file string) string {
	scheme, rest, _ := strings.Cut(file, ":")
	name, _, _ := strings.Cut(strings.TrimPrefix(rest, "internal/"), "/")
	return scheme + ":" + name
}

func (f *ownFolder) addWentTo(out *profile.Profile) {
	type named struct {
		attrs profile.AttrSetID
		name  string
	}
	sets, names, known := map[named]profile.AttrSetID{}, make([]string, len(f.in.Stacks)), make([]bool, len(f.in.Stacks))
	out.AttrSets, out.Samples.Attrs = slices.Clip(out.AttrSets), slices.Clone(out.Samples.Attrs)
	for i, s := range f.in.Samples.Stack {
		if !known[s] {
			names[s], known[s] = f.wentTo(s), true
		}
		key := named{attrs: out.Samples.Attrs[i], name: names[s]}
		if key.name == "" {
			continue
		}
		if sets[key] == 0 {
			sets[key] = extendAttrs(out, key.attrs, profile.Attr{Key: AttrWentTo, Value: key.name})
		}
		out.Samples.Attrs[i] = sets[key]
	}
}

// NameCallers sets CalledBy in the rows, of a table by function, of built-in and host
// functions. A caller is the nearest script that is not the runtime's, if there is one.
func (w *Weights) NameCallers(rows []Row) {
	p, rowOf := w.Profile, map[inRealm]*Row{}
	for i := range rows {
		if r := &rows[i]; r.Kind == profile.KindBuiltin || r.Kind == profile.KindHost {
			rowOf[inRealm{function: r.Function, realm: r.Realm}] = r
		}
	}
	callers, inRuntime := make([]profile.FunctionID, len(p.Stacks)), make([]bool, len(p.Sources))
	for id := range inRuntime {
		inRuntime[id] = id == 0 || IsRuntime(p.Sources[id].URL)
	}
	for s := profile.StackID(1); int(s) < len(callers) && len(rowOf) > 0; s++ {
		callers[s] = callers[p.Stacks[s].Parent]
		if f := p.FunctionOf(s); isScript(f) && (!inRuntime[f.Source] || inRuntime[p.Functions[callers[s]].Source]) {
			callers[s] = w.frame(s).Function
		}
		if w.Self[s] == 0 || callers[s] == 0 {
			continue
		}
		if row := rowOf[functionKey(w.frame(s))]; row != nil {
			row.CalledBy.Add(ShortName(p, &p.Functions[callers[s]]), w.Self[s])
		}
	}
}

// ShortName names a function where there is no room for its place, and so gives one with no name its file's.
func ShortName(p *profile.Profile, f *profile.Function) string {
	file := p.File(f)
	if f.Name != "" && f.Name[0] != '(' || f.Kind != profile.KindJS || file == "" || strings.HasPrefix(file, "data:") {
		return cmp.Or(f.Name, profile.NameAnonymous)
	}
	file, _, _ = strings.Cut(strings.ReplaceAll(file, `\`, "/"), "?")
	if isTopLevel(f) {
		return cmp.Or(installedPackage(file), path.Base(file))
	}
	return path.Base(file) + ":" + strconv.Itoa(int(f.Line))
}
