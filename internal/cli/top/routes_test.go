package top

import (
	"strconv"
	"testing"

	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/cli/tally"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

// serve adds samples that each have a trace of their own.
func serve(b *analysistest.Builder, n int, route, stack string) {
	for range n {
		b.Run(1, stack)
		trace := profile.Attr{Key: profile.AttrTraceID, Value: strconv.Itoa(len(b.AttrSets))}
		b.Samples.Attrs[b.Samples.Len()-1] = b.AttrSet(profile.Attr{Key: profile.AttrRoute, Value: route}, trace)
	}
}

func TestARouteIsListedAndOpened(t *testing.T) {
	s := newScreen(t)
	serve(s.builder, 30, "GET /orders/:id", "main;price")
	serve(s.builder, 10, "POST /login", "main;hash")
	s.second()
	s.expect(`r routes`)
	s.press("r")
	s.expect(`^>.*75\.0%.*GET /orders/:id`, `25\.0%.*POST /login`)
	s.press("down", "enter")
	s.expect(`, POST /login`, `100\.0%.*hash`, `!price`)
	s.press("esc")
	s.expect(`price`)
}

func TestTraceIDsAreNotKeptForEver(t *testing.T) {
	const perFlush = 1000
	parts := make(chan tally.Part, 1)
	rec := sink.New(profile.Meta{ValueTypes: []profile.ValueType{profile.CPUTime}}, &store{parts: parts})
	for range 2 * maxAttrSets / perFlush {
		serve(&analysistest.Builder{Builder: rec.Builder()}, perFlush, "GET /", "main")
		if err := rec.Flush(); err != nil {
			t.Fatal(err)
		}
		if kept, inPart := len(rec.Builder().AttrSets), len((<-parts).Profile.AttrSets); kept > maxAttrSets || inPart > perFlush+1 {
			t.Fatalf("%d sets of attributes are kept, and a part has %d", kept, inPart)
		}
	}
}
