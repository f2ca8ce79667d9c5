package analysis

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/profile"
)

// Phase is a step in loading a module.
type Phase uint8

// Phases, in their order.
const (
	Resolving Phase = iota
	Reading
	Compiling
	Evaluating
)

var phaseLabels = [...]string{"(resolving)", "(reading)", "(compiling)", "(evaluating)"}

// loaderPhases holds the functions of Node's loaders that start a phase.
var loaderPhases = map[string]Phase{
	"Module._resolveFilename": Resolving, "resolveForCJSWithHooks": Resolving, "defaultResolve": Resolving, "resolveSync": Resolving,
	"Module._extensions..js": Reading, "Module._extensions..json": Reading, "loadSource": Reading, "readFileSync": Reading,
	"defaultLoad": Reading, "defaultLoadSync": Reading, "getSource": Reading, "getSourceSync": Reading,
	"Module._compile": Compiling, "wrapSafe": Compiling, "Module._extensions..node": Compiling, "compileForInternalLoader": Compiling,
	"moduleStrategy": Compiling, "compileSourceTextModule": Compiling, "cjsPreparseModuleExports": Compiling,
	"ModuleWrap": Compiling, "instantiate": Compiling, "stripTypeScriptModuleTypes": Compiling,
	"evaluate": Evaluating, "evaluateSync": Evaluating,
}

// attrEstimated marks the samples that were shared out among several modules.
var attrEstimated = profile.Attr{Key: "module", Value: "estimated"}

func isTopLevel(f *profile.Function) bool {
	if f.Kind != profile.KindJS || f.Source == 0 {
		return false
	}
	// V8's own profiler gives a module's top level no name.
	return f.Name == profile.NameModule || f.Name == profile.NameProgram ||
		(f.Name == "" || f.Name == profile.NameAnonymous) && f.Line == 1 && f.Column == 1
}

// role is what a function means to a stack that is searched for loading.
type role uint8

const (
	roleOther    role = iota // the runtime's and the engine's
	roleScript               // the program's
	roleTopLevel             // a module's own statements
	roleRequire              // starts a load of CommonJS
	roleImport               // is in the loader of ES modules
)

func roleOf(p *profile.Profile, f *profile.Function) role {
	switch file := p.Sources[f.Source].URL; {
	case !isScript(f) || file == "":
		return roleOther
	case strings.HasPrefix(file, "node:internal/modules/esm/") && !isTopLevel(f):
		return roleImport
	case strings.HasPrefix(file, "node:internal/modules/") && (f.Name == "require" || f.Name == "Module.require" || f.Name == "Module._load"):
		return roleRequire
	case IsRuntime(file):
		return roleOther
	case isTopLevel(f):
		return roleTopLevel
	default:
		return roleScript
	}
}

func rolesOf(p *profile.Profile) []role {
	roles := make([]role, len(p.Functions))
	for id := range roles {
		roles[id] = roleOf(p, &p.Functions[id])
	}
	return roles
}

func hasLoader(roles []role) bool {
	return slices.Contains(roles, roleRequire) || slices.Contains(roles, roleImport)
}

// site is where a load was asked for: a position in a script, no position if the runtime
// asked, or the loader of ES modules, whose stacks do not show who asked.
type site struct {
	function     profile.FunctionID
	line, column int32
	isImport     bool
}

// loadState is what the frames up to one stack say of loading.
type loadState struct {
	// start is the stack at which the load in progress began, or 0.
	start profile.StackID
	// caller is the innermost stack that ends in a script of the program.
	caller   profile.StackID
	phase    Phase
	inModule bool
}

type loadNamer struct {
	*editor
	roles  []role
	states []loadState
	// loaded holds the modules whose top level was seen under each site.
	loaded  map[site][]profile.SourceID
	modules *moduleIndex
	// By stack of in: its frames with those of the loader left out.
	kept []profile.StackID
}

// NameLoading replaces the frames of Node's module loaders, in a profile that [Fold] gave, by
// the top level of the module being loaded and a label for the [Phase]. It puts the modules
// that import an ES module before it. files may be nil.
//
// Where stacks do not tell which of several modules was being loaded, as is so for all
// ES modules, the time is shared out by their sizes.
func NameLoading(p *profile.Profile, files ModuleFiles) *profile.Profile {
	roles := rolesOf(p)
	if !hasLoader(roles) {
		return p
	}
	n := &loadNamer{
		editor: newEditor(p), roles: roles, loaded: map[site][]profile.SourceID{},
		states: make([]loadState, len(p.Stacks)), kept: make([]profile.StackID, len(p.Stacks)),
	}
	n.findLoads()
	n.modules = newModuleIndex(n.editor, files)
	if slices.Contains(roles, roleImport) {
		n.modules.followImports(n.loaded[site{isImport: true}])
	}
	for s := profile.StackID(1); int(s) < len(p.Stacks); s++ {
		n.kept[s] = n.keep(s)
	}
	out := n.withStacks(func(s profile.StackID) profile.StackID { return n.kept[s] })
	n.chargeLoads()
	out.Stacks = n.stacks.Stacks
	return out
}

func (n *loadNamer) roleAt(s profile.StackID) role {
	return n.roles[n.in.Frames[n.in.Stacks[s].Frame].Function]
}

func (n *loadNamer) findLoads() {
	for s := profile.StackID(1); int(s) < len(n.states); s++ {
		parent, function := n.in.Stacks[s].Parent, n.in.FunctionOf(s)
		state := n.states[parent]
		switch role := n.roleAt(s); role {
		case roleTopLevel:
			if state.start != 0 {
				if at := n.siteOf(state.start); !slices.Contains(n.loaded[at], function.Source) {
					n.loaded[at] = append(n.loaded[at], function.Source)
				}
			}
			state = loadState{caller: s, inModule: true}
		case roleScript:
			state.caller = s
		default:
			// A hook in the loader may require modules of its own, and an ES module may import CommonJS.
			nested := role == roleRequire && (function.Name == "require" || n.roleAt(state.start) == roleImport)
			if nested || state.start == 0 && role != roleOther {
				state.start, state.phase = s, Resolving
			}
			if phase, ok := loaderPhases[function.Name]; ok {
				state.phase = phase
			} else if isTopLevel(function) {
				state.phase = Evaluating
			}
		}
		n.states[s] = state
	}
}

func (n *loadNamer) siteOf(start profile.StackID) site {
	if n.roleAt(start) == roleImport {
		return site{isImport: true}
	}
	if outer := n.states[n.in.Stacks[start].Parent].start; n.roleAt(outer) == roleImport && n.states[start].caller < outer {
		return site{}
	}
	caller := &n.in.Frames[n.in.Stacks[n.states[start].caller].Frame]
	return site{function: caller.Function, line: caller.Line, column: caller.Column}
}

// keep leaves out the loader's frames, and what a hook in the loader calls once it leads to a module.
func (n *loadNamer) keep(s profile.StackID) profile.StackID {
	stack := n.in.Stacks[s]
	parent, outer := n.kept[stack.Parent], n.states[stack.Parent]
	switch role := n.roleAt(s); {
	case role == roleTopLevel:
		if outer.start != 0 {
			parent = n.kept[outer.start]
		}
		if !outer.inModule {
			parent = n.modules.importers(parent, n.in.FunctionOf(s).Source)
		}
	case n.states[s].start != 0 && role != roleScript && n.in.FunctionOf(s).Name != profile.NameUnknown:
		return parent
	}
	return n.stacks.Stack(parent, stack.Frame)
}

// pool is the samples of one phase of the loads that were asked for at one site.
type pool struct {
	site
	phase Phase
}

// chargeLoads gives the samples that are in a load to its module, and splits those that several modules share.
func (n *loadNamer) chargeLoads() {
	in, categories := &n.in.Samples, Categories(n.in)
	poolOf := func(s profile.StackID) pool { return pool{site: n.siteOf(n.states[s].start), phase: n.states[s].phase} }
	weights := map[pool]int64{}
	for i, s := range in.Stack {
		if n.states[s].start != 0 {
			weights[poolOf(s)] += in.Values[0][i]
		}
	}
	out := &profile.Builder{Profile: n.out}
	if n.in.Column(profile.SampleCount) == nil {
		out.Meta.ValueTypes = append(slices.Clip(out.Meta.ValueTypes), profile.SampleCount)
	}
	out.Samples = profile.Samples{Values: make([][]int64, len(out.Meta.ValueTypes))}
	out.Samples.Grow(in.Len())
	out.AttrSets = slices.Clip(out.AttrSets)
	quotas, estimated, values := map[pool]*quota{}, map[profile.AttrSetID]profile.AttrSetID{}, make([]int64, len(out.Meta.ValueTypes))
	for i, s := range in.Stack {
		sample := profile.Sample{Time: in.Time[i], Thread: in.Thread[i], Stack: n.kept[s], Attrs: in.Attrs[i]}
		values[len(values)-1] = 1 // the count, unless the profile has its own
		for c := range in.Values {
			values[c] = in.Values[c][i]
		}
		if n.states[s].start == 0 {
			out.AddSample(sample, values...)
			continue
		}
		key := poolOf(s)
		if quotas[key] == nil {
			quotas[key] = n.share(key, weights[key])
		}
		q := quotas[key]
		if q.estimated {
			if estimated[sample.Attrs] == 0 {
				estimated[sample.Attrs] = extendAttrs(n.out, sample.Attrs, attrEstimated)
			}
			sample.Attrs = estimated[sample.Attrs]
		}
		// The first piece of a sample has all of its other values, such as its count.
		for left := values[0]; ; clear(values) {
			var module profile.SourceID
			module, values[0] = q.take(left)
			sample.Stack = n.loadStack(s, module, categories[s])
			out.AddSample(sample, values...)
			if left -= values[0]; left == 0 {
				break
			}
		}
	}
}

// loadStack is the stack of a sample in the load of a module, which is 0 if unknown.
func (n *loadNamer) loadStack(s profile.StackID, module profile.SourceID, category profile.Category) profile.StackID {
	state := n.states[s]
	base := n.kept[state.start]
	stack := base
	if module != 0 {
		if !state.inModule {
			stack = n.modules.importers(stack, module)
		}
		stack = n.modules.enter(stack, module, 0)
	}
	stack = n.call(stack, profile.Function{Name: phaseLabels[state.phase], Source: module, Kind: profile.KindLabel}, category)
	// A hook, such as a transpiler, keeps its frames.
	var hooks []profile.FrameID
	for kept := n.kept[s]; kept > base; kept = n.stacks.Stacks[kept].Parent {
		hooks = append(hooks, n.stacks.Stacks[kept].Frame)
	}
	for _, frame := range slices.Backward(hooks) {
		stack = n.stacks.Stack(stack, frame)
	}
	return n.doing(stack, category)
}

// quota is how much of a pool's weight each module is still to get. What is left has no known module.
type quota struct {
	modules   []profile.SourceID
	weights   []int64
	estimated bool
}

func (q *quota) take(weight int64) (profile.SourceID, int64) {
	if len(q.modules) == 0 || q.estimated && weight <= 0 {
		return 0, weight
	}
	module := q.modules[0]
	if q.estimated {
		weight = min(weight, q.weights[0])
		if q.weights[0] -= weight; q.weights[0] == 0 {
			q.modules, q.weights = q.modules[1:], q.weights[1:]
		}
	}
	return module, weight
}

// A module that is not known to have caused some time gets at most this many nanoseconds
// of it, and these for each byte, which is over twice what V8 takes to compile dense code.
const mostPerModule, mostPerByte = 1e6, 100

func (n *loadNamer) share(key pool, weight int64) *quota {
	modules := n.loaded[key.site]
	switch {
	case key.isImport:
		modules = n.modules.imported
	case key.function == 0 && len(n.modules.imported) > 0:
		modules = slices.Compact(slices.Sorted(slices.Values(slices.Concat(modules, n.modules.importedCommonJS()))))
	case len(modules) == 1:
		return &quota{modules: modules}
	default:
		if named := n.modules.requiredAt(key.site); named != 0 {
			return &quota{modules: []profile.SourceID{named}}
		}
	}
	q := &quota{estimated: true}
	if n.in.Meta.ValueTypes[0].Unit != profile.Nanoseconds {
		return q
	}
	// Only reading and compiling take longer for a larger file.
	most := func(module profile.SourceID) float64 {
		if key.phase == Reading || key.phase == Compiling {
			return mostPerModule + mostPerByte*float64(n.modules.size(module))
		}
		return mostPerModule
	}
	var all float64
	for _, module := range modules {
		all += most(module)
	}
	for _, module := range modules {
		if part := int64(most(module) * min(1, float64(weight)/all)); part > 0 {
			q.modules, q.weights = append(q.modules, module), append(q.weights, part)
		}
	}
	return q
}
