package jstext

import (
	"strings"
	"testing"
)

// In each case ‹ marks a place where a compiler may map the function, and › where V8 starts it.
var declarations = map[string]string{
	"‹export ‹default ‹async ‹function ‹* ‹load‹›(a) {}":                       "load",
	"‹function ‹map‹<A, B extends (x: A) => B>‹›(a: A): B {}":                  "map",
	"‹function ‹f /* (x) */ ‹›(a = ')', /* ) */ b) {}":                         "f",
	"export default ‹function ‹›() {}":                                         "default",
	"const f = ‹async ‹function‹›() {}":                                        "f",
	"var t=‹function*‹›(){}":                                                   "t",
	"exports.Shape.prototype.area = ‹function ‹›() {}":                         "exports.Shape.area",
	"this.onData ??= ‹›(‹chunk) => {}":                                         "onData",
	"const id = ‹<T,>‹›(‹x: T): T => x":                                        "id",
	"const h: Handler<{ a: 1 }, (x: A) => B> = ‹›async ‹(req) => {}":           "h",
	"let twice = ‹›x => 2 * x":                                                 "twice",
	"let later = ‹›async ‹x => x":                                              "later",
	"class A {\n  run?: (n: number) => void = ‹›(n) => {}\n}":                  "run",
	"class A { ‹private ‹static ‹async ‹#fetch‹›(): Promise<void> {} }":        "#fetch",
	"class A { ‹@memo({ size: 1 }) @a.b ‹get ‹size‹›() {} }":                   "get size",
	"class A { ‹get‹›(key) {} }":                                               "get",
	"class A { // what we get\n  ‹size‹›() {} }":                               "size",
	"class A { // Does it all.\n  ‹run‹›() {} }":                               "run",
	"class A { // Is it done?\n  ‹done‹›() {} }":                               "done",
	"class A { ‹*‹[Symbol.iterator]‹›() {} }":                                  "[Symbol.iterator]",
	"class A { ‹catch‹›(f) {} }":                                               "catch",
	"class Z {}\nclass B<T> extends A {\n// class C {\n‹constructor‹›(x) {} }": "B",
	"const Named = class extends A { ‹public ‹constructor‹›() {} }":            "Named",
	"‹›class Empty {}":                                                         "Empty",
	"({ a: 1, 'b c': ‹function ‹›() {} })":                                     "b c",
	"({\n // why\n key: ‹›() => {} })":                                         "key",
	"list.map(‹›(‹a) => a)":                                                    "",
	"list.map(‹function ‹›(a) {})":                                             "",
	"x = ready ? done : ‹›() => {}":                                            "",
	"x = ready\n ? done\n : ‹›() => {}":                                        "",
	"const curried = (a) => ‹›(b): number => b":                                "",
	"function outer() { return ‹›(a): void => {} }":                            "",
	"return ‹(‹function ‹start‹›() {})()":                                      "start",
	"x == ‹function ‹›() {}":                                                   "",
	"‹run(function () {});":                                                    "no function",
	"‹if ‹(a) {}":                                                              "no function",
	"x = a ? ‹call‹(b) : c":                                                    "no function",
	"x = a\n ? ‹call‹(b)\n : c":                                                "no function",
	"x = a ? ‹(b) : c":                                                         "no function",
	"‹const ‹a = ‹1":                                                           "no function",
}

func TestDeclarations(t *testing.T) {
	unmarked := strings.NewReplacer("‹", "", "›", "")
	for marked, want := range declarations {
		text := NewText(unmarked.Replace(marked))
		for at, r := range marked {
			if r != '‹' {
				continue
			}
			from, got := len(unmarked.Replace(marked[:at])), "no function"
			d, ok := text.declarationAt(from)
			if ok {
				got = d.accessor + d.owner + unquoted(text.of(d.name))
			}
			if before, _, _ := strings.Cut(marked, "›"); got != want || ok && d.parameters != len(unmarked.Replace(before)) {
				t.Errorf("%q from %d: %q at %d, want %q", marked, from, got, d.parameters, want)
			}
		}
	}
}

func FuzzDeclaration(f *testing.F) {
	for marked := range declarations {
		f.Add(strings.NewReplacer("‹", "", "›", "").Replace(marked))
	}
	f.Fuzz(func(t *testing.T, source string) {
		text := NewText(source)
		for at := range min(len(source), 200) {
			if d, ok := text.declarationAt(at); ok && len(text.of(d.name)) > len(source) || d.parameters < 0 || d.parameters > len(source) {
				t.Errorf("from %d: %+v", at, d)
			} else {
				text.Misplaced(text.position(d.parameters))
			}
		}
	})
}
