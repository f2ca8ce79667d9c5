package heapfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
)

// converter gives a snapshot's nodes and edges the classes and labels of a graph.
type converter struct {
	*snapshot
	g          *graph.Graph
	withValues bool
	// edgeKinds is by edge type.
	edgeKinds []edgeKind

	// uses and labels are by string. uses says how often it is a key, up to wellKnown.
	uses   []uint8
	labels [][edgeKindCount]uint32

	byName  map[[2]uint32]uint32
	last    [1 << 10]recentClass
	classes map[graph.Class]uint32
	// byNode has the classes that go by a node: a closure's shared function, or a context's scope.
	byNode map[[2]uint32]uint32
	byKeys map[string]uint32
	keys   []byte
}

type recentClass struct {
	key   [2]uint32
	class uint32
}

type edgeKind uint8

const (
	numberedEdge edgeKind = iota
	elementEdge
	weakEdge
	shortcutEdge
	// The rest have names.
	internalEdge
	propertyEdge
	contextEdge
	// tableEdge is a property of an object that has so many that they are its data.
	tableEdge
	edgeKindCount
)

const (
	// wellKnown is how many objects must have a key that no code names, for it to pass as a name.
	wellKnown     = 8
	largestRecord = 128
	// A module that jsprof exported has its file in its name.
	contextName, modulePrefix = "system / Context", "system / Context / module "
)

func (s *snapshot) graph(withValues bool) *graph.Graph {
	space := s.strings.space
	c := &converter{
		snapshot: s, g: graph.New(space), withValues: withValues,
		uses: make([]uint8, len(s.strings.ends)), labels: make([][edgeKindCount]uint32, len(s.strings.ends)),
		byName: map[[2]uint32]uint32{}, classes: map[graph.Class]uint32{}, byNode: map[[2]uint32]uint32{}, byKeys: map[string]uint32{},
	}
	for _, name := range s.edgeTypes {
		c.edgeKinds = append(c.edgeKinds, map[string]edgeKind{
			"element": elementEdge, "weak": weakEdge, "shortcut": shortcutEdge, "internal": internalEdge, "property": propertyEdge, "context": contextEdge, "hidden": numberedEdge,
		}[name])
	}
	c.class(graph.Class{Kind: graph.Root})
	c.countKeys()
	c.g.Reserve(len(s.nodeType), len(s.to))
	for node := range uint32(len(s.nodeType)) {
		class := c.classOf(node)
		c.addEdges(node, c.g.Classes[class].Kind)
		if c.g.Classes[class].Kind == graph.Module {
			c.addExports(node)
		}
		c.g.AddNode(class, s.nodeSize[node])
	}
	scratch.Free(space, s.nodeType, s.first, s.edgeName, s.to, s.line)
	scratch.Free(space, s.nodeSize)
	scratch.Free(space, s.edgeType)
	c.g.NameModules()
	if withValues {
		c.g.Text = func(node uint32) string { return s.strings.at(s.nodeName[node]) }
	}
	return c.g
}

func (c *converter) kindOf(edge uint32) edgeKind { return c.edgeKinds[c.edgeType[edge]] }
func (c *converter) typeOf(node uint32) string   { return c.nodeTypes[c.nodeType[node]] }
func (c *converter) nameOf(node uint32) string   { return c.strings.at(c.nodeName[node]) }

// countKeys finds which keys are names. A snapshot has only the start of each script, so a
// key counts as one if bytecode refers to it, or if many objects have it.
func (c *converter) countKeys() {
	for node := range uint32(len(c.nodeType)) {
		ofCode := c.spellsNames(node)
		for edge := c.first[node]; edge < c.first[node+1]; edge++ {
			switch to := c.to[edge]; {
			case c.kindOf(edge) == propertyEdge:
				c.uses[c.edgeName[edge]] = min(c.uses[c.edgeName[edge]]+1, wellKnown)
				// A method has its key for a name.
				if c.edgeName[edge] == c.nodeName[to] && c.typeOf(to) == "closure" {
					c.uses[c.edgeName[edge]] = wellKnown
				}
			case ofCode && c.typeOf(to) == "string" && c.kindOf(edge) != weakEdge:
				c.uses[c.nodeName[to]] = wellKnown
			}
		}
	}
}

// spellsNames reports whether a node's strings come from source text. Other code, such as feedback, also has keys that it met.
func (c *converter) spellsNames(node uint32) bool {
	if t := c.typeOf(node); t != "code" && t != "hidden" && t != "synthetic" {
		return false
	}
	name := c.nameOf(node)
	return name == "(constant pool)" || name == "system / ScopeInfo" || name == "(Read-only roots)" || strings.HasSuffix(name, "BoilerplateDescription")
}

// addEdges leaves out what keeps nothing alive: weak edges, shortcuts, and those from a WeakMap's table to its values.
func (c *converter) addEdges(node uint32, from graph.Kind) {
	isTable := c.first[node+1]-c.first[node] > largestRecord && from != graph.Global && from != graph.Function
	for edge := c.first[node]; edge < c.first[node+1]; edge++ {
		label := graph.Unnamed
		switch kind := c.kindOf(edge); {
		case kind == shortcutEdge && node == 0:
			label = graph.ToOwner
		case kind == weakEdge, kind == shortcutEdge:
			continue
		case kind == elementEdge:
			label = graph.Item
		case kind == propertyEdge && isTable:
			label = c.labelOf(tableEdge, c.edgeName[edge])
		case kind >= internalEdge:
			label = c.labelOf(kind, c.edgeName[edge])
		}
		if label != graph.WeakMapValue || from.Visible() || from == graph.Link && c.typeOf(node) != "hidden" {
			c.g.AddEdge(c.to[edge], label)
		}
	}
}

// addExports names what a module exports as its variables. Its table of exports lists each name and then its cell.
func (c *converter) addExports(context uint32) {
	module := c.follow(context, "extension")
	if c.nameOf(module) != "system / SourceTextModule" {
		return
	}
	for _, table := range c.to[c.first[module]:c.first[module+1]] {
		entries := c.to[c.first[table]:c.first[table+1]]
		for n := 1; n < len(entries) && c.typeOf(table) == "array"; n++ {
			if c.typeOf(entries[n-1]) == "string" && c.nameOf(entries[n]) == "system / Cell" {
				c.g.AddEdge(entries[n], c.labelOf(contextEdge, c.nodeName[entries[n-1]]))
			}
		}
	}
}

func (c *converter) labelOf(kind edgeKind, name uint32) uint32 {
	known := &c.labels[name][kind]
	if *known == 0 {
		*known = 1 + c.newLabel(kind, name)
	}
	return *known - 1
}

var plainKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[#_$\pL][_$\pL\pN]{0,63}|<symbol [_$\pL][_$.:\pL\pN]{0,63}>)$`)
})

func (c *converter) newLabel(kind edgeKind, number uint32) uint32 {
	name := c.strings.at(number)
	switch {
	case kind == contextEdge:
		return c.g.AddLabel(graph.Label{Role: graph.Variable, Name: name})
	case kind == internalEdge && strings.Contains(name, " pair in WeakMap"):
		return graph.WeakMapValue
	case kind == internalEdge && name == "source":
		return c.g.AddLabel(graph.Label{Name: name})
	case kind == internalEdge:
		return map[string]uint32{"context": graph.ToScope, "previous": graph.ToOuter}[name]
	case name == "__proto__":
		return graph.ToPrototype
	case strings.HasPrefix(name, "get "), strings.HasPrefix(name, "set "):
		// These are shortcuts to the halves of an accessor.
		return graph.Unnamed
	}
	public := kind == propertyEdge && c.uses[number] >= wellKnown && plainKey().MatchString(name)
	if symbol, ok := strings.CutPrefix(name, "<symbol "); ok {
		name = "[" + strings.TrimSuffix(symbol, ">") + "]"
	}
	switch {
	case public:
		return c.g.AddLabel(graph.Label{Role: graph.Property, Name: name})
	case c.withValues:
		return c.g.AddLabel(graph.Label{Role: graph.Element, Name: name})
	}
	return graph.Item
}

// follow returns where a node's internal edge leads, or 0.
func (c *converter) follow(node uint32, names ...string) uint32 {
	for edge := c.first[node]; edge < c.first[node+1]; edge++ {
		if c.kindOf(edge) == internalEdge && slices.Contains(names, c.strings.at(c.edgeName[edge])) {
			return c.to[edge]
		}
	}
	return 0
}

func (c *converter) class(class graph.Class) uint32 {
	number, known := c.classes[class]
	if !known {
		number = c.g.AddClass(class)
		c.classes[class] = number
	}
	return number
}

func (c *converter) classOf(node uint32) uint32 {
	key := [2]uint32{c.nodeType[node], c.nodeName[node]}
	switch c.typeOf(node) {
	case "string", "concatenated string", "sliced string", "number", "bigint", "symbol", "regexp":
		// Their names are their values.
		key[1] = 0
	}
	recent := &c.last[key[1]%uint32(len(c.last))]
	if recent.key != key || recent.class == 0 {
		if _, known := c.byName[key]; !known {
			c.byName[key] = c.class(classOfName(c.typeOf(node), c.nameOf(node)))
		}
		*recent = recentClass{key: key, class: c.byName[key]}
	}
	switch class := &c.g.Classes[recent.class]; {
	case node == 0:
		return 0
	case class.Kind == graph.Function:
		return c.classOfClosure(node, graph.Function, recent.class)
	case class.Kind == graph.Scope:
		return c.classOfContext(node, recent.class)
	case class.Name == "Object":
		return c.classOfKeys(node, recent.class)
	case class.Name == "Generator", class.Name == "AsyncGenerator":
		return c.classOfClosure(c.follow(node, "function"), graph.Object, recent.class)
	}
	return recent.class
}

func classOfName(nodeType, name string) graph.Class {
	system, isSystem := strings.CutPrefix(name, "system / ")
	switch {
	case strings.HasSuffix(nodeType, "string"):
		return graph.Class{Kind: graph.String, Name: graph.NameString}
	case nodeType == "number", nodeType == "bigint", nodeType == "symbol":
		return graph.Class{Kind: graph.Primitive, Name: nodeType}
	case nodeType == "regexp":
		return graph.Class{Name: "RegExp"}
	case nodeType == "closure":
		return graph.Class{Kind: graph.Function, Name: cmp.Or(name, "(anonymous)")}
	case nodeType == "synthetic":
		return classOfRoot(name)
	case nodeType == "code":
		return graph.Class{Kind: graph.Engine, Name: graph.NameCode}
	case nodeType == "object shape" && system != "Cell", isSystem && system == "Map":
		return graph.Class{Kind: graph.Engine, Name: graph.NameShapes}
	case nodeType == "array", isSystem && system == "PropertyArray":
		return graph.Class{Kind: graph.Store, Name: graph.NameStore}
	case strings.HasPrefix(name, modulePrefix):
		return graph.Class{Kind: graph.Module, File: name[len(modulePrefix):]}
	case name == contextName, strings.HasPrefix(name, contextName+" "):
		return graph.Class{Kind: graph.Scope, Name: graph.NameScope}
	case isSystem && (system == "JSArrayBufferData" || system == "ExternalStringData"):
		return graph.Class{Kind: graph.External, Name: graph.NameExternal}
	case isSystem && system == "JSProxy":
		return graph.Class{Name: "Proxy"}
	case isSystem && slices.Contains([]string{"Cell", "ContextCell", "PropertyCell", "AccessorPair", "PromiseReaction", "PromiseCapability", "WeakCell"}, system):
		return graph.Class{Kind: graph.Link, Name: graph.NameLink}
	case isSystem, nodeType == "hidden":
		return graph.Class{Kind: graph.Engine, Name: graph.NameEngine}
	case name == "global", strings.HasPrefix(name, "global ("), strings.HasPrefix(name, "global /"), name == graph.NameGlobal:
		return graph.Class{Kind: graph.Global, Name: graph.NameGlobal}
	case strings.HasPrefix(name, "<"), strings.HasPrefix(name, "Detached <"):
		// A browser names an element with its attributes.
		state, element, _ := strings.Cut(strings.TrimSuffix(name, ">"), "<")
		tag, _, _ := strings.Cut(element, " ")
		return graph.Class{Name: state + "<" + tag + ">"}
	case nodeType == "object":
		// A global object is followed by its page's URL.
		name, _, _ = strings.Cut(name, " / ")
	}
	return graph.Class{Name: name}
}

func classOfRoot(name string) graph.Class {
	switch {
	case name == "(GC roots)", name == "":
		return graph.Class{Kind: graph.Root}
	case name == "(Stack roots)", name == "(a running function)":
		return graph.Class{Kind: graph.Root, Name: "(a running function)"}
	case strings.Contains(name, "andle"), name == "(native code)", !strings.HasPrefix(name, "("):
		return graph.Class{Kind: graph.Root, Name: "(native code)"}
	}
	return graph.Class{Kind: graph.Root, Name: graph.NameEngineRoot}
}

// classOfClosure returns the class of a closure, or with the kind Object that of its suspended calls.
func (c *converter) classOfClosure(closure uint32, kind graph.Kind, otherwise uint32) uint32 {
	key := [2]uint32{c.follow(closure, "shared"), uint32(kind)}
	if closure == 0 || key[0] == 0 {
		return otherwise
	}
	if _, known := c.byNode[key]; !known {
		class := graph.Class{Kind: kind, Name: cmp.Or(c.nameOf(closure), "(anonymous)")}
		if script := c.follow(key[0], "script", "script_or_debug_info"); script != 0 && c.typeOf(script) == "code" {
			class.File, class.Line = graph.NameEval, int32(c.line[closure])
			if name := c.follow(script, "name"); name != 0 && strings.HasSuffix(c.typeOf(name), "string") {
				class.File = cmp.Or(graph.ScriptName(c.nameOf(name)), class.File)
			}
		}
		switch {
		case kind == graph.Object:
			class.Name = "call of " + class.Name
		case class.File == "" && c.nameOf(closure) == "":
			class = graph.Class{Kind: graph.Link, Name: graph.NameLink}
		}
		c.byNode[key] = c.class(class)
	}
	return c.byNode[key]
}

// classOfContext takes a context with none around it for a module's. The census drops those of which there are several.
func (c *converter) classOfContext(context, otherwise uint32) uint32 {
	key := [2]uint32{c.follow(context, "scope_info"), uint32(graph.Module)}
	if _, known := c.byNode[key]; !known {
		c.byNode[key] = otherwise
		if key[0] != 0 && strings.HasPrefix(c.nameOf(c.follow(context, "previous")), "system / NativeContext") {
			c.byNode[key] = c.g.AddClass(graph.Class{Kind: graph.Module})
		}
	}
	return c.byNode[key]
}

// classOfKeys names a plain object by its properties.
func (c *converter) classOfKeys(node, otherwise uint32) uint32 {
	if c.first[node+1]-c.first[node] > largestRecord {
		return otherwise
	}
	each := func(visit func(label uint32)) {
		for edge := c.first[node]; edge < c.first[node+1]; edge++ {
			if c.kindOf(edge) != propertyEdge {
				continue
			}
			if label := c.labelOf(propertyEdge, c.edgeName[edge]); label != graph.ToPrototype && label != graph.Unnamed {
				visit(label)
			}
		}
	}
	c.keys = c.keys[:0]
	each(func(label uint32) {
		c.keys = append(c.keys, byte(label), byte(label>>8), byte(label>>16), byte(label>>24))
	})
	number, known := c.byKeys[string(c.keys)]
	if known {
		return number
	}
	var public, private []string
	each(func(label uint32) {
		l := c.g.Labels[label]
		if private = append(private, l.Name); l.Role != graph.Property {
			l.Name = ""
		}
		public = append(public, l.Name)
	})
	number = c.class(graph.ShapeOf(public, private))
	c.byKeys[string(c.keys)] = number
	return number
}
