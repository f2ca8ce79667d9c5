package portable

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestSharesThroughRecordReportAndConvert(t *testing.T) {
	p := newProject(t, "main.js", testenv.BriefInlined(t))
	// In code that was entered in mid-loop, the tables of Node.js 24 can mix up the workload's two loops.
	p.jsprof(0, recordArgs("--", "node", "--no-use-osr", "main.js")...)
	p.mustContain(p.jsprof(0, "report", recordingName).Stdout, "heavy", " main.js:7:15")
	p.jsprof(0, "convert", recordingName, "-o", "out.pb.gz")
	recording, converted := p.load(recordingName), p.load("out.pb.gz")
	heavy := weigh(recording, "heavy")
	testenv.CheckShare(t, "heavy", float64(heavy.time), weigh(recording, "heavy", "light").tally, 0.75)
	all := weigh(recording)
	testenv.CheckShareAtMost(t, "unresolved", float64(weigh(recording, profile.NameUnknown).time), all.tally, 0.01)
	if got := weigh(converted, "heavy").time; got != heavy.time || heavy.thread.Name != "main" {
		t.Errorf("%v on thread %q, and %v after convert", heavy.time, heavy.thread.Name, got)
	}
}

func TestWeightsAreTheTimeThatWasUsed(t *testing.T) {
	p := newProject(t, "main.js", `
const { execFileSync } = require('node:child_process');
function timed(step) { const start = performance.now(); step(); return Math.round(performance.now() - start); }
function work() { let x = 1; for (let i = 0; i < 6e8; i++) x = Math.imul(x, 31) + i | 0; return x; }
function wait() { execFileSync(process.execPath, ['-e', 'setTimeout(() => {}, 1000)']); }
const before = process.cpuUsage().user, working = timed(work), used = process.cpuUsage().user - before;
console.log([Math.round(used / 1000), working, timed(wait)].join(' '));`)
	// Windows cannot give this rate, and must not count its samples as if it had.
	result := p.jsprof(0, recordArgs("--rate", "4000", "--", "node", "main.js")...)
	var truth []time.Duration
	for field := range strings.FieldsSeq(result.Stdout) {
		milliseconds, _ := strconv.Atoi(field)
		truth = append(truth, time.Duration(milliseconds)*time.Millisecond)
	}
	recording := p.load(recordingName)
	t.Logf("work has %v and wait %v; CPU time of work, and wall time of each: %v", weigh(recording, "work").time, weigh(recording, "wait").time, truth)
	// A sampler that shares a busy CPU with the program misses ticks. Counting them as asked would give a quarter at most.
	if work := weigh(recording, "work").time; len(truth) != 3 || work < truth[0]*2/5 || work > truth[1]*5/4 || weigh(recording, "wait").time > truth[2]/2 {
		t.Error("those are too far apart")
	}
}

func TestWorkerAndChild(t *testing.T) {
	p := newProject(t, "main.js", testenv.EditedWorkload(t, "family.js", "4e8", "2e8"))
	p.jsprof(7, recordArgs("--", "node", "main.js")...)
	recording := p.load(recordingName)
	main, worker, child := weigh(recording, "mainWork").thread, weigh(recording, "workerWork").thread, weigh(recording, "childWork").thread
	if main.Name != "main" || worker.Name != "worker 1" || child.Name != "main" || worker.PID != main.PID || child.PID == main.PID {
		t.Errorf("the threads are %+v, %+v and %+v", main, worker, child)
	}
}

func TestProgramThatDeoptimizesOftenFinishes(t *testing.T) {
	p := newProject(t, "main.js", testenv.EditedWorkload(t, "deopts-often.js", ", end = Date.now() + 6000; Date.now() < end", "; n < 300"))
	// Without this flag a busy machine may never finish a compilation.
	result := p.jsprof(0, recordArgs("--", "node", "--no-concurrent-recompilation", "main.js")...)
	if result.Stdout != "done\n" || !slices.ContainsFunc(p.load(recordingName).Markers, func(m profile.Marker) bool { return m.Kind == profile.MarkerDeopt }) {
		t.Errorf("%+v", result)
	}
}

// endless writes its process id, and is busy until its folder is removed or has a file "stop".
const endless = `
const fs = require('node:fs');
function spin() { let x = 1; for (let i = 0; i < 1e7; i++) x = Math.imul(x, 31) + i | 0; return x; }
fs.writeFileSync('pid', String(process.pid));
while (!fs.existsSync('stop') && fs.existsSync('pid')) spin();
fs.writeFileSync('finished', 'yes');`

func TestCtrlCThroughNpmRun(t *testing.T) {
	p := newProject(t, "main.js", endless)
	interrupt := p.inTerminal(p.command(recordArgs("--", "npm", "run", "start")...))
	p.awaitSamples("spin")
	interrupt()
	if p.mustContain(p.read("messages"), "spin", "Saved"); strings.Contains(p.read("messages"), "inspector") {
		t.Errorf("V8's flags did not reach the program:\n%s", p.read("messages"))
	}
}

func TestKillOfTheProgram(t *testing.T) {
	p := newProject(t, "main.js", endless, "start.cmd", "@node main.js\r\n@exit /b %errorlevel%\r\n")
	command := []string{"--", "sh", "-c", "node main.js; exit $?"}
	if runtime.GOOS == "windows" {
		command = []string{"--", "./start.cmd"}
	}
	jsprof := p.start(p.command(recordArgs(command...)...))
	p.awaitSamples("spin")
	pid, err := strconv.Atoi(p.read("pid"))
	if err != nil {
		t.Fatal(err)
	}
	if program, err := os.FindProcess(pid); err != nil || program.Kill() != nil {
		t.Fatalf("cannot kill process %d: %v", pid, err)
	}
	if jsprof.Wait() == nil {
		t.Error("the exit status is 0")
	}
	p.mustContain(p.read("messages"), "spin", "Saved")
}

func (p project) letFinish() {
	p.Helper()
	testenv.WriteFile(p, p.path("stop"), "")
	p.await("the program's end", func() bool { return p.read("finished") == "yes" })
}

func TestKillOfJSProf(t *testing.T) {
	p := newProject(t, "main.js", endless)
	jsprof := p.start(p.command(recordArgs("--", "node", "main.js")...))
	p.awaitSamples("spin")
	_, _ = jsprof.Process.Kill(), jsprof.Wait()
	p.letFinish()
	p.mustContain(p.jsprof(0, "report", recordingName).Stdout, "spin")
}

func TestDurationEndsOnlyTheRecording(t *testing.T) {
	p := newProject(t, "main.js", endless)
	// V8 ticks from its first millisecond on, so this need only outlast the making of a process.
	jsprof := p.start(p.command(recordArgs("--duration", "3s", "--", "node", "main.js")...))
	p.await("the end of the recording", func() bool { return strings.Contains(p.read("messages"), "Saved") })
	samples := p.load(recordingName).Samples.Len()
	p.letFinish()
	if err := jsprof.Wait(); err != nil || samples == 0 {
		t.Errorf("%d samples, %v\n%s", samples, err, p.read("messages"))
	}
}

// modules is a project of both kinds of module, one of which was compiled from src/hot.ts.
var modules = []string{
	"main.mjs", "import { hot } from './src/hot.mjs';\nimport warm from './src/warm.cjs';\nfunction outside() { hot(); warm(); }\nfor (let i = 0; i < 3; i++) outside();",
	"src/hot.mjs", "export function hot() { let x = 1; for (let i = 0; i < 1e8; i++) x = Math.imul(x, 31) + i | 0; return x; }\n//# sourceMappingURL=hot.mjs.map",
	"src/hot.mjs.map", `{"version": 3, "sources": ["hot.ts"], "names": [], "mappings": "AASA"}`,
	"src/warm.cjs", "module.exports = function warm() { let x = 1; for (let i = 0; i < 1e8; i++) x = Math.imul(x, 33) + i | 0; return x; };",
}

func TestPathsInMapsAndExports(t *testing.T) {
	p := newProject(t, modules...)
	p.jsprof(0, recordArgs("--", "node", "main.mjs")...)
	p.mustContain(p.jsprof(0, "report", recordingName).Stdout, " src/hot.ts:10", " src/warm.cjs:1")
	p.jsprof(0, "convert", recordingName, "-o", "out.cpuprofile")
	for _, name := range []string{"src/hot.ts", "src/warm.cjs"} {
		want := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(p.path(name)), "/")}
		p.mustContain(p.read("out.cpuprofile"), `"url":"`+want.String()+`"`)
	}
}

func (p project) checkCalls(want map[string]int64) {
	p.Helper()
	trace, got := p.load(recordingName), map[string]int64{}
	for i, stack := range trace.Samples.Stack {
		got[trace.FunctionOf(stack).Name] += trace.Column(profile.Calls)[i]
	}
	for name, calls := range want {
		if got[name] != calls {
			p.Errorf("%s has %d calls, want %d", name, got[name], calls)
		}
	}
}

func TestTrace(t *testing.T) {
	p := newProject(t, modules...)
	p.mustContain(p.jsprof(0, "trace", "-o", recordingName, "--", "node", testenv.Workload("calls.js")).Stdout, "6765 100 45 35 12")
	p.checkCalls(map[string]int64{"fib": 21891, "thrower": 100, "afterCatch": 100, "step": 10, "Point": 7})
	p.jsprof(0, "trace", "-o", recordingName, "--include", "./src", "--", "node", "main.mjs")
	p.checkCalls(map[string]int64{"hot": 3, "warm": 3, "outside": 0})
}
