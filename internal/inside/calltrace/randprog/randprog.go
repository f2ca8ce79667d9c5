// Package randprog writes random JavaScript programs, for tests that compare a traced
// run with a plain one.
//
// A program prints, through console.log, what it sees of itself: this, arguments, names,
// lengths, the text of functions, errors, and the order of promise jobs. It also counts its
// own calls, and its last line holds them: see [Edges].
package randprog

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// Options leave out what an engine or a kind of script lacks.
type Options struct {
	// Strict avoids sloppy code, as a module must.
	Strict bool
	// NoAsyncIteration avoids async generators and for await.
	NoAsyncIteration bool
}

// Root is the caller of a program's first function.
const Root = "main"

var functionName = regexp.MustCompile(`^(get )?(f\d+|main)$`)

// Name returns the name under which a program counts a traced function, or "" for one of its helpers.
func Name(traced string) string {
	if match := functionName.FindStringSubmatch(traced); match != nil {
		return match[2]
	}
	return ""
}

// Edges returns the calls that a program's output claims, keyed by "caller>callee".
func Edges(output string) (map[string]int64, error) {
	output = strings.TrimSpace(output)
	var edges map[string]int64
	err := json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &edges)
	return edges, err
}

const functionCount = 12

// function is one of a program's functions. Each calls only later ones and itself.
type function struct {
	name             string
	async, generator bool
	// value is an expression for the function, and call one that calls it, with %s for the caller's name.
	value, call string
}

type writer struct {
	*rand.Rand
	Options
	functions []function
	current   int
	strict    bool
	serial    int
}

// Generate returns the program for a seed.
func Generate(seed uint64, options Options) string {
	w := &writer{Rand: rand.New(rand.NewPCG(seed, 0)), Options: options, functions: make([]function, functionCount)}
	definitions := make([]string, functionCount)
	for w.current = functionCount - 1; w.current >= 0; w.current-- {
		definitions[w.current] = w.define()
	}
	var calls, descriptions strings.Builder
	w.functions = append([]function{{name: Root, async: true}}, w.functions...)
	w.current = 0
	for _, f := range w.functions[1:] {
		fmt.Fprintf(&calls, "  fuel = 30; try { log(%s); } catch (e) { fail(e); }\n", w.use(f))
		fmt.Fprintf(&descriptions, "log(%[1]s.name, %[1]s.length, Object.getOwnPropertyNames(%[1]s), String(%[1]s));\n", f.value)
	}
	return fmt.Sprintf(frame, strings.Join(definitions, "\n"), &descriptions, &calls)
}

const frame = `var edges = {}, fuel = 0, from = '', jobs = 0, running = true;
function log(...values) { console.log(jobs + ' ' + values.map(String).join(' ')); }
function fail(e) { log(e.message, /:(\d+):\d+/.exec(e.stack)?.[1]); }
function count(caller, callee) { const edge = caller + '>' + callee; edges[edge] = (edges[edge] || 0) + 1; return --fuel; }
function countJobs() { jobs++; if (running) Promise.resolve().then(countJobs); }
%s
%scountJobs();
async function main() {
%s  for (let i = 0; i < 2000; i++) await i;
  running = false;
  console.log(JSON.stringify(edges));
}
main();
`

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// define writes the current function in one of the forms that the language has.
func (w *writer) define() string {
	f := &w.functions[w.current]
	f.name, f.async = fmt.Sprintf("f%d", w.current), w.IntN(3) == 0
	f.generator = w.IntN(3) == 0 && (!f.async || !w.NoAsyncIteration)
	f.value, f.call = f.name, f.name+"(%s, 1)"
	modifier, star := "", ""
	if f.async {
		modifier = "async "
	}
	if f.generator {
		star = "*"
	}
	plain := !f.async && !f.generator
	fill := strings.NewReplacer("NAME", f.name, "ASYNC", modifier, "STAR", star).Replace
	parameters := w.pick("(caller, a)", "(caller, a)", "(caller, a,)", "(caller, a = 2)", "(caller, ...a)", "(caller, a /* ) */ )")
	body := func(class, arrow bool) string {
		w.strict = w.Strict || class
		directive := ""
		if !strings.ContainsAny(parameters, "=.") && w.IntN(3) == 0 {
			directive, w.strict = w.pick("'use strict'\n", `"other"; "use strict";`), true
		}
		observe := w.pick("", "log(typeof this);", "a = 5; log(arguments.length, arguments[1]);", "log(typeof new.target);")
		if arrow {
			observe = ""
		}
		return "{" + directive + fill(`if (count(caller, 'NAME') < 0) return; `) + observe + w.declarations() + w.statements(2) + "}"
	}

	switch form := w.IntN(8); {
	case form == 0 && !f.generator:
		return fill("const NAME = ASYNC") + parameters + " => " + body(false, true) + ";"
	case form == 1 && !f.generator:
		return fill("const NAME = ASYNC") + parameters + fill(" =>\n (count(caller, 'NAME') > 0) && ") + w.expression(2) + ";"
	case form == 2:
		f.value, f.call = fill("oNAME.NAME"), fill("oNAME.NAME(%s, 1)")
		return fill("const oNAME = { ASYNCSTARNAME") + parameters + body(false, false) + " };"
	case form == 3:
		f.value, f.call = fill("CNAME.NAME"), fill("CNAME.NAME(%s)")
		return fill("class CNAME { static ASYNCSTARNAME") + parameters + body(true, false) + " }"
	case form == 4 && plain:
		f.call = fill("(new NAME(%s), 1)")
		return fill("class NAME { constructor") + parameters + body(true, false) + " }"
	case form == 5 && plain:
		f.value, f.call = fill("Object.getOwnPropertyDescriptor(oNAME, 'NAME').get"), fill("(from = %s, oNAME.NAME)")
		w.strict = w.Strict
		return fill("const oNAME = { get NAME() { if (count(from, 'NAME') < 0) return; ") + w.statements(2) + "} };"
	case form == 6:
		return fill("var NAME = ASYNCfunctionSTAR") + parameters + body(false, false) + ";"
	default:
		return fill("ASYNCfunctionSTAR NAME") + parameters + w.pick("", "\n") + body(false, false)
	}
}

// declarations are those whose meaning depends on standing at a function's top level.
func (w *writer) declarations() string {
	choices := []string{
		"", "", "",
		"log(h()); function h() { return 1 } function h() { return h.name }",
		"log(typeof h); var h = 3; function h() {} log(h);",
		"log(a(), typeof a); function a() { a = 7; return String(a) }",
		"function h() { return late } let late = 4; log(h(), h);",
		"try { h() } catch (e) { log(e.name) } function h() { return late } const late = 1;",
	}
	if !w.strict {
		choices = append(choices, "function h() { return 1 } { function h() { return 2 } } log(h());", "function h() {} eval('var h = 8'); log(h);")
	}
	return w.pick(choices...)
}

func (w *writer) statements(depth int) string {
	var text strings.Builder
	for range 1 + w.IntN(3) {
		text.WriteString(w.statement(depth) + w.pick("\n", "\n", ";", "; // note\n", "\r\n"))
	}
	return text.String()
}

func (w *writer) statement(depth int) string {
	f := w.functions[w.current]
	w.serial++
	kind := w.IntN(11)
	if depth == 0 {
		kind = w.IntN(4)
	}
	switch kind {
	case 0:
		return fmt.Sprintf("if (fuel %% 5 === 0) throw new Error('e%d')", w.serial)
	case 1:
		return fmt.Sprintf("if (fuel %% 4 === 0) return %s", w.expression(1))
	case 4:
		return fmt.Sprintf("try {%s} catch (e) {fail(e); %s}", w.statements(depth-1), w.statements(depth-1))
	case 5:
		return fmt.Sprintf("try {%s} finally {%s}", w.statements(depth-1), w.statements(depth-1))
	case 6:
		return fmt.Sprintf("for (let i = 0; i < 2; i++) {%s}", w.statements(depth-1))
	case 7, 8:
		if callee, ok := w.callee(); ok && callee.generator && (f.async || !callee.async) {
			loop := "for"
			if callee.async || f.async && !w.NoAsyncIteration && w.IntN(2) == 0 {
				loop = "for await"
			}
			label := fmt.Sprint("l", w.serial)
			jump := w.pick("", "break;", "continue "+label+";")
			return fmt.Sprintf("%s: %s (const v of %s) {log(v); %s%s}", label, loop, w.call(callee), w.statements(depth-1), jump)
		}
	case 9:
		if f.generator {
			return "yield\n(log('next line'))"
		}
	case 10:
		if f.async {
			return "await fuel++\n[fuel--].length"
		}
	}
	return "log(" + w.expression(2) + ")"
}

func (w *writer) expression(depth int) string {
	f := w.functions[w.current]
	switch kind := w.IntN(9); {
	case depth == 0:
	case kind == 0 && f.async:
		return w.pick("await ", "8/await ", "typeof await") + "(" + w.expression(depth-1) + ")"
	case kind == 1 && f.async:
		return w.pick("await Promise.reject(new Error('rejected'))", "await { then(resolve) { resolve(2) } }", "await null")
	case kind == 2 && f.generator:
		return "(yield " + w.expression(depth-1) + ")"
	case kind == 3:
		return "`${" + w.expression(depth-1) + "}${" + w.expression(depth-1) + "}`"
	default:
		if callee, ok := w.callee(); ok {
			return w.use(callee)
		}
	}
	return w.pick("fuel", "[1, 2].map(x => y => x / y).join()", "/[/}]/.source", "((x) => ({ x }))(1).x")
}

func (w *writer) callee() (function, bool) {
	i := w.current + w.IntN(4)
	if i >= len(w.functions) {
		return function{}, false
	}
	return w.functions[i], true
}

func (w *writer) call(callee function) string {
	return fmt.Sprintf(callee.call, "'"+w.functions[w.current].name+"'")
}

// use returns an expression that calls a function and makes it run.
func (w *writer) use(callee function) string {
	f, call := w.functions[w.current], w.call(callee)
	switch {
	case callee.generator && f.generator && (f.async || !callee.async) && w.IntN(3) > 0:
		return "(yield* " + call + ")"
	case callee.generator && callee.async && f.async:
		return "(await " + call + ".next()).value"
	case callee.generator && callee.async:
		return call + ".next().catch(fail)"
	case callee.generator:
		return w.pick("[..."+call+"]", call+".next().value")
	case callee.async && f.async && w.IntN(3) > 0:
		return "(await " + call + ")"
	case callee.async:
		return call + ".catch(fail)"
	default:
		return call
	}
}
