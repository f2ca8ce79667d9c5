package census

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
)

// way stands for the objects of one class that are held alike: their shortest paths have the same first and last name.
type way struct {
	wayKey
	// from and label are the last step to the first of these objects.
	from, label uint32
	first       uint32

	count, self, retained int64
	// ofModules is the part of retained that modules' variables hold.
	ofModules int64
}

// weight is the bytes that a way is to blame for. One that happens to dominate a module
// is credited with all its variables, and with the objects of its own class among them.
func (w *way) weight() int64 { return max(w.retained-w.ofModules, w.self) }

// wayKey has numbers of classes and of holders. Holder 0 is none.
type wayKey struct {
	class, origin, holder uint32
	// via is the class of a step that has no name and must not be mistaken: a closure, or a root.
	via uint32
}

// ways sorts nodes into ways by a breadth-first search, which starts from what a program's author can name.
type ways struct {
	*graph.Graph
	// classes has one for each name, and merged leads there from the graph's.
	classes []graph.Class
	merged  []uint32

	all     []way
	byKey   map[wayKey]uint32
	holders []string
	byText  map[string]uint32
	// recent spares most nodes a look-up.
	recent []step
	// of is by node, and 0 for one that was not reached.
	of []uint32
}

type step struct{ from, label, class, to uint32 }

func findWays(g *graph.Graph) *ways {
	w := &ways{
		Graph: g, all: []way{{}}, byKey: map[wayKey]uint32{}, holders: []string{""}, byText: map[string]uint32{"": 0},
		recent: make([]step, 1<<14), of: scratch.Make[uint32](g.Space, g.Len()),
	}
	w.mergeClasses()
	queue := scratch.Make[uint32](g.Space, g.Len())[:0]
	var putOff []uint32
	next, throughEngine := 0, false
	spread := func() {
		for ; next < len(queue); next++ {
			node := queue[next]
			from := w.of[node]
			if !throughEngine && w.classes[w.all[from].class].Kind == graph.Engine {
				putOff = scratch.Append(g.Space, putOff, node)
				continue
			}
			queue = w.expand(queue, node)
		}
	}
	for _, node := range append(w.starts(), 0) {
		if node == 0 {
			queue = w.claimExports(queue)
			spread()
		}
		if w.of[node] == 0 {
			w.of[node], queue = w.wayOf(0, graph.Unnamed, node), append(queue, node)
		}
	}
	spread()
	throughEngine = true
	for _, node := range putOff {
		queue = w.expand(queue, node)
	}
	spread()
	scratch.Free(g.Space, queue, putOff)
	return w
}

func (w *ways) expand(queue []uint32, node uint32) []uint32 {
	for edge := w.First[node]; edge < w.First[node+1]; edge++ {
		if to := w.To[edge]; w.of[to] == 0 {
			w.of[to], queue = w.wayOf(w.of[node], w.Label[edge], to), append(queue, to)
		}
	}
	return queue
}

// claimExports has each CommonJS module hold its own exports, which those that require it would else reach as soon.
func (w *ways) claimExports(starts []uint32) []uint32 {
	queue := starts
	for _, node := range starts {
		for edge := w.First[node]; edge < w.First[node+1]; edge++ {
			if to, label := w.To[edge], w.Label[edge]; w.of[to] == 0 && w.Labels[label].Role == graph.Variable && w.Labels[label].Name == "exports" {
				w.of[to], queue = w.wayOf(w.of[node], label, to), append(queue, to)
			}
		}
	}
	return queue
}

// mergeClasses gives one class to all of a name. A module that was loaded again and again is no place to start from.
func (w *ways) mergeClasses() {
	instances := make([]int, len(w.Classes))
	for _, class := range w.Class {
		instances[class]++
	}
	const few = 2
	ofFile := map[graph.Class]int{}
	for n, class := range w.Classes {
		if class.Kind == graph.Module {
			ofFile[class] += instances[n]
		}
	}
	numbers := map[graph.Class]uint32{}
	w.merged = make([]uint32, len(w.Classes))
	for n, class := range w.Classes {
		if class.Kind == graph.Scope || class.Kind == graph.Module && (instances[n] > 1 || ofFile[class] > few || class.File == "") {
			class = graph.Class{Kind: graph.Scope, Name: graph.NameScope}
		}
		class.Name, class.Private = cmp.Or(class.Private, class.Name), ""
		number, known := numbers[class]
		if !known {
			number = uint32(len(w.classes))
			numbers[class], w.classes = number, append(w.classes, class)
		}
		w.merged[n] = number
	}
}

// starts returns the modules' scopes and the global objects, the program's own first.
func (w *ways) starts() (nodes []uint32) {
	for node, class := range w.Class {
		if kind := w.classes[w.merged[class]].Kind; node > 0 && (kind == graph.Module || kind == graph.Global) {
			nodes = append(nodes, uint32(node))
		}
	}
	rank := func(class *graph.Class) int {
		switch {
		case strings.HasPrefix(class.File, "node:"):
			return 3
		case strings.Contains(class.File, "node_modules"):
			return 2
		case class.Kind == graph.Global:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(nodes, func(a, b uint32) int {
		x, y := &w.classes[w.merged[w.Class[a]]], &w.classes[w.merged[w.Class[b]]]
		return cmp.Or(rank(x)-rank(y), strings.Compare(x.File, y.File))
	})
	return nodes
}

// wayOf returns the way of a node that is first reached by a label from a node of another.
func (w *ways) wayOf(from, label, node uint32) uint32 {
	class := w.merged[w.Class[node]]
	recent := &w.recent[(from*0x9e3779b1^label*0x85ebca6b^class*0xc2b2ae35)>>18]
	if recent.from == from && recent.label == label && recent.class == class && recent.to != 0 {
		return recent.to
	}
	key := w.all[from].wayKey
	if text := w.holderText(from, label); text != "" {
		if _, known := w.byText[text]; !known {
			w.byText[text], w.holders = uint32(len(w.holders)), append(w.holders, text)
		}
		key.holder = w.byText[text]
		key.origin = cmp.Or(key.origin, key.holder)
		// Few of the program's own closures lie on a way, so they are kept apart to its end.
		if via := &w.classes[key.via]; via.Kind != graph.Function || w.Labels[label].Role != graph.Variable && !isOwn(via) {
			key.via = 0
		}
	} else if owner := &w.classes[key.class]; from != 0 && (owner.Kind == graph.Function && label == graph.ToScope || key.origin == 0 && (owner.Kind >= graph.Engine || owner.Kind == graph.Global)) {
		key.via = key.class
	}
	if key.class = class; w.classes[class].Kind == graph.Engine {
		// Nobody asks which variable holds a hidden class, and the ways would be countless.
		key = wayKey{class: class}
	}
	to, known := w.byKey[key]
	if !known {
		to = uint32(len(w.all))
		w.byKey[key], w.all = to, append(w.all, way{wayKey: key, from: from, label: label, first: node})
	}
	*recent = step{from: from, label: label, class: class, to: to}
	return to
}

func isOwn(function *graph.Class) bool {
	return function.File != "" && !strings.HasPrefix(function.File, "node:") && !strings.Contains(function.File, "node_modules")
}

// holderText names a step, as in "Registry.byId" or "server.js: registry". It is empty for one that has no name.
func (w *ways) holderText(from, label uint32) string {
	owner, l := &w.classes[w.all[from].class], w.Labels[label]
	switch {
	case from == 0:
		return ""
	case l.Role == graph.Variable && owner.Kind == graph.Module && owner.Worker > 0:
		return "a worker's " + graph.ShortFile(cmp.Or(l.File, owner.File)) + ": " + l.Name
	case l.Role == graph.Variable && owner.Kind == graph.Module:
		return graph.ShortFile(cmp.Or(l.File, owner.File)) + ": " + l.Name
	case l.Role == graph.Variable:
		return l.Name
	case l.Role == graph.Property && owner.Kind.Visible():
		return owner.Title() + "." + l.Name
	case l.Role == graph.Paired:
		return "(its value in a WeakMap)"
	case l.Role == graph.Internal && l.Name == "source":
		return "(the source of a script)"
	}
	return ""
}

// path puts a way into words, from its root on.
func (w *ways) path(end uint32) []string {
	var chain []uint32
	for at := end; at != 0; at = w.all[at].from {
		chain = append(chain, at)
	}
	slices.Reverse(chain)
	var path []string
	for n, at := range chain {
		class, next := &w.classes[w.all[at].class], ""
		var label graph.Label
		if n+1 < len(chain) {
			next, label = w.holderText(at, w.all[chain[n+1]].label), w.Labels[w.all[chain[n+1]].label]
		}
		switch {
		case class.Kind == graph.Root && class.Name != "":
			path = append(path[:0], class.Name)
		case class.Kind == graph.Engine && at != end:
			path = append(path[:0], graph.NameEngineRoot)
		case label.Role == graph.Property && next != "" && len(path) == 1 && strings.HasSuffix(path[0], ": exports"):
			// Such is a variable that TypeScript or Babel has exported.
			path[0], next = path[0]+"."+label.Name, ""
		case label.Role == graph.Property && next != "":
		case label.Role == graph.Element && label.Name != "":
			path = append(path, class.Title()+"["+label.Name+"]")
		case class.Kind.Visible(), at == end:
			path = append(path, class.Title())
		}
		if next != "" {
			path = append(path, next)
		}
	}
	const head, tail = 5, 8
	if path = shortenTimers(slices.Compact(path)); len(path) > head+tail+1 {
		path = slices.Concat(path[:head], []string{"…"}, path[len(path)-tail:])
	}
	return path
}

// shortenTimers leaves out the lists in which Node keeps its timers.
func shortenTimers(path []string) []string {
	timer := slices.IndexFunc(path, func(step string) bool { return step == "Timeout" || strings.HasPrefix(step, "Timeout._onTimeout") })
	if timer <= 0 {
		return path
	}
	if thread, _, ok := strings.Cut(path[0], "node:internal/timers: "); ok {
		return slices.Concat([]string{"(" + thread + "active timers)"}, path[timer:])
	}
	return path
}
