package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestRealProgramsAreResolved(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		// Flaws are so rare that only the programs together have enough samples to tell their rate.
		all := &recording{Profile: &profile.Profile{Meta: profile.Meta{Period: time.Millisecond}}}
		for _, program := range testenv.Programs() {
			r := s.run(t, program.Args...)
			if r.Status != 0 || r.weight(program.Function) == 0 {
				t.Fatalf("%s: exit status %d, and %v in %s\n%s", program.Name, r.Status, r.weight(program.Function), program.Function, r.Stderr)
			}
			t.Logf("%s: %.2f%% of the time in %d samples is flawed", program.Name, r.flawed(), len(r.samples))
			all.samples, all.Markers = append(all.samples, r.samples...), append(all.Markers, r.Markers...)
		}
		// That is the rate in docs/performance.md. Most of it is in the last milliseconds before an exit.
		all.checkFlawed(t, 0.4)
	}, sharedBuild, staticBuild, setting{denied: "perf_event_open"})
}

func TestNpmRunIsFollowed(t *testing.T) {
	s, folder := sharedBuild.of("22"), scratch(t)
	manifest := `{"scripts": {"work": "node -e 'function work() { for (const end = Date.now() + 300; Date.now() < end; ); }; work()'"}}`
	if err := os.WriteFile(filepath.Join(folder, "package.json"), []byte(manifest), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(s.node(t))+":"+os.Getenv("PATH"))
	t.Setenv("npm_config_update_notifier", "false")
	if r := s.record(t, "--", "npm", "run", "--prefix", folder, "work"); r.Status != 0 || r.weight("work") == 0 {
		t.Errorf("exit status %d, and %v in the script\n%s", r.Status, r.weight("work"), r.Stderr)
	}
}

var tracedDeopt = regexp.MustCompile(`\[bailout \(kind: deopt-eager, reason: (.*?)\): begin.*\n\s*;;; deoptimize at <[^>]*:(\d+:\d+)>`)

func TestDeoptsEqualThoseThatV8Traces(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, append([]string{"--trace-deopt-verbose"}, testenv.Programs()[0].Args...)...)
		found := map[string]int{}
		for _, m := range r.markers(profile.MarkerDeopt) {
			if f := r.Frames[r.Stacks[m.Stack].Frame]; m.Detail == "eager" {
				found[fmt.Sprintf("%s at %d:%d", m.Name, f.Line, f.Column)]++
			}
		}
		var traced int
		var missed []string
		for _, match := range tracedDeopt.FindAllStringSubmatch(r.Stdout, -1) {
			if strings.Contains(match[1], "OSR") {
				continue
			}
			traced++
			if key := match[1] + " at " + match[2]; found[key] == 0 {
				missed = append(missed, key)
			} else {
				found[key]--
			}
		}
		if t.Logf("found %d of %d", traced-len(missed), traced); traced < 20 || 50*len(missed) > traced {
			t.Errorf("of %d deoptimizations, missed %q", traced, missed)
		}
	}, staticBuild)
}
