package reach

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
)

// src/objects/script.tq, debug-objects.tq, shared-function-info.tq and name.tq
const (
	scriptSource, scriptName, scriptLineOffset = 8, 16, 24
	debugInfoScript                            = 24
	sharedData                                 = 8
	uncompiledName, uncompiledStart            = 8, 16
	symbolDescription                          = 16
)

// longestName is the most characters that are kept of a name.
const longestName = 200

// names hands out labels and classes during the trace, and puts them into words after it.
//
// A key can be a program's data, as in sessions[token]. So it is shown only if a script or V8 itself spells it out.
type names struct {
	*tracer
	withValues bool
	// worker numbers the isolate that is being traced.
	worker int
	source uint32

	keys      map[keyUse]uint32
	variables map[heap.Value]string
	byName    map[graph.Class]uint32
	unnamed   []unnamed
	scripts   []heap.Value
	// firstContexts has the context of one closure of each class, and mapped the scripts that the graph keeps.
	firstContexts map[uint32]heap.Value
	mapped        map[heap.Value]*graph.Script

	// spelled has the words in question, and is true for those that a script has.
	spelled      map[string]bool
	ofPrototypes map[heap.Value]className
}

type keyUse struct {
	key     heap.Value
	inTable bool
}

type unnamed struct {
	*shape
	keys []heap.Value
}

// className comes from a function, or from a Symbol.toStringTag, which can be any string.
type className struct {
	name string
	// shared is the function's SharedFunctionInfo.
	shared, tag heap.Value
}

func newNames(t *tracer, withValues bool) *names {
	return &names{
		tracer: t, withValues: withValues, source: t.g.AddLabel(graph.Label{Name: "source"}),
		keys: map[keyUse]uint32{}, variables: map[heap.Value]string{}, byName: map[graph.Class]uint32{},
		firstContexts: map[uint32]heap.Value{}, mapped: map[heap.Value]*graph.Script{},
		spelled: map[string]bool{}, ofPrototypes: map[heap.Value]className{},
	}
}

// fixed returns a class whose name is known already.
func (n *names) fixed(kind graph.Kind, name string) uint32 {
	class := graph.Class{Kind: kind, Name: name}
	number, known := n.byName[class]
	if !known {
		number = n.g.AddClass(class)
		n.byName[class] = number
	}
	return number
}

// module returns a class for the top level of one file.
func (n *names) module() uint32 {
	return n.g.AddClass(graph.Class{Kind: graph.Module, Worker: n.worker})
}

// key returns the label of a property. The keys of a table are taken for data without a look.
func (n *names) key(key heap.Value, inTable bool) uint32 {
	if inTable && !n.withValues {
		return graph.Item
	}
	use := keyUse{key: key, inTable: inTable}
	if n.keys[use] == 0 {
		n.keys[use] = n.g.AddLabel(graph.Label{Role: graph.Element})
	}
	return n.keys[use]
}

// variable returns a new label, since a source map may give each scope's variable of one name another.
func (n *names) variable(name heap.Value) uint32 {
	if _, known := n.variables[name]; !known {
		n.variables[name] = n.text(name, longestName)
	}
	return n.g.AddLabel(graph.Label{Role: graph.Variable, Name: n.variables[name]})
}

// text returns the start of a string, or "" for anything else.
func (n *names) text(s heap.Value, limit int) string { return n.objects.Still(s, limit).String() }

// word returns a key as a script would spell it, and the string that it has that from.
func (n *names) word(key heap.Value) (word string, from heap.Value) {
	if n.objects.TypeOf(key) == spaces.Symbol {
		key = n.objects.Field(key, symbolDescription)
	}
	return n.text(key, longestName), key
}

// shown returns a key's name, and whether the program's code has it.
func (n *names) shown(key heap.Value) (name string, public bool) {
	name, from := n.word(key)
	// What lies outside the pages is in read-only space, which only V8 fills.
	public = name != "" && (n.bytesOf(from) == nil || n.allSpelled(name, from != key))
	if from != key && !strings.HasPrefix(name, "#") {
		name = "[" + name + "]"
	}
	return name, public
}

// allSpelled allows a symbol's description to have several words, as in "nodejs.util.inspect.custom".
func (n *names) allSpelled(name string, isSymbol bool) bool {
	if !isSymbol {
		return n.spelled[name]
	}
	return !slices.ContainsFunc(wordsOf(name), func(word string) bool { return !n.spelled[word] })
}

func inWord(r rune) bool {
	return r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' || r == '_' || r == '$' || r >= 0x80
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !inWord(r) })
}

func (n *names) resolve() {
	ask := func(key heap.Value) {
		name, _ := n.word(key)
		for _, word := range wordsOf(name) {
			// A number is never a name, though every script has some.
			if word[0] > '9' || word[0] == '$' {
				n.spelled[word] = false
			}
		}
	}
	for use := range n.keys {
		if !use.inTable {
			ask(use.key)
		}
	}
	classes := make([]className, len(n.unnamed))
	for i, o := range n.unnamed {
		classes[i] = n.classOfShape(o.shape)
		ask(classes[i].tag)
	}
	n.readScripts(n.nameFunctions())

	labels := make(map[heap.Value][2]string, len(n.keys))
	for use, label := range n.keys {
		name, public := n.shown(use.key)
		switch {
		case public && !use.inTable:
			n.g.Labels[label], labels[use.key] = graph.Label{Role: graph.Property, Name: name}, [2]string{name, name}
		case n.withValues:
			n.g.Labels[label].Name = name
			if !use.inTable {
				labels[use.key] = [2]string{"", name}
			}
		}
	}
	for i, o := range n.unnamed {
		n.g.Classes[o.class] = n.classOf(o, classes[i], labels)
		n.noteInstances(o.class, classes[i].shared)
	}
}

// classOf is given each key's public and private name.
func (n *names) classOf(o unnamed, from className, labels map[heap.Value][2]string) graph.Class {
	class := graph.Class{Kind: graph.Object, Name: cmp.Or(from.name, "Object")}
	switch tag := n.text(from.tag, longestName); {
	case o.Type == n.Types.GlobalObject:
		class = graph.Class{Kind: graph.Global, Name: graph.NameGlobal}
	case o.Type == n.Types.GlobalProxy:
		class = graph.Class{Kind: graph.Link, Name: graph.NameLink}
	case o.Type == n.Types.Proxy:
		class.Name = "Proxy"
	case o.Type == n.Types.BoundFunction:
		class.Name = "(bound function)"
	case tag != "" && (n.bytesOf(from.tag) == nil || n.allSpelled(tag, true)):
		class.Name = tag
	case tag != "" && n.withValues:
		class.Private = tag
	case class.Name == "Object" && o.Type == spaces.PlainObject && !n.objects.IsDictionaryMap(o.m):
		var keys [2][]string
		for _, key := range o.keys {
			keys[0], keys[1] = append(keys[0], labels[key][0]), append(keys[1], labels[key][1])
		}
		class = graph.ShapeOf(keys[0], keys[1])
	}
	return class
}

// classOfShape follows JSReceiver::GetConstructorName, so that counts are those of V8's own snapshots.
func (n *names) classOfShape(s *shape) className {
	const flags2, newTargetIsBase, flags3, isPrototype = 12, 1 << 24, 16, 1 << 20
	objects, m := n.objects, s.m
	if objects.Uint32(m, flags3)&isPrototype != 0 {
		// A prototype has its map to itself, and its own tag counts.
		if own := n.ownClassName(s.first); own.tag != 0 {
			return own
		}
	} else if objects.Uint32(m, flags2)&newTargetIsBase != 0 {
		if base := n.baseConstructor(m); base.name != "" {
			return base
		}
	}
	return n.classOfPrototype(objects.Field(m, mapPrototype), 0)
}

// baseConstructor names the function that makes a map's objects, which for a subclass is the one at the base.
func (n *names) baseConstructor(m heap.Value) className {
	const longest = 1 << 11
	// A map that was made from another points to that in place of its constructor.
	constructor := n.objects.Field(m, mapConstructor)
	for steps := 0; steps < longest && n.objects.TypeOf(constructor) == n.Types.Map; steps++ {
		constructor = n.objects.Field(constructor, mapConstructor)
	}
	return n.nameOfConstructor(constructor)
}

func (n *names) classOfPrototype(prototype heap.Value, depth int) className {
	const deepest = 64
	objects := n.objects
	found, known := n.ofPrototypes[prototype]
	if t := objects.TypeOf(prototype); known || t == heap.NoType || t <= n.Types.Proxy || depth > deepest {
		return found
	}
	found = n.ownClassName(prototype)
	if found == (className{}) {
		found = n.classOfPrototype(objects.Field(objects.Map(prototype), mapPrototype), depth+1)
	}
	n.ofPrototypes[prototype] = found
	return found
}

func (n *names) ownClassName(o heap.Value) (found className) {
	for key, slot := range n.objects.Properties(o) {
		switch word, from := n.word(key); {
		case word == "constructor" && from == key:
			constructor := n.nameOfConstructor(n.objects.Load(slot))
			found.name, found.shared = constructor.name, constructor.shared
		case word == "Symbol.toStringTag" && from != key && n.objects.TypeOf(n.objects.Load(slot)) < spaces.Symbol:
			found.tag = n.objects.Load(slot)
		}
	}
	return found
}

func (n *names) nameOfConstructor(function heap.Value) className {
	if t := n.objects.TypeOf(function); t < n.Types.FirstFunction || t > n.Types.LastFunction {
		return className{}
	}
	shared := n.objects.Field(function, n.FunctionShared)
	if name, _ := n.readShared(shared); name != "Object" && name != "" {
		return className{name: name, shared: shared}
	}
	return className{}
}

// readShared returns a function's name, and its start in its script.
func (n *names) readShared(shared heap.Value) (name string, start int32) {
	objects := n.objects
	named := objects.Field(shared, n.SharedName)
	if s, info := n.open(named); s != nil && s.Type == n.Types.ScopeInfo {
		parts := n.Scope(info)
		read := func(at uint64) string { return n.text(field(info, cmp.Or(at, parts.Size)), longestName) }
		return cmp.Or(read(parts.Name), read(parts.InferredName)), field(info, cmp.Or(parts.Position, parts.Size)).Smi()
	}
	// A function that was never compiled has the rest in its UncompiledData.
	name, data := n.text(named, longestName), objects.Field(shared, sharedData)
	if inferred := objects.Field(data, uncompiledName); objects.TypeOf(inferred) < spaces.Symbol && n.scriptOf(shared) != 0 {
		return cmp.Or(name, n.text(inferred, longestName)), int32(objects.Uint32(data, uncompiledStart))
	}
	return name, 0
}

func (n *names) scriptOf(shared heap.Value) heap.Value {
	objects := n.objects
	script := objects.Field(shared, n.SharedScript)
	if objects.TypeOf(script) == n.Types.DebugInfo {
		script = objects.Field(script, debugInfoScript)
	}
	return objects.As(script, n.Types.Script)
}

// placed is a class that starts at an offset in its script.
type placed struct {
	class uint32
	name  string
	start int32
}

// nameFunctions returns, by script, the classes that still need their lines.
func (n *names) nameFunctions() map[heap.Value][]placed {
	byScript := map[heap.Value][]placed{}
	for key, number := range n.functions {
		name, start := n.readShared(key.shared)
		script, class := n.scriptOf(key.shared), &n.g.Classes[number]
		class.Name = cmp.Or(name, "(anonymous)")
		switch {
		case key.kind == graph.Object:
			class.Name = "call of " + class.Name
		case script == 0 && name == "":
			// Such are the functions that resolve a promise, or resume an await.
			*class = graph.Class{Kind: graph.Link, Name: graph.NameLink}
		}
		if script != 0 {
			byScript[script] = append(byScript[script], placed{class: number, name: cmp.Or(name, "(anonymous)"), start: start})
		}
	}
	return byScript
}

// readScripts reads each script once, for its words and its lines.
func (n *names) readScripts(classes map[heap.Value][]placed) {
	const longest = 256 << 20
	objects := n.objects
	for _, script := range n.scripts {
		file := graph.ScriptName(n.text(objects.Field(script, scriptName), heap.MaxName))
		source := objects.Still(objects.Field(script, scriptSource), longest)
		// Code from eval and the like was itself made at run time.
		if file != "" && file != "data:" && file != "evalmachine.<anonymous>" {
			text := source.String()
			n.noteWords(text)
			n.keepIfMapped(script, file, text, classes[script])
		}
		inScript := classes[script]
		slices.SortFunc(inScript, func(a, b placed) int { return cmp.Compare(a.start, b.start) })
		line, at, size := 1+objects.Field(script, scriptLineOffset).Smi(), 0, len(source.Bytes)/source.Width()
		for _, p := range inScript {
			for ; at < min(int(p.start), size); at++ {
				if endsLine(source, at, size) {
					line++
				}
			}
			class := &n.g.Classes[p.class]
			if class.File = cmp.Or(file, graph.NameEval); size > 0 {
				class.Line = line
			}
		}
	}
}

func endsLine(source site.Text, at, size int) bool {
	c := source.At(at)
	return c == '\n' || c == '\u2028' || c == '\u2029' || c == '\r' && (at+1 == size || source.At(at+1) != '\n')
}

func (n *names) noteWords(text string) {
	start := 0
	for at := range len(text) + 1 {
		if at < len(text) && inWord(rune(text[at])) {
			continue
		}
		if at > start {
			if seen, asked := n.spelled[text[start:at]]; asked && !seen {
				n.spelled[strings.Clone(text[start:at])] = true
			}
		}
		start = at + 1
	}
}
