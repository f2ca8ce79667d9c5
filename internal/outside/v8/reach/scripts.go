package reach

import (
	"slices"
	"strings"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/outside/v8/heap"
)

// keepIfMapped adds a script of the program's own to the graph, if it names a source map.
func (n *names) keepIfMapped(script heap.Value, file, text string, functions []placed) {
	if strings.HasPrefix(file, "node:") || strings.Contains(file, "node_modules") || !strings.Contains(text, "sourceMappingURL=") {
		return
	}
	kept := &graph.Script{File: file, Text: text, LineOffset: n.objects.Field(script, scriptLineOffset).Smi()}
	for _, f := range functions {
		kept.Made = append(kept.Made, graph.Made{Class: f.class, Name: f.name, Start: f.start, IsPlaced: true})
		n.addScopes(kept, n.firstContexts[f.class])
	}
	n.g.Scripts, n.mapped[script] = append(n.g.Scripts, kept), kept
}

// addScopes adds a context's scope and those around it. A scope does not know its own script.
func (n *names) addScopes(script *graph.Script, context heap.Value) {
	for b := n.bytesOf(context); ; b = n.bytesOf(field(b, contextPrevious)) {
		sc := n.scopes[field(b, contextScope)]
		if sc == nil || sc.listed {
			return
		}
		sc.listed = true
		labels := slices.DeleteFunc(slices.Clone(sc.labels), func(label uint32) bool { return n.g.Labels[label].Role != graph.Variable })
		for _, export := range sc.exports {
			labels = append(labels, export.label)
		}
		if sc.start >= 0 {
			script.Scopes = append(script.Scopes, graph.Variables{Start: sc.start, Labels: labels, Class: sc.ownClass})
		}
	}
}

// noteInstances lists a class under the script of its constructor.
func (n *names) noteInstances(class uint32, shared heap.Value) {
	if script := n.mapped[n.scriptOf(shared)]; script != nil {
		name, start := n.readShared(shared)
		script.Made = append(script.Made, graph.Made{Class: class, Name: name, Start: start})
	}
}
