package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

func TestInlinedFunctionsGetTheirShares(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.runClosely(t, workload(t, "inlined.js"))
		inlined := 0
		for _, sample := range r.samples {
			frames := sample.script()
			if len(frames) == 0 || frames[0].name != "heavy" || sample.has(profile.NameUnknown) || sample.has(profile.NameTruncated) {
				continue
			}
			leaf := frames[0]
			if got := names(frames); len(got) < 4 || !slices.Equal(got[:4], []string{"heavy", "middle", "outer", profile.NameModule}) {
				t.Fatalf("stack %q", got)
			}
			if leaf.function.Line != 7 || leaf.function.Column != 15 || leaf.Line < 7 || leaf.Line > 9 || frames[1].Line != 12 {
				t.Fatalf("heavy starts at %d:%d, runs line %d and is called from line %d", leaf.function.Line, leaf.function.Column, leaf.Line, frames[1].Line)
			}
			if leaf.Flags&profile.Inlined != 0 && leaf.Tier == profile.TierOptimized && leaf.Flags&profile.HasBytecode != 0 {
				inlined++
			}
		}
		if inlined < len(r.samples)/2 {
			t.Errorf("only %d of %d samples are in heavy, inlined and optimized", inlined, len(r.samples))
		}
		r.checkShares(t, map[string]float64{"light": 25, "heavy": 75})
	}, sharedBuild, unprivileged, withoutPerf)
}

func TestInlinedSharesInCodeEnteredInMidLoop(t *testing.T) {
	// One long call of outer never leaves the code that it entered in mid-loop.
	program, _, _ := strings.Cut(testenv.EditedWorkload(t, "inlined.js", "i < 2000", "i < 5e6"), "let result")
	eachVersion(t, func(t *testing.T, s setting) {
		s.runClosely(t, "-e", program+"outer(1)").checkShares(t, map[string]float64{"light": 25, "heavy": 75})
	}, staticBuild)
}

func TestSamplesDoNotLockOntoPeriodicWork(t *testing.T) {
	// The work has the period of the default rate, so only time can give more samples.
	program := testenv.EditedWorkload(t, "periodic.js", "+ 3000", "+ 14000")
	eachSampler(t, func(t *testing.T, s setting) {
		s.run(t, "-e", program).checkShares(t, map[string]float64{"firstHalf": 50, "secondHalf": 50})
	})
}

func TestNativeRegExpAndWasmFrames(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		// Without privileges perf gives the kernel's time a row of its own, so it is in no phase.
		measure := "measure"
		if s.unprivileged && s.sampler() == "perf" {
			measure = "measure-user"
		}
		r := s.runClosely(t, workload(t, "mixed.js"), measure)
		r.checkShares(t, r.printedTruth(t))
		for _, path := range [][]string{
			{"compressPhase", "deflate*"}, {"revivePhase", "JSON.parse", "Json*"}, {"regexpPhase", "RegExp: (a+)+b"}, {"wasmPhase", "spin"},
		} {
			if got := percent(r.weight(path...), r.weight(path[0])); got < 90 {
				t.Errorf("%q is %.0f%% of its phase", path, got)
			}
		}
		if r.weight("reviver") != r.weight("revivePhase", "JSON.parse", "Json*", "reviver") {
			t.Error("reviver is seen outside the native parser")
		}
		for _, sample := range r.samples {
			if f := sample.frames[0]; f.name == "spin" && (f.function.Kind != profile.KindWasm || f.Tier == profile.TierNone) {
				t.Fatalf("spin is of kind %v, in tier %q", f.function.Kind, f.Tier)
			}
		}
	}, sharedBuild, unprivileged, withoutPerf)
}

// longFamily is family.js with enough work to tell its shares to within three points.
func longFamily(t *testing.T) string {
	t.Helper()
	text := testenv.EditedWorkload(t, "family.js", "4e8", "8e8")
	return publish(t, testenv.WriteFile(t, filepath.Join(t.TempDir(), "family.js"), text), "long-family.js")
}

func TestWorkersAndChildrenAreFollowed(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.record(t, "--rate", closeRate, "--", "/bin/sh", "-c", `true; "$@"; exit $?`, "sh", "/usr/bin/env", s.node(t), longFamily(t), "measure")
		if r.Status != 7 {
			t.Fatalf("exit status %d, want 7\n%s", r.Status, r.Stderr)
		}
		truth := r.printedTruth(t)
		if len(truth) != 3 {
			t.Fatalf("the program printed %q", r.Stdout)
		}
		r.checkShares(t, truth)
	}, sharedBuild, unprivileged, withoutPerf)
}

func TestReusedAddressesNeverGiveAWrongName(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r, pairs := s.run(t, workload(t, "churn.js")), 0
		for _, sample := range r.samples {
			frames := sample.script()
			if len(frames) < 2 || !strings.HasPrefix(frames[0].name, "callee_") || !strings.HasPrefix(frames[1].name, "caller_") {
				continue
			}
			if pairs++; frames[0].name[len("callee_"):] != frames[1].name[len("caller_"):] {
				t.Errorf("%s is called by %s", frames[0].name, frames[1].name)
			}
		}
		if pairs < 300 {
			t.Errorf("only %d of %d samples name a pair", pairs, len(r.samples))
		}
	}, sharedBuild, unprivileged, withoutPerf)
}

// descents counts the stacks of a workload's bottom that are whole and those that are marked. There may be no others.
func descents(t *testing.T, s setting, name string) (whole, cut int) {
	t.Helper()
	for _, sample := range s.run(t, workload(t, name)).samples {
		got := names(sample.script())
		switch {
		case len(got) == 0 || got[0] != "bottom":
		case sample.has(profile.NameTruncated) || sample.has(profile.NameUnknown):
			cut++
		case slices.Index(got, "entry") == 1501:
			whole++
		default:
			t.Fatalf("entry is at depth %d in a stack that is not marked", slices.Index(got, "entry"))
		}
	}
	return whole, cut
}

func TestDeepStacksAreWholeOrMarked(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		if whole, cut := descents(t, s, "deep.js"); whole < 9*cut || whole < 500 {
			t.Errorf("%d stacks are whole and %d cut", whole, cut)
		}
	}, sharedBuild, withoutPerf)
}

func TestDeepStackIsNotJoinedToLaterCalls(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		if whole, cut := descents(t, s, "resurface.js"); whole+cut < 20 {
			t.Errorf("only %d samples are in bottom", whole+cut)
		}
	}, sharedBuild, withoutPerf)
}

// tierFlags hold V8 to each tier in turn.
func tierFlags(major string) map[profile.Tier][]string {
	flags := map[profile.Tier][]string{
		profile.TierInterpreter: {"--max-optimized-bytecode-size=0", "--no-sparkplug", "--no-maglev", "--no-opt"},
		profile.TierBaseline:    {"--always-sparkplug", "--no-maglev", "--no-opt"},
		profile.TierOptimized:   {"--no-maglev"},
	}
	if major >= "24" {
		flags[profile.TierMid] = []string{"--no-turbofan"}
	}
	return flags
}

func TestEveryCallerIsATrueOne(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		for tier, flags := range tierFlags(s.major) {
			// Without inlining, calls between optimized functions have prologues too.
			flags = append(flags, "--no-turbo-inlining")
			r := s.record(t, slices.Concat([]string{"--rate", "5000", "--", s.node(t)}, flags, []string{workload(t, "edges.js")})...)
			checked, wrong := 0, map[string]int{}
			for _, sample := range r.samples {
				if sample.has(profile.NameUnknown) || sample.has(profile.NameTruncated) {
					continue
				}
				got := names(sample.script())
				for i, name := range got {
					caller := profile.NameModule
					if parts := strings.Split(name, "_"); parts[0] == "in" {
						caller = parts[1]
					} else if name != "top" {
						continue
					}
					if checked++; i+1 == len(got) || got[i+1] != caller && !strings.HasSuffix(got[i+1], "_"+caller) {
						wrong[strings.Join(names(sample.frames[:min(len(sample.frames), 5)]), " < ")]++
					}
				}
			}
			if len(wrong) > 0 || checked < 500 {
				t.Errorf("%v: of %d calls, these have a wrong caller: %v", tier, checked, wrong)
			}
		}
	}, staticBuild)
}

// V8 rewrites the return addresses of frames whose code it discards, and of those that it rebuilds.
func TestCallersStayTrueThroughDeoptimizations(t *testing.T) {
	const program = `const cpuTime = () => process.cpuUsage().user + process.cpuUsage().system;
function spin(discards) { if (discards) { %DeoptimizeFunction(outer); for (const end = cpuTime() + 1e5; cpuTime() < end; ); } }
function discarded(discards) { return spin(discards); }
function rebuilt(shape) { if (shape.spins) for (const end = cpuTime() + 1e5; cpuTime() < end; ); return 1; }
function later(shape) { return shape.spins + 1; }
function outer(discards, shape) {
  discarded(discards);
  rebuilt(shape);
  return later(shape);
}
%NeverOptimizeFunction(spin);
for (const f of [outer, discarded, rebuilt, later]) %PrepareFunctionForOptimization(f);
for (const [discards, shape] of [[true, { spins: 0 }], [false, { other: 1, spins: 1 }]]) {
  for (let i = 0; i < 3; i++) outer(false, { spins: 0 });
  %OPTIMIZE(outer);
  outer(false, { spins: 0 });
  outer(discards, shape);
}`
	eachVersion(t, func(t *testing.T, s setting) {
		optimizers := []string{"OptimizeFunctionOnNextCall"}
		if s.major >= "24" {
			optimizers = append(optimizers, "OptimizeMaglevOnNextCall")
		}
		for _, optimize := range optimizers {
			stacks := map[string]int{}
			for _, sample := range s.run(t, "--allow-natives-syntax", "-e", strings.Replace(program, "OPTIMIZE", optimize, 1)).samples {
				frames := sample.script()
				at := slices.IndexFunc(frames, func(f frame) bool { return f.name == "cpuTime" })
				if at >= 0 && at+3 < len(frames) && !sample.has(profile.NameUnknown) {
					stacks[fmt.Sprintf("%s < %s:%d < %s", frames[at+1].name, frames[at+2].name, frames[at+2].Line, frames[at+3].name)]++
				}
			}
			if len(stacks) != 2 || stacks["spin < discarded:3 < outer"] < 10 || stacks["rebuilt < outer:8 < "+profile.NameProgram] < 10 {
				t.Errorf("%s: %v", optimize, stacks)
			}
		}
	}, sharedBuild)
}

func TestPositionsEqualThoseOfErrorStack(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		for tier, flags := range tierFlags(s.major) {
			r, inTier := s.run(t, append(flags, workload(t, "positions.js"))...), 0
			for _, sample := range r.samples {
				frames := sample.script()
				if len(frames) < 4 || frames[0].name != "spin" || sample.has(profile.NameUnknown) {
					continue
				}
				got := fmt.Sprintf(`["%d:%d","%d:%d","%d:%d"]`, frames[1].Line, frames[1].Column, frames[2].Line, frames[2].Column, frames[3].Line, frames[3].Column)
				if want := strings.TrimSpace(r.Stdout); got != want || frames[0].function.Line != 3 || frames[0].function.Column != 35 {
					t.Fatalf("%v: callers at %s, want %s; spin at %d:%d", tier, got, want, frames[0].function.Line, frames[0].function.Column)
				}
				if frames[0].Tier == tier && frames[0].Line == 5 {
					inTier++
				}
			}
			if inTier < 50 {
				t.Errorf("only %d samples are on the hot line in tier %v", inTier, tier)
			}
		}
	}, sharedBuild)
}

func TestMaglevCallsInALoopHaveTheirOwnLines(t *testing.T) {
	const program = `const table = new Map([[1, 2]]);
function lookUp(key) { return table.get(key); }
function loop(sum) {
  for (let i = 0; i < 1000; i++) {
    sum += i;
    sum += lookUp(1);
  }
  return sum;
}
for (const end = Date.now() + 300; Date.now() < end; ) loop(0);`
	for _, s := range []setting{sharedBuild.of("24"), staticBuild.of("24"), sharedBuild.of("26"), staticBuild.of("26")} {
		checked := 0
		for _, sample := range s.run(t, "--no-turbofan", "-e", program).samples {
			frames := sample.script()
			if sample.has("loop", "Map.prototype.get") && frames[0].Tier == profile.TierMid && !sample.has(profile.NameUnknown) {
				if checked++; frames[0].name != "lookUp" || frames[0].Line != 2 || frames[1].name != "loop" || frames[1].Line != 6 {
					t.Fatalf("%v: called from %s:%d and %s:%d", s, frames[0].name, frames[0].Line, frames[1].name, frames[1].Line)
				}
			}
		}
		if checked < 10 {
			t.Errorf("%v: only %d samples in Map.get below Maglev code", s, checked)
		}
	}
}

func TestShortProgramHasNamesAndLines(t *testing.T) {
	eachVersion(t, func(t *testing.T, s setting) {
		r := s.run(t, "-e", "function brief() {\n for (const start = process.cpuUsage(); process.cpuUsage(start).user < 6e4; ) for (let i = 0; i < 1e6; i++);\n}\nbrief()")
		var onLine time.Duration
		for _, sample := range r.samples {
			if frames := sample.script(); len(frames) > 0 && frames[0].name == "brief" && frames[0].Line == 2 {
				onLine += sample.weight
			}
		}
		if onLine < 40*time.Millisecond {
			t.Errorf("%v on the line that ran for 60 ms", onLine)
		}
	}, sharedBuild, unprivileged, withoutPerf)
}

func TestOpenSSLAssemblyUnwinds(t *testing.T) {
	const program = `
const crypto = require('crypto'), data = Buffer.alloc(1 << 20);
const key = crypto.generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey;
function digest() {
  for (const name of ['sha1', 'sha256', 'sha512', 'sha3-256']) crypto.createHash(name).update(data).digest();
  for (const name of ['aes-256-gcm', 'chacha20-poly1305']) crypto.createCipheriv(name, data.subarray(0, 32), data.subarray(0, 12)).update(data);
  for (let i = 0; i < 20; i++) crypto.sign('sha256', data.subarray(0, 32), key);
}
while (process.cpuUsage().user < 1.2e6) digest();`
	for _, s := range []setting{staticBuild.of("20"), sharedBuild.of("26")} {
		r := s.runClosely(t, "-e", program)
		if got := percent(r.weight("digest"), r.weight()); got < 75 {
			t.Errorf("%v: digest has %.0f%%", s, got)
		}
		r.checkFlawed(t, 0.5)
	}
}

func TestKernelTimeIsNeverMissing(t *testing.T) {
	const program = `
const fs = require('fs'), fd = fs.openSync('/dev/urandom'), buffer = Buffer.alloc(1 << 16);
function reader() { fs.readSync(fd, buffer); }
while (process.cpuUsage().system < 8e5) reader();
console.log(process.cpuUsage().system * 1000);`
	for _, s := range []setting{staticBuild.of("24"), unprivileged.of("24"), withoutPerf.of("24")} {
		r := s.run(t, "-e", program)
		var want float64
		if _, err := fmt.Sscan(r.Stdout, &want); err != nil {
			t.Fatal(err)
		}
		got := r.weight("reader", profile.NameKernel)
		if r.noted("Time in the kernel is one row") {
			got = r.weight(profile.NameKernel)
		}
		if ratio := float64(got) / want; ratio < 0.85 || ratio > 1.15 {
			t.Errorf("%v: %v in the kernel, which is %.2f of what the process was charged", s, got, ratio)
		}
	}
}
