package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func (r *recording) checkStalls(t *testing.T, truth map[string]float64) {
	t.Helper()
	got := map[string]analysis.Stalls{}
	for _, group := range analysis.GroupStalls(r.Profile, nil) {
		name := r.FunctionOf(group.Own).Name
		if _, seen := got[name]; !seen {
			got[name] = group
		}
	}
	for name, milliseconds := range truth {
		group, want, count := got[name], time.Duration(milliseconds*float64(time.Millisecond)), 3
		tooLong := group.Total > want+want/10
		if name == "atStart" {
			// That stall is the whole top level, with Node's own start.
			count, tooLong = 1, group.Longest.Time+group.Total > got["getVersion"].Longest.Time
		}
		if group.Count != count || group.Total < want-want/10 || tooLong || (group.Longest.Detail == profile.StallBlocked) == (name == "hog") {
			t.Errorf("%s: %+v, want %d stalls of %v in all; there are %+v", name, group, count, want, r.markers(profile.MarkerStall))
		}
	}
	if len(truth) < 2 {
		t.Errorf("the program printed %v", truth)
	}
}

func TestStallsAreSeenByDefault(t *testing.T) {
	for s, load := range map[setting]string{sharedBuild.of("20"): "busy", unprivileged.of("26"): "quiet"} {
		t.Run(s.String(), func(t *testing.T) {
			r := s.run(t, workload(t, "stalls.js"), load)
			r.checkStalls(t, r.printedTruth(t))
		})
	}
}

func TestStallsOfAQuietServerAreSeenByAttaching(t *testing.T) {
	eachSampler(t, func(t *testing.T, s setting) {
		command := s.command(t, s.node(t), workload(t, "stalls.js"), "attach")
		input, _ := command.StdinPipe()
		target, path := start(t, command), filepath.Join(scratch(t), "out.jsprof")
		target.line(t)
		recorder := start(t, s.jsprof(t, "record", "-o", path, "--pid", target.pid()))
		await(t, "a reading of the idle loop", func() bool {
			p, err := format.ReadFile(path)
			return err == nil && analysis.HealthOf(p, analysis.Span{To: p.Meta.Duration}) != nil
		})
		fmt.Fprintln(input)
		printed := target.line(t) + "\n" + target.line(t)
		recorder.status()
		r := load(t, path)
		r.Stdout = printed
		r.checkStalls(t, r.printedTruth(t))
	})
}

type health struct {
	Matter, Diagnosis                        string
	Utilization, Running, Queued, Collecting float64
	Blocked, Throttled                       float64
	Pool                                     struct {
		Threads, LongestQueue int
		Full                  float64
	}
}

// health checks the shares that the program has measured of itself.
func (r *recording) health(t *testing.T) health {
	t.Helper()
	var report struct{ Health health }
	if err := json.Unmarshal([]byte(testenv.JSProf(t, "report", r.path, "--json").Stdout), &report); err != nil {
		t.Fatal(err)
	}
	h, truth := report.Health, r.printedTruth(t)
	// The program's figures include its start, before it was known to have a loop.
	for name, share := range map[string]float64{"busy": h.Utilization, "ran": h.Running, "queued": h.Queued} {
		if want := truth[name] / truth["all"]; math.Abs(share-want) > 0.15 {
			t.Errorf("%s: %.2f, want %.2f", name, share, want)
		}
	}
	return h
}

func TestTheReportSaysWhatTheMatterIs(t *testing.T) {
	for matter, s := range map[string]setting{
		"cpu": withoutPerf.of("24"), "blocking": unprivileged.of("20"), "awaiting": sharedBuild.of("22"),
		"pool": sharedBuild.of("24"), "collection": staticBuild.of("26"),
	} {
		t.Run(matter, func(t *testing.T) {
			h := s.run(t, "--expose-gc", "--single-threaded-gc", workload(t, "matters.js"), matter).health(t)
			// On a full machine, starvation really is the matter.
			starved := h.Matter == "starvation" && h.Queued > h.Running/2 && h.Running > 0.1
			if h.Matter != matter && !starved || h.Diagnosis == "" {
				t.Errorf("got %+v", h)
			}
			if matter == "pool" && (h.Pool.Threads != 4 || h.Pool.LongestQueue != 8 || h.Pool.Full < 0.6) {
				t.Errorf("got %+v, want 8 jobs behind 4 threads", h.Pool)
			}
			if (h.Collecting > h.Running/2) != (matter == "collection") {
				t.Errorf("got %+v", h)
			}
		})
	}
}

func TestAStarvedProgramIsNotBlamed(t *testing.T) {
	testenv.Needs(t, "the right to make a control group")
	group, err := testenv.Limit(0.2)
	if err != nil {
		t.Fatal(err)
	}
	defer group.Remove()
	for _, sampler := range []string{"perf", "ptrace"} {
		t.Run(sampler, func(t *testing.T) {
			path := filepath.Join(scratch(t), "out.jsprof")
			// The limit begins once Node.js has started, as its start would be most of what is measured.
			enter := fmt.Sprintf("--import=data:text/javascript,import fs from 'fs'; fs.writeFileSync('%s/cgroup.procs', '0')", group)
			result := testenv.Run(t, exec.Command(testenv.Binary(t),
				"record", "--wall", "--sampler", sampler, "-o", path, "--", testenv.Node(t, "24"), enter, workload(t, "matters.js"), "cpu"))
			r := load(t, path)
			r.Result = result
			if h := r.health(t); h.Matter != "starvation" || h.Throttled < 0.5 || !strings.Contains(result.Stderr, "CPU limit") {
				t.Errorf("got %+v and\n%s", h, result.Stderr)
			}
			var queued time.Duration
			for _, sample := range r.samples {
				if sample.thread.TID == sample.thread.PID && sample.has(profile.NameQueued) {
					queued += sample.weight
				}
			}
			truth := r.printedTruth(t)
			if want := truth["queued"]; math.Abs(float64(queued.Milliseconds())-want) > 0.15*truth["all"] {
				t.Errorf("%v is shown as waiting for a CPU, want %.0f ms", queued, want)
			}
		})
	}
}
