package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestFreedWasmNeverGetsAnotherModulesName(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "--expose-gc", workload(t, "wasm-churn.js"))
		if pairs, wrong := testenv.WasmChurnPairs.Check(r.Profile); len(wrong) > 0 || pairs < 200 {
			t.Errorf("of %d pairs in %d samples, these are wrong: %q", pairs, len(r.samples), wrong)
		}
	}, staticBuild)
}

func TestLargeScriptKeepsItsNameAndTextOnOneCore(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		path, typescript := scratch(t)+"/out.jsprof", testenv.Tool(t, "npm/programs/node_modules/typescript")
		testenv.Run(t, s.command(t, "taskset", "--cpu-list", "0", testenv.Binary(t), "record", "-o", path, "--", s.node(t), "-e", fmt.Sprintf("require(%q)", typescript)))
		r := load(t, path)
		hasText := func(source profile.Source) bool {
			return strings.HasSuffix(source.URL, "typescript.js") && len(source.Text) > 1<<20
		}
		if faults := testenv.UnsoundNames(r.Profile); len(faults) > 0 || !slices.ContainsFunc(r.Sources, hasText) {
			t.Errorf("%d scripts, with these faults: %q", len(r.Sources), faults)
		}
	}, staticBuild)
}

func TestDeoptJustBeforeExitHasItsReason(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "-e", testenv.EditedWorkload(t, "deopt-at-exit.js", "i < 3000", "i < 20000"))
		if !testenv.HasDeoptAtExit(r.Profile) {
			t.Errorf("markers %+v", r.Markers)
		}
	}, sharedBuild, staticBuild)
}

func TestStoppedProcessShowsWhereItStopped(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		target := start(t, s.command(t, s.node(t), "-e", spinning))
		pid := target.number(t)
		s.awaitFrame(t, target.pid(), "spin")
		isStopped := func() bool { return strings.HasPrefix(proc.PID(pid).Status("State"), "T") }
		_ = target.Process.Signal(syscall.SIGSTOP)
		await(t, "the stop", isStopped)
		if frames := s.dump(t, target.pid()); !slices.ContainsFunc(frames, func(f dumpedFrame) bool { return f.Name == "spin" && f.Line > 0 }) {
			t.Errorf("dump: %+v", frames)
		}
		r := s.record(t, "--pid", target.pid(), "--wall", "--duration", "400ms")
		if r.weight("spin") < r.Meta.Duration/2 || r.weight(profile.NameUnknown) > 0 {
			t.Errorf("--wall has %v in spin and %v unknown, of %v", r.weight("spin"), r.weight(profile.NameUnknown), r.Meta.Duration)
		}
		await(t, "the process to be stopped still", isStopped)
	}, sharedBuild, withoutPerf)
}

func TestStacksThatOutgrowTheCopyAreWholeUnlessPerfIsAskedFor(t *testing.T) {
	const stopped = "threads were stopped"
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, workload(t, "resurface.js"))
		testenv.CheckShareAtMost(t, "truncated", float64(r.weight(profile.NameTruncated)), r.tally("bottom", "wade"), 0.02)
		if !r.noted(stopped) {
			t.Errorf("notes %q", r.Notes)
		}
	}, sharedBuild, unprivileged)
	s := staticBuild.of("24")
	if r := s.record(t, "--sampler", "perf", "--", s.node(t), workload(t, "resurface.js")); r.noted(stopped) || r.weight(profile.NameTruncated) == 0 {
		t.Errorf("--sampler perf has %v truncated, and the notes %q", r.weight(profile.NameTruncated), r.Notes)
	}
}

func TestAddonWithoutCallFrameTablesUnwinds(t *testing.T) {
	r := staticBuild.of("24").run(t, workload(t, "images.js"), testenv.Tool(t, "npm/addons/node_modules/sharp"))
	r.checkFlawed(t, 2)
	if got := percent(r.weight("vips_region_prepare"), r.weight()); got < 50 {
		t.Errorf("libvips has %.0f%%\n%s", got, r.Stderr)
	}
}

func TestAddonFunctionHasItsJavaScriptName(t *testing.T) {
	const source = `
typedef void *value;
int napi_create_function(value, const char *, unsigned long, value (*)(value, value), void *, value *);
static value crunch(value env, value info) { for (volatile int i = 0; i < 1000000; i++); return 0; }
value napi_register_module_v1(value env, value exports) { napi_create_function(env, "crunchNumbers", -1, crunch, 0, &exports); return exports; }`
	addon := scratch(t) + "/addon.node"
	compile := staticBuild.command(t, "gcc", "-shared", "-fPIC", "-x", "c", "-o", addon, "-")
	compile.Stdin = strings.NewReader(source)
	if got := testenv.Run(t, compile); got.Status != 0 {
		t.Fatal(got.Stderr)
	}
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "-e", "const crunch = require(process.argv[1]); for (const end = Date.now() + 300; Date.now() < end; ) crunch();", addon)
		if named, all := r.weight("crunchNumbers", "crunch"), r.weight("crunch"); all == 0 || named < all*9/10 {
			t.Errorf("of %v in the addon, %v is under its name\n%s", all, named, r.Stderr)
		}
	}, staticBuild)
}

func TestClusterWorkersAreToldApart(t *testing.T) {
	script := testenv.WriteFile(t, scratch(t)+"/cluster.js", `const cluster = require('cluster');
if (cluster.isPrimary) for (const _ of [1, 2]) cluster.fork();
else { process.title = 'api'; for (const end = Date.now() + 300; Date.now() < end; ); process.exit(); }`)
	r := staticBuild.of("24").run(t, script)
	for _, name := range []string{"cluster worker 1", "cluster worker 2"} {
		if !slices.ContainsFunc(r.Threads, func(thread profile.Thread) bool { return thread.Name == name }) {
			t.Errorf("no %s among %+v", name, r.Threads)
		}
	}
}
