package inside

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/outside/objfile"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

// whenSampled is the start of a script that goes on once a file appears, however it is run.
const whenSampled = `const inBun = typeof Bun === 'object'; (inBun ? console.log : print)('started');` +
	`for (;;) try { (inBun ? require('fs').readFileSync : readFile)('go'); break; } catch { for (const end = Date.now() + 20; Date.now() < end; ); } `

// attach starts a command whose script starts with whenSampled, and records all that follows by its id.
func (s *scene) attach(command ...string) *profile.Profile {
	s.Helper()
	target := s.start(s.command(command...))
	target.await("started")
	recorder := s.start(s.recorder("--rate", "1000", "--pid", strconv.Itoa(target.Process.Pid)))
	s.awaitProfile(recorder, func(p *profile.Profile) bool { return p.Samples.Len() > 0 })
	s.write("go", "")
	if status := recorder.wait(); status != 0 {
		s.Fatalf("exit status %d", status)
	}
	return s.result()
}

func TestAttachedJavaScriptCoreHasInlinedFunctions(t *testing.T) {
	for name, program := range map[string]string{"bun": testenv.Bun(t), "earlier bun": testenv.Tool(t, testenv.EarlierBunPath)} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			p := s.attach(program, s.write("inlined.js", whenSampled+inlinedByWork(t)))
			checkInlined(t, p, true)
			if !slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return f.Flags&profile.Estimated != 0 && f.Flags&profile.Inlined != 0 }) {
				t.Error("no inlined frame is marked as an estimate")
			}
		})
	}
}

func TestAttachedJavaScriptCoreHasDeepStacks(t *testing.T) {
	for _, program := range []string{"bun", "jsc"} {
		s := newScene(t)
		// The shell's loops have nothing to estimate by.
		s.env = append(s.env, "JSC_"+switches.ExactOption)
		work := testenv.EditedWorkload(t, "deep.js", "for (const end = Date.now() + 3000; Date.now() < end; )", "for (let round = 0; round < 100; round++)")
		p := s.attach(program, s.write("deep.js", whenSampled+work))
		chain := slices.Concat([]string{"bottom"}, slices.Repeat([]string{"descend"}, 1500), []string{"entry"})
		cut := 0
		for _, stack := range p.Samples.Stack {
			if list := names(p, stack); slices.Contains(list, "bottom") && slices.Contains(list, profile.NameTruncated) {
				cut++
			}
		}
		// A reader that is kept from its CPU cuts some, and says so.
		if all, whole := count(p, "bottom"), count(p, chain...); whole < 20 || whole+cut < all*95/100 {
			t.Errorf("%s: of %d samples, %d are whole and %d are cut", program, all, whole, cut)
		}
	}
}

func TestAttachedBunUnderCodeChurn(t *testing.T) {
	plain := testenv.EditedWorkload(t, "churn.js", "Date.now() < end", "n < 600")
	// Addresses are then used again between a sample and its reading, and within one tick of the engine's clock.
	collecting := strings.Replace(plain, "n % 10 === 0 ? 5000 : 100)", "n % 50 === 0 ? 20000 : 200); if (n % 3 === 0) Bun.gc(n % 2 === 0)", 1)
	for name, work := range map[string]string{"plain": plain, "collecting all the time": collecting} {
		s := newScene(t)
		if pairs, wrong := testenv.ChurnPairs.Check(s.attach("bun", s.write("churn.js", whenSampled+work))); pairs < 20 || wrong != nil {
			t.Errorf("%s: of %d pairs, these are wrong: %q", name, pairs, wrong)
		}
	}
}

func TestLaunchedBunGivesTheCalleeItsTime(t *testing.T) {
	s := newScene(t)
	p, _ := s.record(0, "--", "bun", s.write("a.mjs", testenv.EditedWorkload(t, "bun-caller.mjs", "i < 30", "process.cpuUsage().user < 500_000")))
	if all, right := count(p, "priceFor"), count(p, "score", "priceFor"); all < 50 || right < all*8/10 || p.Meta.Sampler == "engine" {
		t.Errorf("%s: score has %d of its caller's %d samples", p.Meta.Sampler, right, all)
	}
}

func TestBunHasTheLinesOfAsyncFunctionsFromCachedBytecode(t *testing.T) {
	s := newScene(t)
	// So many awaits need two bytes for the count of the table's further words.
	text := burner("work") + "\nasync function waits() {" + strings.Repeat(" await Date.now();", 100) + "\n  work();\n  await 2;\n}\nwaits();"
	if built := testenv.Run(t, s.command("bun", "build", "--compile", "--bytecode", "--sourcemap", s.write("app.js", text), "--outfile", "app")); built.Status != 0 {
		t.Fatal(built.Stderr)
	}
	p, _ := s.record(0, "--", "./app")
	before, _, _ := strings.Cut(text, "  work();")
	want, found := int32(strings.Count(before, "\n")+1), 0
	for _, stack := range p.Samples.Stack {
		if p.FunctionOf(stack).Name != "work" {
			continue
		}
		found++
		if caller := p.Frames[p.AppendFrames(nil, stack)[1]]; caller.Line != want && p.Functions[caller.Function].Kind == profile.KindJS {
			t.Fatalf("work is called from line %d, want %d", caller.Line, want)
		}
	}
	if found == 0 {
		t.Error("work has no samples")
	}
}

func TestBunNamesAnExpressionThatItCannotCompile(t *testing.T) {
	s := newScene(t)
	p, _ := s.record(0, "--", "bun", s.write("a.js", `function validate(text) { return [/^(?<!b)([a-z0-9]+)*\1@$/.test(text)]; }
while (process.cpuUsage().user < 400_000) validate('a'.repeat(36) + '@!');`))
	if all, named := count(p, "validate"), count(p, `RegExp: ^(?<!b)([a-z0-9]+)*\1@$`); all < 50 || named < all*8/10 {
		t.Errorf("%d of %d samples name the expression", named, all)
	}
}

// stuckInBun never leaves one match. Its types move its lines.
const stuckInBun = `interface Form {
  email: string;
}

function validateEmail(address: string): boolean {
  const matches = /^\w*\w*\w*\w*\w*@$/.test(address);
  return matches && address.length < 100;
}
function onRequest(form: Form) {
  JSON.parse('1', function revive() {
    console.log('stuck', validateEmail(form.email));
  });
}
console.log('starting', new Error('Bun keeps a map in another way once this has used it').stack.length);
setTimeout(() => void onRequest({ email: 'a'.repeat(10_000) + '@!' }));`

func TestDumpAndPSOfAStuckBunExecutable(t *testing.T) {
	if !testenv.OwnPIDNamespace(t) {
		return
	}
	s := newScene(t)
	if built := testenv.Run(t, s.command("bun", "build", "--compile", "--minify", "--sourcemap", s.write("app.ts", stuckInBun), "--outfile", "app")); built.Status != 0 {
		t.Fatal(built.Stderr)
	}
	for _, command := range [][]string{{"bun", "app.ts"}, {"./app"}} {
		target := s.start(s.command(command...))
		target.await("starting")
		// Only the match takes that much time.
		pid := proc.PID(target.Process.Pid)
		for enough := pid.CPUTime() + 300*time.Millisecond; target.alive() && pid.CPUTime() < enough; {
			time.Sleep(20 * time.Millisecond)
		}
		rest := testenv.Run(t, s.command(s.jsprof, "dump", "--pid", strconv.Itoa(target.Process.Pid))).Stdout
		for _, want := range []string{`RegExp: ^\w*\w*\w*\w*\w*@$`, "validateEmail", "app.ts:6", "revive", "app.ts:11", "parse", "onRequest", "app.ts:10"} {
			_, after, found := strings.Cut(rest, want)
			if !found {
				t.Fatalf("%s: no %q in:\n%s", command, want, rest)
			}
			rest = after
		}
		listed := testenv.Run(t, s.command(s.jsprof, "ps", "--json")).Stdout
		if compact := strings.Join(strings.Fields(listed), ""); !strings.Contains(compact, `"runtime":"Bun"`) || !strings.Contains(compact, `"attachable":true`) || strings.Contains(compact, `"engine"`) {
			t.Errorf("%s is listed as %s", command, listed)
		}
		_ = target.Process.Kill()
		target.wait()
	}
}

// unknownBun returns a copy of Bun with another build id, in which each other text is replaced too.
func (s *scene) unknownBun(others ...string) string {
	s.Helper()
	program, err := os.ReadFile(testenv.Bun(s))
	if err != nil {
		s.Fatal(err)
	}
	file, _ := objfile.Parse(program)
	id, _ := hex.DecodeString(file.BuildID)
	program[bytes.Index(program, id)]++
	for _, other := range others {
		program = bytes.ReplaceAll(program, []byte(other), bytes.ToLower([]byte(other)))
	}
	return s.write("bun", string(program))
}

func TestUnknownBunIsCalibratedWithoutItsPreloads(t *testing.T) {
	s := newScene(t)
	s.write("bunfig.toml", `preload = ["./theirs.cjs"]`)
	s.write("theirs.cjs", `require('fs').appendFileSync(__dirname + '/runs', 'x');`)
	p, _ := s.record(0, "--", s.unknownBun(), s.write("a.js", burner("work")+"work();"))
	runs, _ := os.ReadFile(filepath.Join(s.dir, "runs"))
	if requireSampled(t, p, "work"); p.Meta.Sampler == "engine" || len(runs) != 1 {
		t.Errorf("sampled by %s, and the preload ran %d times; notes: %q", p.Meta.Sampler, len(runs), p.Notes)
	}
}

func TestBunThatCannotBeProbedIsRefused(t *testing.T) {
	s := newScene(t)
	bun := s.unknownBun("BUN_BE_BUN")
	target := s.start(s.command(bun, s.write("a.js", "console.log('busy'); for (;;) JSON.parse('[1]');")))
	target.await("busy")
	refusal := testenv.Run(t, s.recorder("--pid", strconv.Itoa(target.Process.Pid)))
	for _, want := range []string{"is Bun", "too old", "jsprof record --'", "--inspect"} {
		if refusal.Status != 1 || !strings.Contains(refusal.Stderr, want) || strings.Contains(refusal.Stderr, "USR1") {
			t.Errorf("status %d, and no %q or a signal that would kill it in: %s", refusal.Status, want, refusal.Stderr)
		}
	}
	if s.record(0, "--pid", strconv.Itoa(target.Process.Pid), "--sampler", "perf", "--rate", "1000", "--duration", "1s"); s.result().Samples.Len() == 0 || !target.alive() {
		t.Error("it has no native frames, or has ended")
	}
	_ = target.Process.Signal(syscall.SIGKILL)
	p, _ := s.record(0, "--", bun, s.write("b.js", burner("work")+"work();"))
	if requireSampled(t, p, "work"); p.Meta.Sampler != "engine" || !hasNote(p, "JavaScriptCore's own sampler") {
		t.Errorf("launched, it is sampled by %s; notes: %q", p.Meta.Sampler, p.Notes)
	}
}
