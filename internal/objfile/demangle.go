package objfile

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Demangle returns a C++ or Rust function's qualified name, without parameters or template arguments.
func Demangle(name string) string {
	if plain, ok := demanglePlain(name); ok {
		return plain
	}
	return demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.NoClones)
}

// demanglePlain handles a name that is only a list of identifiers, as most are,
// some thirty times as fast as the general parser.
func demanglePlain(name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, "_ZN")
	if !ok {
		return "", false
	}
	rest = strings.TrimPrefix(rest, "K")
	out := make([]byte, 0, 128)
	for !strings.HasPrefix(rest, "E") {
		digits, size := 0, 0
		for ; digits < min(len(rest), 4) && rest[digits]-'0' < 10; digits++ {
			size = size*10 + int(rest[digits]-'0')
		}
		if size == 0 || digits+size > len(rest) {
			return "", false
		}
		part := rest[digits : digits+size]
		rest = rest[digits+size:]
		if strings.HasPrefix(part, "_GLOBAL__N") {
			part = "(anonymous namespace)"
		}
		if len(out) > 0 {
			out = append(out, "::"...)
		}
		out = append(out, part...)
	}
	// Rust's names look alike, but have escapes and no parameters after the E.
	return string(out), len(out) > 0 && len(rest) > 1 && rest[1] != '.'
}
