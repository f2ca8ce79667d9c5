package originals

import (
	"cmp"
	"slices"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/text/jstext"
)

// declaration is where a text first has a variable.
type declaration struct {
	// class is that of its scope, if it has one to itself.
	label, class uint32
	offset       int32
}

// openScope is one that the tokens are in. Its own variables are declared within one bracket of its start.
type openScope struct {
	depth, deepest int
	class          uint32
	wanted         map[string]uint32
}

func declares(word string) bool {
	return word == "var" || word == "let" || word == "const" || word == "class" || word == "function"
}

// declarations finds the variables of scopes in their script. It is no parser, and passes over those that are destructured or declared in an inner block.
func declarations(text string, scopes []graph.Variables, labels []graph.Label) (found []declaration) {
	slices.SortStableFunc(scopes, func(a, b graph.Variables) int { return cmp.Compare(a.Start, b.Start) })
	var open []openScope
	var before, last jstext.Token
	depth, starts := 0, false
	for token := range jstext.Tokens(text) {
		// Only the next token tells a variable from the parameter of an arrow function.
		if last.Kind == jstext.Word && (starts || token.Text != "=>" && (declares(before.Text) || before.Text == "," || before.Text == "(")) {
			for n := len(open) - 1; n >= 0 && depth <= open[n].deepest; n-- {
				if label, ok := open[n].wanted[last.Text]; ok {
					delete(open[n].wanted, last.Text)
					found = append(found, declaration{label: label, class: open[n].class, offset: last.Offset})
					break
				}
			}
		}
		for starts = false; len(scopes) > 0 && scopes[0].Start <= token.Offset; scopes = scopes[1:] {
			s := openScope{depth: depth, deepest: depth + 1, class: scopes[0].Class, wanted: map[string]uint32{}}
			if starts = scopes[0].Start > 0; !starts {
				s.depth, s.deepest = -1, 0
			}
			for _, label := range scopes[0].Labels {
				s.wanted[labels[label].Name] = label
			}
			open = append(open, s)
		}
		before, last = last, token
		switch token.Text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth = max(depth-1, 0)
		}
		ends := token.Text == "}" || token.Text == ";" || token.Text == ","
		for len(open) > 0 && (depth < open[len(open)-1].depth || ends && depth == open[len(open)-1].depth) {
			open = open[:len(open)-1]
		}
	}
	return found
}
