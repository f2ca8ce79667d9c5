package sourcemap

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/internal/text/jstext"
)

func vlq(numbers ...int32) (digits string) {
	for _, n := range numbers {
		value := uint32(max(n, -n)) << 1
		if n < 0 {
			value |= 1
		}
		for ; value > 31; value >>= 5 {
			digits += string(base64Digits[value&31|32])
		}
		digits += string(base64Digits[value])
	}
	return digits
}

// encode writes mappings into one file, in the order given within each line.
func encode(mappings []Mapping) string {
	var text strings.Builder
	var previous Mapping
	for i, m := range mappings {
		if lines := m.Generated.Line - previous.Generated.Line; lines > 0 {
			text.WriteString(strings.Repeat(";", int(lines)))
			previous.Generated.Column = 0
		} else if i > 0 {
			text.WriteString(",")
		}
		text.WriteString(vlq(m.Generated.Column-previous.Generated.Column, 0, m.Original.Line-previous.Original.Line, m.Original.Column-previous.Original.Column))
		previous = m
	}
	return fmt.Sprintf(`{"version":3,"sources":["a.ts"],"mappings":%q}`, text.String())
}

func TestFindAgreesWithALinearSearch(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		var mappings []Mapping
		for line := range int32(6) {
			columns := r.Perm(500)[:r.IntN(3)*r.IntN(150)]
			if seed%4 != 0 {
				slices.Sort(columns)
			}
			for _, column := range columns {
				mappings = append(mappings, Mapping{Generated: Position{Line: line, Column: int32(column)}, Original: Position{Line: r.Int32N(1 << 20), Column: r.Int32N(99)}})
			}
		}
		text, offset := encode(mappings), section{}
		if seed%2 == 1 {
			offset.offset = Position{Line: 2, Column: 7}
			text = `{"version":3,"sections":[{"offset":{"line":2,"column":7},"map":` + text + `}]}`
		}
		m, err := Parse(strings.NewReader(text))
		if err != nil {
			t.Fatal(seed, err)
		}
		for range 300 {
			at, want := Position{Line: r.Int32N(9), Column: r.Int32N(520)}, Mapping{Generated: Position{Column: -1}}
			for _, candidate := range mappings {
				candidate.Generated = offset.shift(candidate.Generated)
				if g := candidate.Generated; g.Line == at.Line && g.Column <= at.Column && g.Column > want.Generated.Column {
					want = candidate
				}
			}
			got, ok := m.Find(at)
			if got.File = nil; ok != (want.Generated.Column >= 0) || ok && got != want {
				t.Fatalf("seed %d, at %v: got %v, %v; want %v", seed, at, got, ok, want)
			}
		}
	}
}

func TestParseTakesMapsAsTheyAreSaved(t *testing.T) {
	const plain = `{"version":3,"file":null,"sourceRoot":"src","sources":["a.ts"],"sourcesContent":["\u00e9\n"],"x_google_ignoreList":[0],"mappings":"AA\u0041A"}`
	for _, text := range []string{plain, "\ufeff" + plain + "\r\n", ")]}'\r\n" + plain} {
		m, err := Parse(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if found, ok := m.Find(Position{}); !ok || found.File.URL != "src/a.ts" || found.File.Content() != "é\n" || !found.File.Ignored {
			t.Errorf("%q: %+v", text, found.File)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, c := range [][3]string{
		{"/app/dist/a.js.map", "../src/a%20b.ts", "/app/src/a b.ts"},
		{"/app/100%/a.js", "100%.ts", "/app/100%/100%.ts"},
		{"file:///app/a%20b/a.js", "a.js.map", "/app/a b/a.js.map"},
		{"/app/a.js", "file:///src/a.ts", "/src/a.ts"},
		{"/app/a.js", "/src/a.ts", "/src/a.ts"},
		{"/app/a.js", "webpack://app/./src/a.ts", "webpack://app/src/a.ts"},
		{"webpack-internal:///(rsc)/./a.ts", "/app/a.ts", "/app/a.ts"},
		{"https://host/js/a.js?v=1", "../src/a.ts", "https://host/src/a.ts"},
		{`C:\app\dist\a.js`, "../src/a.ts", "C:/app/src/a.ts"},
	} {
		if got := resolve(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestDirective(t *testing.T) {
	for text, want := range map[string]string{
		"f()\r\n//# sourceMappingURL=a.map\r\n\r\n":                 "a.map",
		"f();//@ sourceMappingURL=a.map\n//# debugId=1\n":           "a.map",
		"f()\n/*# sourceMappingURL=a.map */":                        "a.map",
		"//# sourceMappingURL=old.map\n//# sourceMappingURL=a.map":  "a.map",
		"emit('//# sourceMappingURL=a.map')":                        "",
		"emit(`\n//# sourceMappingURL=${url}\n`)\na()\nb()\nc()\n}": "",
	} {
		if got := directive(text, mapDirective); got != want {
			t.Errorf("%q names %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"version":3,"sources":["a"],"sourcesContent":["function f(a){}"],"names":["n"],"mappings":"AAAA,SAASA,EAAE;A","rangeMappings":"B"}`, int32(0), int32(10))
	f.Add(`{"version":3,"sections":[{"offset":{"line":0,"column":2},"map":{"version":3,"sources":[null],"mappings":"EAAA,DAAC"}}]}`, int32(0), int32(-1))
	f.Fuzz(func(t *testing.T, text string, line, column int32) {
		m, err := Parse(strings.NewReader(text))
		if err != nil {
			return
		}
		at := Position{Line: max(line, 0), Column: max(column, noColumn)}
		if found, ok := m.Find(at); ok && !slices.Contains(m.Files, found.File) {
			t.Errorf("%v is in no file of the map", at)
		}
		s, l := &script{Map: m, text: jstext.NewText("function t(a){}\n"), originals: map[*File]*script{}}, &loader{}
		s.fitsText()
		l.fitsFunctions(s, []Position{at})
		l.traceFunction(function{place{s, at}, "t"})
	})
}
