package analysis

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/profile"
)

func TestMethodsGetTheirClass(t *testing.T) {
	const text = `class Shape extends mixin(Base) { constructor(a) {} area(b) { function inner(c) {} } field = (d) => 1; }
const Named = class { static make(e) {} }, plain = { class: 1, method(f) {} };
function free(g) { return /class X {/.test(g.class); } class é { get size(h) {} }`
	b := profile.NewBuilder(profile.Meta{})
	source := b.Source(profile.Source{URL: "a.js", Text: text, LineOffset: 10})
	for parameters, want := range map[string][2]string{
		"(a)": {"Shape", ""}, "(b)": {"area", "Shape"}, "(c)": {"inner", ""}, "(d)": {"field", "Shape"},
		"(e)": {"make", "Named"}, "(f)": {"method", ""}, "(g)": {"free", ""}, "(h)": {"get size", "é"},
	} {
		before, _, _ := strings.Cut(text, parameters)
		lines := strings.Split(before, "\n")
		rows := []Row{{Function: b.Function(profile.Function{
			Name: want[0], Kind: profile.KindJS, Source: source, Line: int32(10 + len(lines)), Column: int32(len([]rune(lines[len(lines)-1])) + 1),
		})}}
		if NameClasses(b.Profile, rows); rows[0].Class != want[1] {
			t.Errorf("%s is of class %q, want %q", want[0], rows[0].Class, want[1])
		}
	}
}
