package analysis_test

import (
	"testing"

	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/profile"
)

func TestRoutesAddUpOverTraces(t *testing.T) {
	b := analysistest.New().Run(6, "main;shared").Run(1, "main;other")
	check(t, summary(table(b.Profile, analysis.ByRoute)), "(no route) 7/7")

	for i, request := range [][2]string{{"GET /orders/:id", "a"}, {"GET /orders/:id", "a"}, {"GET /orders/:id", "b"}, {"POST /orders", "c"}, {"", "d"}} {
		attrs := []profile.Attr{{Key: profile.AttrTraceID, Value: request[1]}, {Key: profile.AttrRoute, Value: request[0]}}
		b.Samples.Attrs[i] = b.AttrSet(attrs...)
	}
	check(t, summary(table(b.Profile, analysis.ByRoute)), "(no route) 3/3, GET /orders/:id 3/3, POST /orders 1/1")

	filter := analysis.Filter{Labels: analysis.Labels{{Key: profile.AttrTraceID, Value: "a"}}}
	one, err := filter.Apply(b.Profile)
	if err != nil {
		t.Fatal(err)
	}
	check(t, summary(table(one, analysis.ByRoute)), "GET /orders/:id 2/2")
}
