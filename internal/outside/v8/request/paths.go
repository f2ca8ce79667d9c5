package request

import (
	"slices"
	"strings"
)

// pattern is the segments of a path. Those that stand for a value are "*" or begin with ":".
type pattern []string

const anyValue = "*"

func isValue(segment string) bool { return segment == anyValue || segment[0] == ':' }

func (p pattern) String() string { return "/" + strings.Join(p, "/") }

// matches reports whether a path begins with the pattern.
func (p pattern) matches(segments []string) bool {
	return len(p) <= len(segments) && slices.EqualFunc(p, segments[:len(p)], func(want, got string) bool {
		return isValue(want) || strings.EqualFold(want, got)
	})
}

func (p pattern) isAllOf(segments []string) bool {
	return len(p) == len(segments) && p.matches(segments)
}

func (p pattern) words() (count int) {
	for _, segment := range p {
		if !isValue(segment) {
			count++
		}
	}
	return count
}

func segmentsOf(url string) []string {
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	return strings.FieldsFunc(url, func(c rune) bool { return c == '/' })
}

func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("-_.~", c)
	})
}

// patternOfText reads a path as routers take it, or as a template literal has it.
func patternOfText(text string) pattern {
	p := pattern(segmentsOf(text))
	for i, segment := range p {
		if !isWord(strings.TrimPrefix(segment, ":")) {
			p[i] = anyValue
		}
	}
	return p
}

// patternOfRegexp reads a regular expression up to its first alternative or option. names are those of its groups.
func patternOfRegexp(source string, names []string) (p pattern) {
	segment := ""
	add := func(part string) {
		if segment != "" && (isValue(part) || isValue(segment)) {
			segment, part = "", anyValue
		}
		segment += part
	}
	rest := strings.TrimPrefix(source, "^")
	for rest != "" && !strings.HasPrefix(rest, "(?=") && !strings.HasPrefix(rest, "(?!") && rest[0] != '$' && rest[0] != '|' {
		size := 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "(?:"):
			size = 3
		case c == ')', c == '?' && segment == "":
		case c == '/', strings.HasPrefix(rest, `\/`):
			size = strings.IndexByte(rest, '/') + 1
			if segment != "" {
				p, segment = append(p, segment), ""
			}
		case c == '(':
			size = groupSize(rest)
			if len(names) > 0 && isWord(names[0]) {
				add(":" + names[0])
			} else {
				add(anyValue)
			}
			names = names[min(1, len(names)):]
		case c == '[':
			size = groupSize(rest)
			add(anyValue)
		case strings.HasPrefix(rest, `\.`), strings.HasPrefix(rest, `\-`):
			size = 2
			add(rest[1:2])
		case c == '\\':
			size = min(2, len(rest))
			add(anyValue)
		case c != '.' && isWord(rest[:1]):
			add(rest[:1])
		default:
			add(anyValue)
		}
		rest = rest[size:]
	}
	if segment != "" {
		p = append(p, segment)
	}
	return p
}

// groupSize measures the group or the class with which a regular expression begins.
func groupSize(source string) int {
	depth, inClass := 0, false
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '\\':
			i++
		case c == '[', c == ']':
			inClass = c == '['
		case c == '(' && !inClass:
			depth++
		case c == ')' && !inClass:
			depth--
		}
		if depth == 0 && !inClass {
			return min(i+1, len(source))
		}
	}
	return len(source)
}

// Paths are those that a program spells out in its strings and regular expressions. They make templates
// for a server that has none: any segment of a URL could be a value, but no text of the program is.
type Paths struct {
	patterns []pattern
	known    map[string]bool
}

// Learn adds the paths in a script.
func (all *Paths) Learn(script string) {
	const longest, most = 200, 1 << 12
	for at := 1; at < len(script) && len(all.patterns) < most; at++ {
		slash := strings.IndexByte(script[at:], '/')
		if slash < 0 {
			return
		}
		at += slash
		rest := script[at:min(at+longest, len(script))]
		rest, _, _ = strings.Cut(rest, "\n")
		switch quote := script[at-1 : at]; {
		case strings.ContainsAny(quote, "'\"`"):
			if text, _, closed := strings.Cut(rest, quote); closed {
				all.add(patternOfText(text))
			}
		case strings.HasPrefix(rest, `/^\/`), strings.HasPrefix(rest, `/\/`) && quote != `\`:
			source := regexpLiteral(rest)
			all.add(patternOfRegexp(source, nil))
			at += len(source)
		}
	}
}

// regexpLiteral returns the source of the literal with which a text begins, or "".
func regexpLiteral(text string) string {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '[':
			i += groupSize(text[i:]) - 1
		case '/':
			return text[1:i]
		}
	}
	return ""
}

func (all *Paths) add(p pattern) {
	for i, segment := range p {
		// A number is an example of a value, as in a program that calls itself.
		if strings.Trim(segment, "0123456789") == "" {
			p[i] = anyValue
		}
	}
	text := p.String()
	if p.words() == 0 || all.known[text] {
		return
	}
	if all.known == nil {
		all.known = map[string]bool{}
	}
	// The copy lets go of the script.
	all.known[text], all.patterns = true, append(all.patterns, segmentsOf(text))
}

// Template returns the path that has the most words in common with the start of a URL, and "/*" for all that follows.
func (all *Paths) Template(url string) string {
	var best pattern
	segments := segmentsOf(url)
	for _, p := range all.patterns {
		if p.matches(segments) && (p.words() > best.words() || p.words() == best.words() && len(p) > len(best)) {
			best = p
		}
	}
	if len(best) < len(segments) && (best == nil || best[len(best)-1] != anyValue) {
		best = append(slices.Clip(best), anyValue)
	}
	return best.String()
}
