package jstext

import (
	"math/rand/v2"
	"slices"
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
		"function f(a: 1): A<B>\nfunction f(a: 2): void\nfunction f(a: 3): C\nfunction f‹(a): D { @g(); }",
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

func TestOffsetsCountUTF16Units(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	pieces := []string{"a\tc", "é", "𝒳", strings.Repeat("x", 300), "\n", "\r\n", "\u2028"}
	var source string
	var at Position
	offsets := map[Position]int{}
	for range 2000 {
		offsets[at] = len(source)
		i := r.IntN(len(pieces))
		source += pieces[i]
		if at.Column += int32(len(utf16.Encode([]rune(pieces[i])))); i >= 4 {
			at = Position{Line: at.Line + 1}
		}
	}
	text := NewText(source)
	for at, want := range offsets {
		if got, ok := text.offset(at); !ok || got != want || text.position(want) != at {
			t.Fatalf("%v is at %d, %v and back at %v; want %d", at, got, ok, text.position(want), want)
		}
	}
}

func TestTokens(t *testing.T) {
	for text, want := range map[string][]string{
		"a.return / 2 /* / */ // x": {"a", ".", "return", "/", "2"},
		"return /[/]'/g":            {"return", "/[/]'/", "g"},
		"1.5e-3-0xe-1..x":           {"1.5e-3", "-", "0xe", "-", "1.", ".", "x"},
		"`a${{ b }}c${`d`}`=>'\\''": {"`a${", "{", "b", "}", "}c${", "`d`", "}`", "=>", `'\''`},
	} {
		var got []string
		for token := range Tokens(text) {
			got = append(got, token.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestAFileOnADriveHasOneName(t *testing.T) {
	for _, name := range []string{`C:\my app\a.js`, `c:/my app/a.js`, `\\?\C:\my app\a.js`, "file:///C:/my%20app/a.js", "file:///c%3A/my%20app/a.js"} {
		if got := LocalPath(name); got != "C:/my app/a.js" {
			t.Errorf("%s is %s", name, got)
		}
	}
	for _, name := range []string{`/odd\name.js`, "node:fs", `\\host\share\a.js`, "a:b"} {
		if got := LocalPath(name); got != name {
			t.Errorf("%s became %s", name, got)
		}
	}
}
