package v8log_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// shapes has a "wrong map" deoptimization on line 2, in read, which is inlined into total.
const shapes = `const same = Array(1e4).fill({ x: 1 });
function read(o) { return o.x; }
function total(list) { let s = 0; for (let i = 0; i < list.length; i++) s += read(list[i]); return s; }
%PrepareFunctionForOptimization(read);
%PrepareFunctionForOptimization(total);
total(same.slice(0, 2));
%OptimizeFunctionOnNextCall(total);
function main() { for (let i = 0; i < 4000; i++) total(same); same[0] = { y: 0, x: 1 }; total(same); }
%NeverOptimizeFunction(main);
main();`

func logOf(t *testing.T, node, flags string) (path, text string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "v8.log")
	script := testenv.WriteFile(t, filepath.Join(t.TempDir(), "shapes.js"), shapes)
	args := append(strings.Fields(flags), "--allow-natives-syntax", "--no-logfile-per-isolate", "--logfile="+path, script)
	result := testenv.Run(t, exec.Command(node, args...))
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	return path, string(data)
}

// wrongMaps describes the deoptimizations of that reason in the test's own script, without columns.
func wrongMaps(p *profile.Profile) (stacks []string) {
	for _, m := range p.Markers {
		if m.Kind == profile.MarkerDeopt && m.Name == "wrong map" && filepath.Base(p.File(p.FunctionOf(m.Stack))) == "shapes.js" {
			stacks = append(stacks, formattest.Stack(p, m.Stack, func(p *profile.Profile, f *profile.Frame) string {
				return fmt.Sprint(p.Functions[f.Function].Name, ":", f.Line)
			}))
		}
	}
	return stacks
}

func TestSetsOfFlags(t *testing.T) {
	for _, major := range testenv.NodeMajors {
		for flags, want := range map[string]string{
			"--prof":                            "",
			"--prof --log-deopt":                "total:3;read:2",
			"--log-code --log-deopt":            "total:3;read:2",
			"--log-deopt":                       "(unknown):3;(unknown):2",
			"--log-deopt --log-function-events": "(unknown):3;read:2",
			"--prof-cpp --log-deopt":            "(unknown):3;(unknown):2",
			"--prof --log-deopt --log-ic --log-maps --log-function-events --interpreted-frames-native-stack": "total:3;read:2",
		} {
			t.Run(major+" "+flags, func(t *testing.T) {
				_, log := logOf(t, testenv.Node(t, major), flags)
				p := read(t, log)
				if got := wrongMaps(p); want == "" && got != nil || want != "" && !slices.Contains(got, want) {
					t.Errorf("deoptimizations %q, want %q", got, want)
				}
				if notes := strings.Join(p.Notes, " "); strings.Contains(notes, "Skipped") || strings.Contains(notes, "no records of code") != strings.Contains(want, "unknown") {
					t.Errorf("the notes are %q", notes)
				}
				if want := strings.Count(log, "\ntick,"); p.Samples.Len() != want {
					t.Errorf("%d samples from %d ticks", p.Samples.Len(), want)
				}
			})
		}
	}
}

func TestTicksThatAnotherProfilerTookAreMissed(t *testing.T) {
	// The log tells of the gap only by a tick after it. --cpu-prof ends so near the exit that there may be none.
	const program = `const session = new (require('inspector').Session)(), spin = (ms) => { for (const end = Date.now() + ms; Date.now() < end; ); };
session.connect(); session.post('Profiler.enable'); session.post('Profiler.start');
spin(1500);
session.post('Profiler.stop');
spin(100);`
	path := filepath.Join(t.TempDir(), "v8.log")
	testenv.Run(t, exec.Command(testenv.Node(t, "24"), "--prof", "--no-logfile-per-isolate", "--logfile="+path, "-e", program))
	log, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if notes := strings.Join(read(t, string(log)).Notes, " "); !strings.Contains(notes, "under a third of its time") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestPreprocessedSaysWhatItsLogSays(t *testing.T) {
	// ownStacks counts the samples by the frames that they have in the test's own script.
	ownStacks := func(p *profile.Profile) map[string]int {
		counts := map[string]int{}
		for _, stack := range p.Samples.Stack {
			if filepath.Base(p.File(p.FunctionOf(stack))) == "shapes.js" {
				counts[formattest.Frame(p, &p.Frames[p.Stacks[stack].Frame])]++
			}
		}
		return counts
	}
	for _, major := range []string{"20", "26"} {
		t.Run(major, func(t *testing.T) {
			node := testenv.Node(t, major)
			path, log := logOf(t, node, "--prof --log-deopt")
			want, got := read(t, log), read(t, testenv.Run(t, exec.Command(node, "--prof-process", "--preprocess", path)).Stdout)
			if len(ownStacks(want)) == 0 || len(wrongMaps(want)) == 0 {
				t.Fatal("the log has nothing to compare")
			}
			formattest.Equal(t, got.Samples.Time, want.Samples.Time)
			formattest.Equal(t, ownStacks(got), ownStacks(want))
			formattest.Equal(t, wrongMaps(got), wrongMaps(want))
		})
	}
}
