package originals

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/heap/graph"
)

// In these texts « is where a scope starts, and ^ where its variable e is declared.
func TestDeclarations(t *testing.T) {
	for _, marked := range []string{
		"«function f(e){var e}x.e=1,g=e=>e,h=(t,e)=>e;var a=1,^e=2",
		"«let s='var e',r=/,e/;export const ^e=1",
		"var e;function f«(t,^e){return e}",
		"var e;function f«(t){{let e}let n,^e=1}",
		"var e;g(«^e=>()=>e)",
		"var e;if(t)«{const ^e=`${(e=>e)(1)}`}",
		"function f«({e}){return()=>e}function g(e){}",
		"g(«({e})=>()=>e,function(e){})",
	} {
		start := strings.Index(marked, "«")
		marked = strings.Replace(marked, "«", "", 1)
		want, text := strings.Index(marked, "^"), strings.Replace(marked, "^", "", 1)
		got := -1
		for _, d := range declarations(text, []graph.Variables{{Start: int32(start), Labels: []uint32{0}}}, []graph.Label{{Name: "e"}}) {
			got = int(d.offset)
		}
		if got != want {
			t.Errorf("in %s, e is found at %d, want %d", text, got, want)
		}
	}
}

func FuzzApply(f *testing.F) {
	const inline = "\n//# sourceMappingURL=data:application/json," + `%7B%22version%22:3,%22sources%22:[%22a.ts%22],%22sourcesContent%22:[%22let%20long%22],%22mappings%22:%22AAAA,IAAI%22%7D`
	f.Add("let e=()=>e", int32(0), int32(6))
	f.Add("}}let e", int32(-5), int32(1<<30))
	f.Fuzz(func(t *testing.T, text string, scope, function int32) {
		g := graph.New(nil)
		g.AddClass(graph.Class{Kind: graph.Root})
		class, label := g.AddClass(graph.Class{Kind: graph.Function, Name: "e"}), g.AddLabel(graph.Label{Role: graph.Variable, Name: "e"})
		g.Scripts = []*graph.Script{{
			File: "/a.js", Text: text + inline,
			Made: []graph.Made{{Class: class, Name: "e", Start: function, IsPlaced: true}}, Scopes: []graph.Variables{{Start: scope, Labels: []uint32{label}}},
		}}
		Apply(g, nil)
		if name := g.Labels[label].Name; name == "" || text == "let e=()=>e" && scope == 0 && name != "long" {
			t.Errorf("the variable is named %q", name)
		}
	})
}
