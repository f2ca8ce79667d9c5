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

// demanglePlain handles a name that is only a list of identifiers and template arguments, as most are.
// The general parser builds a whole tree for V8's templates, only to drop them.
func demanglePlain(name string) (string, bool) {
	const longest = 1 << 14 // bounds the nesting
	rest, ok := strings.CutPrefix(name, "_ZN")
	ok = ok && len(name) < longest
	rest = strings.TrimPrefix(rest, "K")
	out, part := make([]byte, 0, 128), ""
	for ok && !strings.HasPrefix(rest, "E") {
		if strings.HasPrefix(rest, "I") {
			rest, ok = skipTemplateArguments(rest)
			continue
		}
		switch rest[:min(len(rest), 2)] {
		case "C1", "C2":
			rest = rest[2:]
		case "D0", "D1", "D2":
			part, rest = "~"+part, rest[2:]
		case "St":
			part, rest = "std", rest[2:]
		default:
			if part, rest, ok = cutIdentifier(strings.TrimPrefix(rest, "L")); strings.HasPrefix(part, "_GLOBAL__N") {
				part = "(anonymous namespace)"
			}
		}
		if len(out) > 0 {
			out = append(out, "::"...)
		}
		out = append(out, part...)
	}
	// Rust's names look alike, but have escapes and no parameters after the E.
	return string(out), ok && len(out) > 0 && len(rest) > 1 && rest[1] != '.'
}

// cutIdentifier takes a length and that many bytes off the front of a mangled name.
func cutIdentifier(s string) (identifier, rest string, ok bool) {
	digits, size := 0, 0
	for ; digits < min(len(s), 4) && s[digits]-'0' < 10; digits++ {
		size = size*10 + int(s[digits]-'0')
	}
	if size == 0 || digits+size > len(s) {
		return "", "", false
	}
	return s[digits : digits+size], s[digits+size:], true
}

// skipTemplateArguments returns what follows a list of types and numbers. It gives up on any other argument.
func skipTemplateArguments(s string) (rest string, ok bool) {
	const oneByteTypes = "vbcahstijlmxyfdewPROK"
	for depth := 0; len(s) > 1; {
		switch c := s[0]; {
		case c == 'E':
			if s, depth = s[1:], depth-1; depth == 0 {
				return s, true
			}
		case c == 'I', c == 'J', c == 'N', c == 'F':
			s, depth = s[1:], depth+1
		case c == 'S' && s[1] >= 'a', strings.HasPrefix(s, "Ds"):
			s = s[2:]
		case c == 'S', c == 'T' && s[1] < 'a':
			_, s, _ = strings.Cut(s, "_")
		case strings.IndexByte(oneByteTypes, c) >= 0:
			s = s[1:]
		case c == 'L' && s[1] == 'N':
			// An enumerator: its type, and then a number that is no identifier's length.
			s, _ = skipTemplateArguments(s[1:])
			_, s, _ = strings.Cut(s, "E")
		case c == 'L' && (s[1] == 'S' || strings.IndexByte(oneByteTypes, s[1]) >= 0):
			_, s, _ = strings.Cut(s, "E")
		default:
			_, s, _ = cutIdentifier(s)
		}
	}
	return "", false
}
