package e2e

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// checkLabelled holds the labels of samples against the least share that must have one.
func checkLabelled(t *testing.T, what string, v testenv.Verdicts, least float64) {
	t.Helper()
	t.Logf("%s: %d right, %d missing, %d wrong", what, v.Right, v.Missing, len(v.Wrong))
	if len(v.Wrong) > testenv.MostByChance(v.Count(), 0.001) || v.Missing > testenv.MostByChance(v.Count(), 1-least) {
		t.Errorf("%s: of %d samples, %d have none, and these are wrong: %s", what, v.Count(), v.Missing, v.Wrong)
	}
}

// bench/requests has every service on every version.
func TestSamplesHaveTheirRouteAndSpan(t *testing.T) {
	for _, c := range []struct {
		service string
		setting setting
		traced  bool
	}{
		{service: "http", setting: staticBuild.of("20")},
		{service: "express", setting: sharedBuild.of("26"), traced: true},
		{service: "express4", setting: sharedBuild.of("20"), traced: true},
		{service: "fastify", setting: staticBuild.of("22"), traced: true},
		{service: "koa", setting: sharedBuild.of("22")},
		{service: "hono", setting: staticBuild.of("26")},
		{service: "nest", setting: sharedBuild.of("24")},
		{service: "next", setting: staticBuild.of("24"), traced: true},
		{service: "styles", setting: sharedBuild.of("22")},
		{service: "traps", setting: sharedBuild.of("24")},
	} {
		t.Run(c.service+"-"+c.setting.String(), func(t *testing.T) {
			const enough = 400
			service, path := testenv.ServiceNamed(c.service), filepath.Join(scratch(t), "out.jsprof")
			server := service.Start(t, c.setting.node(t), c.traced)
			start(t, c.setting.jsprof(t, "record", "--requests", "--rate", "2000", "-o", path, "--pid", strconv.Itoa(server.PID())))
			score, truth, err := service.Measure(server, enough, func() (*profile.Profile, error) { return format.ReadFile(path) })
			if err != nil {
				t.Fatal(err)
			}
			if score.Leaks != nil {
				t.Errorf("labels hold values of URLs: %q", score.Leaks)
			}
			if service.Unsure {
				checkLabelled(t, "routes", score.Routes, 0)
				return
			}
			checkLabelled(t, "routes", score.Routes, 0.99)
			if c.traced {
				checkLabelled(t, "spans", score.Spans, 0.99)
			}
			testenv.CheckShare(t, service.Order, score.Orders, score.Work, truth.OrderShare())
		})
	}
}
