package heapfile

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/internal/heap/graph"
)

// The numbers of node types and edge types follow these lists.
const snapshotMeta = `"meta":{"node_fields":["type","name","id","self_size","edge_count","detachedness"],` +
	`"node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic","concatenated string","sliced string","symbol","bigint","object shape"],` +
	`"string","number","number","number","number"],"edge_fields":["type","name_or_index","to_node"],` +
	`"edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"string_or_number","node"],` +
	`"trace_function_info_fields":[],"trace_node_fields":[],"sample_fields":[],"location_fields":["object_index","script_id","line","column"]}`

const nodeFields = 6

const (
	hiddenNode, arrayNode, stringNode, objectNode, codeNode, closureNode = 0, 1, 2, 3, 4, 5
	numberNode, nativeNode, syntheticNode, symbolNode, bigintNode        = 7, 8, 9, 12, 13
	shapeNode                                                            = 14

	contextType, elementType, propertyType, internalType, hiddenType, shortcutType = 0, 1, 2, 3, 4, 5
)

// WriteSnapshot writes a graph as a .heapsnapshot. Strings have their contents only if the graph has.
func WriteSnapshot(w io.Writer, g *graph.Graph) error {
	// An error sticks, until Flush reports it.
	out := bufio.NewWriterSize(w, 1<<20)
	separator := ""
	row := func(numbers ...uint64) {
		b := append(out.AvailableBuffer(), separator...)
		for _, n := range numbers {
			b = append(strconv.AppendUint(b, n, 10), ',')
		}
		_, _ = out.Write(b[:len(b)-1])
		separator = "\n,"
	}
	// The strings are the names, and then the contents of strings. DevTools needs each name to be there once.
	var names []string
	numbers := map[string]uint64{}
	number := func(name string) uint64 {
		if _, known := numbers[name]; !known {
			numbers[name], names = uint64(len(names)), append(names, name)
		}
		return numbers[name]
	}
	types, ofClass, ofLabel := make([]uint64, len(g.Classes)), make([]uint64, len(g.Classes)), make([]uint64, len(g.Labels))
	for n := range g.Classes {
		nodeType, name := exportClass(&g.Classes[n])
		types[n], ofClass[n] = nodeType, number(name)
	}
	for n, label := range g.Labels {
		if label.Role == graph.Paired {
			label.Name = "key -> value pair in WeakMap"
		}
		ofLabel[n] = number(label.Name)
	}
	nextText := uint64(len(names))
	fmt.Fprintf(out, `{"snapshot":{%s,"node_count":%d,"edge_count":%d,"trace_function_count":0},`+"\n"+`"nodes":[`, snapshotMeta, g.Len(), len(g.To))
	for node, class := range g.Class {
		name := ofClass[class]
		if g.Text != nil && types[class] == stringNode {
			name, nextText = nextText, nextText+1
		}
		row(types[class], name, 2*uint64(node)+1, g.SizeOf(uint32(node)), uint64(g.First[node+1]-g.First[node]), 0)
	}
	fmt.Fprint(out, "],\n\"edges\":[")
	separator = ""
	for node := range g.Class {
		for edge := g.First[node]; edge < g.First[node+1]; edge++ {
			kind, named := exportLabel(g.Labels[g.Label[edge]], node == 0)
			name := uint64(edge - g.First[node])
			if named {
				name = ofLabel[g.Label[edge]]
			}
			row(kind, name, nodeFields*uint64(g.To[edge]))
		}
	}
	fmt.Fprint(out, "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[],\n\"strings\":[")
	separator = ""
	text := func(s string) {
		// Invalid UTF-8 is replaced, which is all that can go wrong.
		b, _ := jsontext.AppendQuote(append(out.AvailableBuffer(), separator...), s)
		_, _ = out.Write(b)
		separator = ",\n"
	}
	for _, name := range names {
		text(name)
	}
	for node, class := range g.Class {
		if g.Text != nil && types[class] == stringNode {
			text(g.Text(uint32(node)))
		}
	}
	fmt.Fprint(out, "]}\n")
	return out.Flush()
}

func exportClass(class *graph.Class) (nodeType uint64, name string) {
	switch class.Kind {
	case graph.Object, graph.Global:
		return objectNode, cmp.Or(class.Private, class.Title())
	case graph.Shape:
		// DevTools tells shapes apart by itself.
		return objectNode, "Object"
	case graph.Function:
		return closureNode, class.Title()
	case graph.String:
		return stringNode, "(hidden)"
	case graph.Primitive:
		return cmp.Or(map[string]uint64{"symbol": symbolNode, "bigint": bigintNode}[class.Name], numberNode), class.Name
	case graph.Scope:
		return objectNode, contextName
	case graph.Module:
		return objectNode, modulePrefix + class.File
	case graph.Link:
		return hiddenNode, "system / Cell"
	case graph.Store:
		return arrayNode, ""
	case graph.External:
		return nativeNode, "system / JSArrayBufferData"
	case graph.Root:
		return syntheticNode, class.Name
	case graph.Engine:
	}
	return map[string]uint64{graph.NameCode: codeNode, graph.NameShapes: shapeNode}[class.Name], class.Name
}

func exportLabel(label graph.Label, fromRoot bool) (edgeType uint64, named bool) {
	switch {
	case label.Role == graph.Owner:
		return shortcutType, true
	case label.Role == graph.Variable:
		return contextType, true
	case label.Role == graph.Paired, label.Role == graph.Internal && label.Name != "":
		return internalType, true
	case label.Name != "":
		return propertyType, true
	case label.Role == graph.Element, fromRoot:
		return elementType, false
	}
	return hiddenType, false
}
