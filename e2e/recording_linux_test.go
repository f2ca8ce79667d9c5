package e2e

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// recording is a profile and how its run ended.
type recording struct {
	*profile.Profile
	testenv.Result
	path    string
	samples []sample
}

type sample struct {
	// frames run from the innermost outwards.
	frames []frame
	time   time.Duration
	weight time.Duration
	thread profile.Thread
	attrs  []profile.Attr
}

type frame struct {
	profile.Frame
	function *profile.Function
	name     string
}

func framesOf(p *profile.Profile, stack profile.StackID) (frames []frame) {
	for _, id := range p.AppendFrames(nil, stack) {
		function := &p.Functions[p.Frames[id].Function]
		frames = append(frames, frame{p.Frames[id], function, function.Name})
	}
	return frames
}

func load(t *testing.T, path string) *recording {
	t.Helper()
	p, err := format.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	r := recordingOf(p)
	r.path = path
	return r
}

func recordingOf(p *profile.Profile) *recording {
	r := &recording{Profile: p}
	s := &p.Samples
	for i := range s.Len() {
		r.samples = append(r.samples, sample{framesOf(p, s.Stack[i]), s.Time[i], time.Duration(s.Values[0][i]), p.Threads[s.Thread[i]], p.AttrSets[s.Attrs[i]]})
	}
	return r
}

// record runs jsprof record with the arguments that follow the output.
func (s setting) record(t *testing.T, args ...string) *recording {
	t.Helper()
	path := filepath.Join(scratch(t), "out.jsprof")
	result := testenv.Run(t, s.jsprof(t, append([]string{"record", "-o", path}, args...)...))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("exit status %d and no recording:\n%s", result.Status, result.Stderr)
	}
	r := load(t, path)
	if r.Result = result; r.Meta.Sampler != s.sampler() {
		t.Fatalf("sampled with %q, want %s", r.Meta.Sampler, s.sampler())
	}
	return r
}

// run records Node.js with some arguments.
func (s setting) run(t *testing.T, args ...string) *recording {
	t.Helper()
	return s.record(t, append([]string{"--", s.node(t)}, args...)...)
}

// runClosely is run at a rate at which three seconds of work tell a share to within three points.
func (s setting) runClosely(t *testing.T, args ...string) *recording {
	t.Helper()
	return s.record(t, append([]string{"--rate", closeRate, "--", s.node(t)}, args...)...)
}

const closeRate = "4000"

// script returns the frames of JavaScript functions.
func (s *sample) script() []frame {
	return slices.DeleteFunc(slices.Clone(s.frames), func(f frame) bool { return f.function.Kind != profile.KindJS })
}

func names(frames []frame) (list []string) {
	for _, f := range frames {
		list = append(list, f.name)
	}
	return list
}

// has reports whether frames with these names are on the stack, in this order from the outside in.
func (s *sample) has(wanted ...string) bool {
	for _, f := range slices.Backward(s.frames) {
		if len(wanted) > 0 && (f.name == wanted[0] || strings.HasSuffix(wanted[0], "*") && strings.Contains(f.name, strings.TrimSuffix(wanted[0], "*"))) {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

// weight adds up the samples that have these frames.
func (r *recording) weight(path ...string) (sum time.Duration) {
	for _, s := range r.samples {
		if s.has(path...) {
			sum += s.weight
		}
	}
	return sum
}

func percent(part, whole time.Duration) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// tally adds up the samples that have any of these functions.
func (r *recording) tally(functions ...string) (tally testenv.Tally) {
	for _, s := range r.samples {
		if slices.ContainsFunc(functions, func(name string) bool { return s.has(name) }) {
			tally.Add(float64(s.weight))
		}
	}
	return tally
}

// checkShares checks that functions divide what they have together as they do in truth, which may be in any unit.
func (r *recording) checkShares(t *testing.T, truth map[string]float64) {
	t.Helper()
	if len(truth) < 2 {
		t.Fatalf("there is nothing to compare in %v\n%s", truth, r.Stderr)
	}
	sum, whole := 0.0, r.tally(slices.Collect(maps.Keys(truth))...)
	for _, part := range truth {
		sum += part
	}
	for name, part := range truth {
		testenv.CheckShare(t, name, float64(r.weight(name)), whole, part/sum)
	}
}

// printedTruth returns what a workload measured of itself, and printed as lines of a name and milliseconds.
func (r *recording) printedTruth(t *testing.T) map[string]float64 {
	t.Helper()
	truth := map[string]float64{}
	for line := range strings.Lines(r.Stdout) {
		var name string
		var milliseconds float64
		if _, err := fmt.Sscan(line, &name, &milliseconds); err != nil {
			t.Fatalf("the program printed %q: %v", line, err)
		}
		truth[name] = milliseconds
	}
	return truth
}

// flawed returns the percentage of the time that is lost, truncated or unresolved.
func (r *recording) flawed() float64 {
	var lost, bad time.Duration
	for _, m := range r.markers(profile.MarkerLost) {
		lost += time.Duration(m.Count) * r.Meta.Period
	}
	for _, s := range r.samples {
		if s.has(profile.NameUnknown) || s.has(profile.NameTruncated) {
			bad += s.weight
		}
	}
	return percent(lost+bad, lost+r.weight())
}

// checkFlawed checks that no more of the time is flawed than a percentage of it and chance explain.
func (r *recording) checkFlawed(t *testing.T, mostPercent float64) {
	t.Helper()
	var all testenv.Tally
	for _, s := range r.samples {
		all.Add(float64(s.weight))
	}
	testenv.CheckShareAtMost(t, "lost, truncated or unresolved", r.flawed()/100*float64(r.weight()), all, mostPercent/100)
}

func (r *recording) markers(kind profile.MarkerKind) []profile.Marker {
	return slices.DeleteFunc(slices.Clone(r.Markers), func(m profile.Marker) bool { return m.Kind != kind })
}

func (r *recording) noted(text string) bool {
	return slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, text) })
}

// process is a command that runs beside the test.
type process struct {
	*exec.Cmd
	lines   *bufio.Scanner
	stderr  strings.Builder
	stopped sync.Once
}

// start runs a command, whose process group is killed when the test ends.
func start(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	p := &process{Cmd: command, lines: bufio.NewScanner(out)}
	command.Stdout, command.Stderr, command.WaitDelay = in, &p.stderr, 200*time.Millisecond
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.stop()
		out.Close()
	})
	return p
}

func (p *process) stop() {
	p.stopped.Do(func() {
		_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL)
		_ = p.Wait()
	})
}

func (p *process) pid() string { return strconv.Itoa(p.Process.Pid) }

func (p *process) line(t *testing.T) string {
	t.Helper()
	if !p.lines.Scan() {
		_ = p.Wait()
		t.Fatalf("%s ended early:\n%s", p, p.stderr.String())
	}
	return p.lines.Text()
}

func (p *process) number(t *testing.T) int {
	t.Helper()
	n, err := strconv.Atoi(p.line(t))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// await waits for a condition that must come about.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitSamples waits until a running recording has saved samples of a function.
func awaitSamples(t *testing.T, path, function string) {
	t.Helper()
	await(t, "samples of "+function, func() bool {
		_, err := format.ReadFile(path)
		return err == nil && load(t, path).weight(function) > 0
	})
}

// spinning is a program that prints its process id and then runs spin for a minute.
const spinning = `
function spin(ms) { for (const end = Date.now() + ms; Date.now() < end; ) for (let i = 0; i < 1e5; i++); }
require('fs').writeSync(1, process.pid + '\n');
spin(60000);`
