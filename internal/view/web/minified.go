package web

import (
	"regexp"
	"sort"
	"strings"
	"unicode/utf16"
)

const (
	// A line longer than longLine bytes is taken for minified code.
	longLine = 400
	// wrapWidth bounds the columns of its rows.
	wrapWidth     = 100
	deepestIndent = 20
)

// addMinified lays a long line out as a formatter would, a statement to a row, which gives each its own heat.
func (l *listing) addMinified(line listingRow) {
	tokens := l.tokens()
	next := sort.Search(len(tokens), func(i int) bool { return tokens[i].end > line.start })
	row, column := line, line.column
	row.minified = true
	var nest nesting
	var previous rune
	for i, r := range l.text[line.start:line.end] {
		at := line.start + i
		for tokens[next].end <= at {
			next++
		}
		code := r // only brackets and marks outside strings and comments count
		if tokens[next].class != plain {
			code = 'a'
		}
		width := column - row.column
		ends := nest.endsRow(previous, code, l.text[at:line.end]) || width >= wrapWidth*2/3 && mayWrap(previous, code) || width >= wrapWidth
		nest.close(code)
		if ends && at > row.start {
			row.end = at
			l.rows = append(l.rows, row)
			row.start, row.column, row.continues, row.indent = at, column, true, min(nest.blocks, deepestIndent)
		}
		nest.open(code)
		previous, column = code, column+int32(utf16.RuneLen(r))
	}
	row.end = line.end
	l.rows = append(l.rows, row)
}

// mayWrap reports whether an expression that is too long reads well if broken between two characters.
func mayWrap(previous, next rune) bool {
	return previous == ',' || (previous == '|' || previous == '&') && next != previous && next != '='
}

// nesting holds the brackets that are open.
type nesting struct {
	brackets []rune
	blocks   int
}

func (n *nesting) open(r rune) {
	if r == '{' || r == '(' {
		n.brackets = append(n.brackets, r)
	}
	if r == '{' {
		n.blocks++
	}
}

func (n *nesting) close(r rune) {
	if last := len(n.brackets) - 1; last >= 0 && (r == '}' || r == ')') {
		if n.brackets[last] == '{' {
			n.blocks--
		}
		n.brackets = n.brackets[:last]
	}
}

// staysWithBrace matches what follows a closing brace on its row.
var staysWithBrace = regexp.MustCompile(`^(?:[,;:.?=()\]&|]|(?:else|catch|finally|from)\b)`)

// endsRow reports whether a row ends between two characters, of which the second starts rest.
func (n *nesting) endsRow(previous, next rune, rest string) bool {
	switch {
	case previous == '{' || next == '}':
		return previous != '{' || next != '}'
	case previous == ';':
		return len(n.brackets) == 0 || n.brackets[len(n.brackets)-1] == '{'
	}
	return previous == '}' && !staysWithBrace.MatchString(rest[:min(len(rest), len("finally "))])
}

var (
	operator = regexp.MustCompile(` ?(=>|[-+*/%&|^<>!=?]*=|&&|\|\||\?\?) ?`)
	marks    = strings.NewReplacer(", ", ", ", ",", ", ", "){", ") {")
)

// spaced puts back the spaces that a minifier takes from around operators.
func spaced(code string) string { return marks.Replace(operator.ReplaceAllString(code, " $1 ")) }
