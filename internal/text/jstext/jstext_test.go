package jstext

import (
	"strings"
	"testing"
	"unicode/utf16"
)

// In each case ‹ marks where a function starts, and @ a place whose innermost function that is.
func TestFindFunctions(t *testing.T) {
	for _, marked := range []string{
		"function f‹(a) { if (a) { @g(); } }",
		"function f‹() { const g = () => { h(); }; @g(); }",
		"const f = async ‹(a, b) => @a + b, c = 1;",
		"items.map(‹x => @x * 2).filter(Boolean)",
		"function f‹() { items.map(x => x * 2, @y) }",
		"class A { get x‹() { return @1; } }",
		"function f<T>‹(a: T, b?: (x: number) => void): Map<string, { n: T }> { @return m; }",
		"function f‹(a): { n: number } { @return m; }",
		"function f‹(): void { @g(); }",
		"const f = ‹(n: number): number => { @return n; };",
		"function f‹() { const s = '}', r = /[/}]/, d = a / b; /* } */ // }\n @g(); }",
		"function f‹() { return `}${g(() => `${1}`)}{` + @x; }",
		"function f‹() { x = a ? g(b) : { k: @1 }; }",
		"function f‹() { switch (a) { case g(1): { @h(); } } }",
		"function f‹() { p.catch(e); try {} catch (e) { @g(); } for await (x of y) {} }",
		"function f‹() {\n const g = x => x\n @h()\n}",
		"'😀'; function é‹() { @g(); }",
	} {
		offsetOf := func(mark, other string) int32 {
			before, _, _ := strings.Cut(strings.ReplaceAll(marked, other, ""), mark)
			return int32(len(utf16.Encode([]rune(before))))
		}
		text := strings.NewReplacer("‹", "", "@", "").Replace(marked)
		if got, ok := FindFunctions(text).Around(offsetOf("@", "‹")); !ok || got.Start != offsetOf("‹", "@") {
			t.Errorf("%s: found %+v, %v", marked, got, ok)
		}
	}
}

func TestDirective(t *testing.T) {
	for text, want := range map[string]string{
		"f()\n//# sourceURL=a.js\n":                   "a.js",
		"f();//@ sourceURL=a.js":                      "a.js",
		"//# sourceURL=a.js\n//# sourceURL=b.js\nf()": "b.js",
		"x = '//# sourceURL=a.js'":                    "",
		"// as in //# sourceURL=a.js\nf()":            "",
	} {
		if got := Directive(text, "sourceURL"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzFindFunctions(f *testing.F) {
	f.Add("function f(a) { return `${() => /x/}` ? y => z : 1 }\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		functions, lines := FindFunctions(text), IndexLines(text)
		for _, function := range functions {
			line, column := lines.Position(function.Start)
			if offset, _ := lines.Offset(line, column); offset != function.Start || function.End < function.Start {
				t.Fatalf("%+v is at %d:%d", function, line, column)
			}
			functions.Around(function.End)
		}
	})
}
