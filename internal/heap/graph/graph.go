// Package graph is the model of a heap: its objects, and the references that keep them alive.
// It knows no engine and no file format. Weak references are not in it.
package graph

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/jsprof/jsprof/internal/heap/scratch"
)

// Graph is flat tables, since a heap has tens of millions of objects. Node 0 is the root.
type Graph struct {
	Classes []Class
	// Labels starts with those that every graph has.
	Labels []Label

	// Class and Size are by node. The edges of node n are those from First[n] up to First[n+1].
	Class, Size, First []uint32
	// To and Label are by edge.
	To, Label []uint32
	// Huge has the sizes that do not fit in Size.
	Huge map[uint32]uint64

	// Text returns the start of a string node's content. It is nil unless values were asked for.
	Text func(node uint32) string
	// Stopped is how long the process stood still for this.
	Stopped time.Duration
	Notes   []string
	// Scripts are those whose source maps are yet to be applied.
	Scripts []*Script

	// Space holds the tables.
	Space *scratch.Space
}

// MaxText is the most characters that are kept of a string.
const MaxText = 1024

// Kind says what part the objects of a class play.
type Kind uint8

// The kinds up to Global are what a program's author knows of, and what paths name.
const (
	// Object is an instance of a named class, and Shape a plain object that is known by its keys.
	Object Kind = iota
	Shape
	Function
	String
	// Primitive is a number, a BigInt or a symbol.
	Primitive
	Global
	// Scope holds the variables that closures share. The class of a Module's is that of one file's top level.
	Scope
	Module
	// Link is the engine's way from one of the program's objects to another, such as a promise's reaction.
	Link
	// Store holds an object's elements or properties, and External its bytes outside the heap. Both count as their owner's.
	Store
	External
	// Engine is what only the engine uses, such as code. A path leads through it only if there is no other.
	Engine
	Root
	kindCount
)

// Visible reports whether paths name objects of this kind.
func (k Kind) Visible() bool { return k <= Global }

// Class is what objects have in common. Several may have one name.
type Class struct {
	Kind Kind
	Name string
	// Private is the name with the keys that may be data, if values were asked for and it has any.
	Private string `json:",omitzero"`
	File    string `json:",omitzero"`
	Line    int32  `json:",omitzero"`
	// Worker numbers the thread that a module was loaded in, and is 0 for the main one.
	Worker int `json:",omitzero"`
}

// Title is a class's name, with the place of a function.
func (c *Class) Title() string {
	switch {
	case c.Kind == Module:
		return NameScope
	case c.File != "" && c.Line > 0:
		return fmt.Sprintf("%s (%s:%d)", c.Name, ShortFile(c.File), c.Line)
	case c.File != "":
		return fmt.Sprintf("%s (%s)", c.Name, ShortFile(c.File))
	case c.Kind == Function:
		return c.Name + " (built-in)"
	}
	return c.Name
}

// Names of the classes that are the engine's, and of a file that has none.
const (
	NameScope      = "(variables of closures)"
	NameLink       = "(links between objects)"
	NameStore      = "(shared arrays)"
	NameExternal   = "(shared external memory)"
	NameCode       = "(compiled code)"
	NameShapes     = "(hidden classes)"
	NameEngine     = "(other engine data)"
	NameEngineRoot = "(the engine)"
	NameString     = "string"
	NameEval       = "eval"
	NameGlobal     = "globalThis"
)

// Role says what a reference is.
type Role uint8

// Roles of references.
const (
	Internal Role = iota
	// Element is also an entry of a Map, or a property whose key may be data.
	Element
	Property
	Variable
	// Paired leads from the key of a WeakMap to its value.
	Paired
	// Owner leads from the root to what truly owns objects. The root's other edges count only for what no owner reaches.
	Owner
	roleCount
)

// Label names a reference. An Element has a name only if values were asked for.
type Label struct {
	Role Role
	Name string `json:",omitzero"`
	// File is where a variable was declared, if a source map tells.
	File string `json:",omitzero"`
}

// The labels that every graph has.
const (
	Unnamed uint32 = iota
	Item
	WeakMapValue
	ToOwner
	// ToScope leads from a closure to its scope, and ToOuter from there to the next.
	ToScope
	ToOuter
	ToPrototype
)

// New returns a graph with no node yet.
func New(space *scratch.Space) *Graph {
	return &Graph{Space: space, Huge: map[uint32]uint64{}, Labels: []Label{
		Unnamed: {}, Item: {Role: Element}, WeakMapValue: {Role: Paired}, ToOwner: {Role: Owner},
		ToScope: {Name: "context"}, ToOuter: {Name: "previous"}, ToPrototype: {Role: Property, Name: "__proto__"},
	}}
}

// AddClass returns the number of a new class.
func (g *Graph) AddClass(c Class) uint32 {
	g.Classes = append(g.Classes, c)
	return uint32(len(g.Classes) - 1)
}

// AddLabel returns the number of a new label.
func (g *Graph) AddLabel(l Label) uint32 {
	g.Labels = append(g.Labels, l)
	return uint32(len(g.Labels) - 1)
}

// Reserve makes room for more nodes and edges.
func (g *Graph) Reserve(nodes, edges int) {
	g.Class, g.Size, g.First = scratch.Grow(g.Space, g.Class, nodes), scratch.Grow(g.Space, g.Size, nodes), scratch.Grow(g.Space, g.First, nodes+1)
	g.To, g.Label = scratch.Grow(g.Space, g.To, edges), scratch.Grow(g.Space, g.Label, edges)
}

// AddEdge adds an edge from the node that is added next.
func (g *Graph) AddEdge(to, label uint32) {
	if len(g.To) == cap(g.To) {
		g.Reserve(0, 1)
	}
	g.To, g.Label = append(g.To, to), append(g.Label, label)
}

// AddNode adds a node, with the edges that were added since the last.
func (g *Graph) AddNode(class uint32, size uint64) {
	if len(g.Class) == cap(g.Class) || len(g.First)+2 > cap(g.First) {
		g.Reserve(1, 0)
	}
	if len(g.First) == 0 {
		g.First = append(g.First, 0)
	}
	if size >= math.MaxUint32 {
		g.Huge[uint32(len(g.Class))], size = size, math.MaxUint32
	}
	g.Class, g.Size, g.First = append(g.Class, class), append(g.Size, uint32(size)), append(g.First, uint32(len(g.To)))
}

// Len returns the number of nodes.
func (g *Graph) Len() int { return len(g.Class) }

// SizeOf returns a node's own bytes.
func (g *Graph) SizeOf(node uint32) uint64 {
	if size := g.Size[node]; size != math.MaxUint32 {
		return uint64(size)
	}
	return g.Huge[node]
}

// KindOf returns the kind of a node's class.
func (g *Graph) KindOf(node uint32) Kind { return g.Classes[g.Class[node]].Kind }

// Follow returns where a node's edge with a label leads, or 0.
func (g *Graph) Follow(node, label uint32) uint32 {
	for edge := g.First[node]; edge < g.First[node+1]; edge++ {
		if g.Label[edge] == label {
			return g.To[edge]
		}
	}
	return 0
}

// NameModules gives each class of modules the file of a closure that was made in it. A scope does not know its own.
func (g *Graph) NameModules() {
	tried, passed := make([]bool, len(g.Classes)), map[uint32]bool{0: true}
	for node, class := range g.Class {
		function := &g.Classes[class]
		if tried[class] || function.Kind != Function || function.File == "" || function.File == NameEval {
			continue
		}
		tried[class] = true
		for scope := g.Follow(uint32(node), ToScope); !passed[scope]; scope = g.Follow(scope, ToOuter) {
			passed[scope] = true
			if module := &g.Classes[g.Class[scope]]; module.Kind == Module {
				module.File = cmp.Or(module.File, function.File)
				break
			}
		}
	}
}

// HideValues drops all that may be a program's data.
func (g *Graph) HideValues() {
	g.Text = nil
	for n := range g.Classes {
		g.Classes[n].Private = ""
	}
	for n := range g.Labels {
		if g.Labels[n].Role == Element {
			g.Labels[n].Name = ""
		}
	}
}

// Validate checks that every number leads somewhere, so that the graph can be used without more checks.
func (g *Graph) Validate() error {
	if g.Len() == 0 || len(g.Labels) <= int(ToPrototype) || int64(len(g.To)) >= math.MaxUint32 {
		return fmt.Errorf("it has %d objects and %d references", g.Len(), len(g.To))
	}
	for _, class := range g.Classes {
		if class.Kind >= kindCount {
			return fmt.Errorf("a class is of the unknown kind %d", class.Kind)
		}
	}
	for _, label := range g.Labels {
		if label.Role >= roleCount {
			return fmt.Errorf("a reference has the unknown role %d", label.Role)
		}
	}
	for node, class := range g.Class {
		const largest = 1 << 48
		if int(class) >= len(g.Classes) || g.SizeOf(uint32(node)) > largest {
			return fmt.Errorf("object %d has no class, or an impossible size", node)
		}
	}
	for edge, to := range g.To {
		if int(to) >= g.Len() || int(g.Label[edge]) >= len(g.Labels) {
			return fmt.Errorf("reference %d leads nowhere, or has no name", edge)
		}
	}
	return nil
}
