package inside

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestInlinedFunctions(t *testing.T) {
	commands := map[string][]string{
		"bun":         {"--", "bun"},
		"bun-engine":  {"--sampler", "engine", "--", "bun"},
		"jsc":         {"--", "jsc"},
		"deno":        {"--", "deno", "run"},
		"deno-engine": {"--sampler", "engine", "--", "deno", "run"},
	}
	for _, major := range testenv.NodeMajors {
		commands["node"+major] = []string{"--sampler", "engine", "--", testenv.Node(t, major)}
	}
	for name, args := range commands {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			p, output := s.record(0, append(args, s.write("inlined.js", inlinedByWork(t)))...)
			if checkInlined(t, p, true); output != "" {
				t.Errorf("the program printed %.200q", output)
			}
		})
	}
}

func TestDeoptimizationInAnInlinedFunction(t *testing.T) {
	// The shape changes only once V8 has optimized, however long that takes.
	const program = `function area(shape) {
  return shape.width * shape.height;
}
function totalArea(shape) { return area(shape) + 1; }
%PrepareFunctionForOptimization(area); %PrepareFunctionForOptimization(totalArea);
for (let i = 0; i < 3; i++) totalArea({ width: 2, height: 3 });
%OptimizeFunctionOnNextCall(totalArea);
totalArea({ width: 2, height: 3 });
totalArea({ height: 3, width: 2 });
until('go');`
	// From outside, a deoptimization is seen once the thread has had a sample, and while the process can be read.
	const prelude = `function until(file) { while (!process.getBuiltinModule('fs').existsSync(file)); } %NeverOptimizeFunction(until); until('sampled'); `
	deno := func(path string) []string {
		return []string{"--", testenv.Tool(t, path), "run", "-A", "--v8-flags=--allow-natives-syntax"}
	}
	for name, args := range map[string][]string{
		"deno": deno(testenv.DenoPath), "newer deno": deno(testenv.NewerDenoPath), "older deno": deno(testenv.OlderDenoPath),
		"node 25":      {"--", testenv.Tool(t, testenv.Node25Path), "--allow-natives-syntax"},
		"deno's log":   append([]string{"--", "env"}, deno(testenv.DenoPath)[1:]...),
		"node's ticks": {"--sampler", "engine", "--", "node", "--allow-natives-syntax"},
	} {
		s := newScene(t)
		recorder := s.start(s.recorder(append(args, s.write("deopt.js", prelude+program))...))
		s.awaitProfile(recorder, func(p *profile.Profile) bool { return count(p, "until") > 0 })
		s.write("sampled", "")
		s.awaitProfile(recorder, func(p *profile.Profile) bool {
			return slices.ContainsFunc(p.Markers, func(m profile.Marker) bool { return slices.Contains(names(p, m.Stack), "area") })
		})
		s.write("go", "")
		recorder.wait()
		// The report comes first, unless the engine has printed a trace.
		output := <-recorder.lines + <-recorder.lines
		p := s.result()
		found := slices.ContainsFunc(p.Markers, func(m profile.Marker) bool {
			return m.Kind == profile.MarkerDeopt && m.Name == "wrong map" &&
				slices.Equal(names(p, m.Stack), []string{"area", "totalArea"}) && p.Frames[p.Stacks[m.Stack].Frame].Line == 2
		})
		disabled := slices.DeleteFunc(slices.Clone(p.Markers), func(m profile.Marker) bool { return m.Kind != profile.MarkerOptDisabled })
		if !strings.HasSuffix(name, "log") && !strings.HasSuffix(name, "ticks") &&
			(len(disabled) != 1 || disabled[0].Name != "Optimization is always disabled" || p.FunctionOf(disabled[0].Stack).Name != "until") {
			t.Errorf("%s: never optimized are %+v", name, disabled)
		}
		if !found || !strings.HasPrefix(output, "jsprof: ") || (p.Meta.Sampler == "engine") != (name == "node's ticks") {
			t.Errorf("%s: sampled by %s, markers %+v, output %.200q", name, p.Meta.Sampler, p.Markers, output)
		}
	}
}

func TestLaunchedDenoIsReadFromItsMemory(t *testing.T) {
	for _, path := range []string{testenv.DenoPath, testenv.NewerDenoPath, testenv.OlderDenoPath} {
		s := newScene(t)
		work := testenv.EditedWorkload(t, "mixed.js", "const end = Date.now() + 1000; Date.now() < end; ", "const end = process.cpuUsage().user + 250_000; process.cpuUsage().user < end; ")
		p, output := s.record(0, "--", testenv.Tool(t, path), "run", "-A", s.write("mixed.cjs", "console.log(process.env.DENO_V8_FLAGS);"+work))
		requireSampled(t, p, "spin", "RegExp: (a+)+b")
		if !strings.HasPrefix(output, "--detailed-line-info\n") {
			t.Errorf("%s ran with the flags %q", path, output)
		}
		if scripts := slices.DeleteFunc(slices.Clone(p.Sources), func(s profile.Source) bool { return !strings.HasSuffix(s.URL, "mixed.cjs") }); len(scripts) != 1 {
			t.Errorf("%s: %d scripts have the file's name", path, len(scripts))
		}
	}
}

func TestDenoUnderCodeChurn(t *testing.T) {
	p, _ := newScene(t).record(0, "--", "deno", "run", testenv.Workload("churn.js"))
	var right, wrong, collecting int
	for _, stack := range p.Samples.Stack {
		list := names(p, stack)
		for i, name := range list[:max(len(list)-1, 0)] {
			// A sample in a prologue may lack its caller, but none may have another pair's.
			if n, ok := strings.CutPrefix(name, "callee_"); ok && list[i+1] == "caller_"+n {
				right++
			} else if ok && strings.HasPrefix(list[i+1], "call") {
				wrong++
			}
		}
		if slices.Contains(list, profile.NameGC) {
			collecting++
		}
	}
	if right < 30 || wrong > 0 || collecting == 0 {
		t.Errorf("%d samples pair the same number, %d do not, and %d are in the collector", right, wrong, collecting)
	}
}

func TestDenoKeepsTheCallerOfAStubAndDeepStacks(t *testing.T) {
	s := newScene(t)
	p, _ := s.record(0, "--", "deno", "run", "--v8-flags=--no-turbo-inlining,--no-maglev-inlining", s.write("a.js", `
const objects = Array.from({ length: 64 }, (_, i) => ({ ['k' + i]: 1, x: i }));
function reader() { let sum = 0; for (let i = 0; i < 6400; i++) sum += objects[i & 63].x; return sum; }
function caller() { for (let i = 0; i < 15000; i++) reader(); }
function descend(depth) { return depth ? descend(depth - 1) + 1 : caller(); }
function entry() { descend(400); }
entry();`))
	if all, right, whole := count(p, "caller"), count(p, "reader", "caller"), count(p, "entry"); all < 50 || right < all*8/10 || whole < all*9/10 {
		t.Errorf("of caller's %d samples, %d are in reader and %d reach entry", all, right, whole)
	}
}

func TestTypeScriptHasItsOwnLines(t *testing.T) {
	for _, runtime := range []string{"bun", "deno"} {
		s := newScene(t)
		p, _ := s.record(0, "--", runtime, "run", s.write("typed.ts", `interface Options {
  seed: number;
}

function work(options: Options): number {
  let x = options.seed;

  for (let i = 0; i < 2e8; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
  return x;
}
work({ seed: 1 });`))
		right := 0
		for _, stack := range p.Samples.Stack {
			if f := p.FunctionOf(stack); f.Name == "work" && f.Line == 5 && strings.HasSuffix(p.File(f), "/typed.ts") && p.Frames[p.Stacks[stack].Frame].Line == 8 {
				right++
			}
		}
		if right < 10 || right < count(p, "work")/3 {
			t.Errorf("%s: %d of work's %d samples are on line 8 of a function at line 5", runtime, right, count(p, "work"))
		}
	}
}

func TestBunHasWasmRegExpsAndBytecodes(t *testing.T) {
	for _, sampler := range []string{"auto", "engine"} {
		p, _ := newScene(t).record(0, "--sampler", sampler, "--", "bun", testenv.Workload("mixed.js"))
		requireSampled(t, p, "spin", "RegExp: (a+)+b")
		if !slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return f.Flags&profile.HasBytecode != 0 && f.Bytecode > 0 }) {
			t.Errorf("%s: no frame has a bytecode index", sampler)
		}
	}
}

func TestBunsTestRunner(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"first", "last"} {
		s.write(name+".test.js", burner(name)+"require('bun:test').test('it', () => { globalThis.x = "+name+"(); }, 600_000);")
	}
	p, _ := s.record(0, "--", "bun", "test")
	requireSampled(t, p, "first", "last")
}

func TestWorkersAndChildren(t *testing.T) {
	for _, args := range [][]string{{"--sampler", "engine", "--", testenv.Node(t, "20")}, {"--", "bun"}, {"--", "deno", "run", "-A"}} {
		s := newScene(t)
		text, _ := os.ReadFile(testenv.Workload("family.js"))
		p, _ := s.record(7, append(args, s.write("family.cjs", strings.Replace(string(text), "4e8", "1e8", 1)))...)
		threads := map[[2]int]bool{}
		for i, stack := range p.Samples.Stack {
			if thread := p.Threads[p.Samples.Thread[i]]; p.FunctionOf(stack).Name == "burn" {
				threads[[2]int{thread.PID, thread.TID}] = true
			}
		}
		if requireSampled(t, p, "mainWork", "workerWork", "childWork"); len(threads) != 3 {
			t.Errorf("%q: burn ran on %v", args, threads)
		}
	}
}

func TestEveryWayToStartNode(t *testing.T) {
	for _, major := range []string{"20", "26"} {
		s := newScene(t)
		ways := []string{"forked", "synchronous", "onPath", "byFullPath", "inWorker"}
		for _, way := range ways {
			s.write(way+".js", burner(way)+way+"();")
		}
		p, output := s.record(0, "--sampler", "engine", "--", testenv.Node(t, major), s.write("main.js", `
const { fork, execFileSync, execSync } = require('node:child_process');
execFileSync(process.execPath, ['synchronous.js']);
execSync('node onPath.js && "' + process.execPath + '" byFullPath.js');
fork('forked.js');
new (require('node:worker_threads').Worker)('./inWorker.js', { execArgv: process.execArgv });
console.log(process.execArgv.length);`))
		if requireSampled(t, p, ways[0], ways[1:]...); output != "0\n" || !hasNote(p, "full path") {
			t.Errorf("Node.js %s printed %q; notes: %q", major, output, p.Notes)
		}
	}
}

func TestTheUsersOptionsStillApply(t *testing.T) {
	for name, c := range map[string]struct{ env, args []string }{
		"node":       {[]string{"NODE_OPTIONS=--require ./theirs.cjs"}, []string{"--sampler", "engine", "--", "node", "--expose-gc"}},
		"deno":       {[]string{"DENO_V8_FLAGS=--expose-gc"}, []string{"--", "deno", "run", "--preload", "./theirs.cjs"}},
		"bun":        {[]string{"BUN_OPTIONS=--preload=./theirs.cjs"}, []string{"--", "bun", "--expose-gc"}},
		"bun-editor": {[]string{"BUN_INSPECT_PRELOAD=./theirs.cjs"}, []string{"--", "bun", "--expose-gc"}},
		"bunfig":     {nil, []string{"--", "bun", "run", "--expose-gc"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.env = append(s.env, c.env...)
			s.write("theirs.cjs", "globalThis.theirs = 'loaded';")
			if name == "bunfig" {
				s.write("bunfig.toml", `preload = ["./theirs.cjs"]`)
			}
			p, output := s.record(0, append(c.args, s.write("a.js", burner("work")+"work(); console.log(globalThis.theirs, typeof gc);"))...)
			if requireSampled(t, p, "work"); output != "loaded function\n" {
				t.Errorf("the program printed %q", output)
			}
		})
	}
}

func TestMixedTreeIsOneProfile(t *testing.T) {
	for _, sampler := range []string{"auto", "engine"} {
		s := newScene(t)
		want := map[string]profile.Engine{"inBun": profile.JavaScriptCore, "inDeno": profile.V8, "inNode": profile.V8}
		for name := range want {
			s.write(name+".js", burner(name)+name+"();")
		}
		s.write("package.json", `{"scripts": {"all": "bun inBun.js && deno run inDeno.js && node inNode.js"}}`)
		p, _ := s.record(0, "--sampler", sampler, "--", "npm", "run", "--silent", "all")
		requireSampled(t, p, "inBun", "inDeno", "inNode")
		for i, stack := range p.Samples.Stack {
			name, thread := p.FunctionOf(stack).Name, p.Threads[p.Samples.Thread[i]]
			if engine, ok := want[name]; ok && thread.Engine != engine {
				t.Fatalf("%s: %s ran on %+v", sampler, name, thread)
			}
		}
	}
}

func TestPlainNodeIsUnprepared(t *testing.T) {
	s := newScene(t)
	p, output := s.record(0, "--", "node", s.write("a.js", "console.log(process.execArgv, process.env.NODE_OPTIONS, Object.keys(require.cache).length);"))
	if output != "[] undefined 1\n" || p.Meta.Sampler == "engine" {
		t.Errorf("the program printed %q under %s", output, p.Meta.Sampler)
	}
}

func TestUnknownV8FallsBackToItsOwnSampler(t *testing.T) {
	s := newScene(t)
	p, _ := s.record(0, "--", testenv.Tool(t, testenv.Node21Path), s.write("a.js", burner("work")+"work();"))
	if requireSampled(t, p, "work"); p.Meta.Sampler != "engine" || !hasNote(p, "V8 11.8 cannot be read from outside") {
		t.Errorf("sampled by %s, with notes %q", p.Meta.Sampler, p.Notes)
	}
}

func TestSamplesOutliveAKill(t *testing.T) {
	const kill = "process.kill(process.pid, 'SIGKILL')"
	for _, c := range []struct {
		end  string
		args []string
	}{
		{kill, []string{"--sampler", "engine", "--", "node"}},
		{"Deno.kill(Deno.pid, 'SIGKILL')", []string{"--", "deno", "run", "-A"}},
		{"setTimeout(() => setTimeout(() => " + kill + ", 200), 200)", []string{"--", "bun"}},
	} {
		s := newScene(t)
		p, _ := s.record(128+int(syscall.SIGKILL), append(c.args, s.write("a.js", burner("work")+"work();"+c.end))...)
		requireSampled(t, p, "work")
	}
}

func TestWaitingIsLeftOutUnlessAskedFor(t *testing.T) {
	for _, runtime := range []string{"node", "bun"} {
		s := newScene(t)
		script := s.write("a.js", "function sleeper() { return [Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 800)]; } sleeper();")
		running, _ := s.record(0, "--sampler", "engine", "--", runtime, script)
		all, _ := s.record(0, "--sampler", "engine", "--wall", "--", runtime, script)
		if cpu, wall := count(running, "sleeper"), count(all, "sleeper"); wall < 20 || cpu > wall/4 {
			t.Errorf("%s: the sleeper has %d samples, and %d with --wall", runtime, cpu, wall)
		}
	}
}

func TestCtrlCEndsABusyBun(t *testing.T) {
	for _, sampler := range []string{"auto", "engine"} {
		s := newScene(t)
		r := s.start(s.recorder("--sampler", sampler, "--", "bun", s.write("a.js", burner("stuck")+"for (let i = 0; ; i++) { globalThis.x = stuck(); if (i === 11) console.log('busy'); }")))
		r.await("busy")
		_ = syscall.Kill(-r.Process.Pid, syscall.SIGINT)
		if status := r.wait(); status != 128+int(syscall.SIGINT) {
			t.Errorf("exit status %d", status)
		}
		if sampler == "auto" {
			requireSampled(t, s.result(), "stuck")
		} else {
			r.await("no samples were recorded")
			r.await("--sampler perf")
		}
	}
}

func TestDurationKeepsTheSamplesOfABusyBun(t *testing.T) {
	s := newScene(t)
	p, _ := s.record(0, "--sampler", "engine", "--duration", "2s", "--", "bun", s.write("a.js", "function busy() { for (const end = Date.now() + 3000; Date.now() < end; ); } busy();"))
	if requireSampled(t, p, "busy"); p.Samples.Len() > 0 && slices.Max(p.Samples.Time).Seconds() > 2.9 {
		t.Errorf("the last sample is at %v", slices.Max(p.Samples.Time))
	}
}
