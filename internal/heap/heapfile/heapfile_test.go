package heapfile

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/jsprof/jsprof/internal/heap/census"
	"github.com/jsprof/jsprof/internal/heap/graph"
)

var graphs = rapid.Custom(func(t *rapid.T) *graph.Graph {
	g, nodes := graph.New(nil), rapid.IntRange(2, 20).Draw(t, "nodes")
	for kind := graph.Root; len(g.Classes) <= int(graph.Root); kind-- {
		g.AddClass(graph.Class{Kind: kind, Name: rapid.StringMatching(`[A-F"\\é]{1,3}`).Draw(t, "class")})
	}
	g.AddLabel(graph.Label{Role: graph.Variable, Name: "v"})
	for node := range nodes {
		for _, to := range rapid.SliceOfN(rapid.IntRange(0, nodes-1), 0, 3).Draw(t, "edges") {
			g.AddEdge(uint32(to), rapid.SampledFrom([]uint32{graph.Unnamed, graph.Item, graph.ToScope, graph.ToPrototype + 1}).Draw(t, "label"))
		}
		g.AddNode(min(uint32(node), 1)*rapid.Uint32Range(1, uint32(graph.Root)).Draw(t, "class"), rapid.Uint64Range(0, 1<<36).Draw(t, "size"))
	}
	if rapid.Bool().Draw(t, "values") {
		g.Text = func(node uint32) string { return string(rune('a' + node)) }
	}
	return g
})

func written(write func(io.Writer, *graph.Graph) error, g *graph.Graph) []byte {
	var file bytes.Buffer
	if err := write(&file, g); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func read(file []byte) (*graph.Graph, error) {
	return Read(bufio.NewReader(bytes.NewReader(file)), nil, true)
}

func TestRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := graphs.Draw(t, "graph")
		want, capture := census.Take(g), written(WriteCapture, g)
		again, err := read(capture)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, census.Take(again), cmpopts.IgnoreUnexported(census.Row{}), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if _, err := read(capture[:rapid.IntRange(0, len(capture)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a cut capture is accepted")
		}
		if again, err = read(written(WriteSnapshot, g)); err != nil {
			t.Fatal(err)
		}
		if got := census.Take(again); got.Used != want.Used || got.External != want.External {
			t.Fatalf("a snapshot has %d bytes, %d external; want %d and %d", got.Used, got.External, want.Used, want.External)
		}
	})
}

func FuzzRead(f *testing.F) {
	for seed := range 4 {
		f.Add(written(WriteCapture, graphs.Example(seed)))
		f.Add(written(WriteSnapshot, graphs.Example(seed)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		g, err := read(file)
		if err != nil {
			return
		}
		if err := g.Validate(); err != nil {
			t.Fatal(err)
		}
		c := census.Take(g)
		census.Compare(&census.Census{}, c)
		written(WriteSnapshot, g)
	})
}

// The checksums keep FuzzRead from a capture's nodes.
func FuzzNodes(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 0, 9, 8, 0, 1, 'x'})
	f.Fuzz(func(_ *testing.T, block []byte) {
		g, texts := graph.New(nil), &textTable{}
		g.Classes, g.Text = graphs.Example(0).Classes, texts.at
		if readNodes(g, block, texts) && g.Validate() == nil {
			census.Take(g)
		}
	})
}
