package jstext

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Function is the extent of a function, from its parameter list to its end, in UTF-16 units.
type Function struct {
	Start, End int32
	// Name is the last word before it, which is its name if it has one.
	Name string
	// Class is the class that it is a method or a field of.
	Class string
	// parent is the index of the function around this one, or -1.
	parent int
}

// Functions lists a script's functions by their start.
type Functions []Function

// Around returns the innermost function that holds an offset.
func (fs Functions) Around(offset int32) (Function, bool) {
	for i := sort.Search(len(fs), func(i int) bool { return fs[i].Start > offset }) - 1; i >= 0; i = fs[i].parent {
		if offset <= fs[i].End {
			return fs[i], true
		}
	}
	return Function{}, false
}

// After returns the first function that starts at or after an offset.
func (fs Functions) After(offset int32) (Function, bool) {
	if i := sort.Search(len(fs), func(i int) bool { return fs[i].Start >= offset }); i < len(fs) {
		return fs[i], true
	}
	return Function{}, false
}

// scope is an open bracket, or the body of an arrow function that has no braces.
type scope struct {
	// closer is the byte that ends it: 0 for such a body, and '`' for a template's ${.
	closer byte
	start  int32
	name   string
	// isBody is set if it is a function's body, whose parameters are at start.
	isBody bool
	// isParameters is set for parentheses that a body could follow.
	isParameters bool
	// parameters is where the last list that may still get a body starts, or -1.
	parameters     int32
	parametersName string
	// typed is set while a return type follows that list.
	typed bool
	// class names a class body. heading is set from the word class up to that body, with its name so far.
	class, headingName string
	heading            bool
	// questions counts conditional operators that wait for their colon.
	questions int
}

// finder reads just enough of JavaScript and TypeScript to match brackets.
type finder struct {
	text string
	at   int
	// units is the offset in UTF-16 of the byte at counted.
	units    int32
	counted  int
	previous string
	// previousStart is where the previous token starts.
	previousStart int32
	// words are the last two that could name a function, the latest first.
	words  [2]string
	scopes []scope
	found  Functions
}

// FindFunctions locates functions for engines that tell only the line that is running.
// It is no parser: text that it misreads, such as some JSX, loses functions.
func FindFunctions(text string) Functions {
	f := &finder{text: text, scopes: []scope{{closer: 1, parameters: -1}}}
	for f.at < len(text) {
		f.token()
	}
	for len(f.scopes) > 1 {
		f.pop(f.offset(len(text)))
	}
	sort.Slice(f.found, func(a, b int) bool { return f.found[a].Start < f.found[b].Start })
	for i := range f.found {
		parent := i - 1
		for parent >= 0 && f.found[parent].End < f.found[i].End {
			parent = f.found[parent].parent
		}
		f.found[i].parent = parent
	}
	return f.found
}

func (f *finder) offset(at int) int32 {
	for _, r := range f.text[f.counted:at] {
		f.units += int32(utf16.RuneLen(r))
	}
	f.counted = at
	return f.units
}

func isWordByte(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c == '#' || c >= utf8.RuneSelf
}

func (f *finder) top() *scope { return &f.scopes[len(f.scopes)-1] }

func (f *finder) pop(end int32) scope {
	s := *f.top()
	f.scopes = f.scopes[:len(f.scopes)-1]
	if s.isBody {
		f.found = append(f.found, Function{Start: s.start, End: end, Name: s.name, Class: f.top().class})
	}
	return s
}

// endArrows ends the braceless bodies that a separator or a closing bracket ends.
func (f *finder) endArrows(at int32) {
	for f.top().closer == 0 {
		f.pop(at)
	}
}

func (f *finder) skipPast(end string) {
	if i := strings.Index(f.text[f.at:], end); i >= 0 {
		f.at += i + len(end)
	} else {
		f.at = len(f.text)
	}
}

// endsValue reports whether the previous token can end an expression.
func (f *finder) endsValue() bool {
	switch f.previous {
	case "", "return", "typeof", "case", "in", "of", "void", "delete", "throw", "else", "yield", "await", "new", "instanceof":
		return false
	}
	c := f.previous[0]
	return isWordByte(c) || strings.IndexByte(")]}\"'`", c) >= 0
}

func (f *finder) token() {
	from, c := f.at, f.text[f.at]
	rest := f.text[from:]
	f.at++
	switch {
	case c == '\n' && f.top().closer == 0 && f.endsValue():
		// Without semicolons, a word on a new line starts a new statement.
		if next := strings.TrimLeft(rest[1:min(len(rest), 200)], " \t"); next != "" && isWordByte(next[0]) {
			f.endArrows(f.offset(from))
		}
		return
	case c <= ' ':
		return
	case strings.HasPrefix(rest, "//"):
		f.skipPast("\n")
		if f.at < len(f.text) {
			f.at--
		}
		return
	case strings.HasPrefix(rest, "/*"):
		f.at++
		f.skipPast("*/")
		return
	}
	start := f.offset(from)
	isLiteral := c == '"' || c == '\'' || c == '/' && !f.endsValue() && f.previous != "<"
	switch {
	case isWordByte(c):
		for f.at < len(f.text) && isWordByte(f.text[f.at]) {
			f.at++
		}
		f.followHeading(f.text[from:f.at])
		if word := f.text[from:f.at]; word != "function" && word != "async" {
			f.words = [2]string{word, f.words[0]}
		}
		f.continueSignature()
	case isLiteral:
		f.skipLiteral(c)
		f.continueSignature()
	case c == '`':
		f.skipTemplate()
	case strings.HasPrefix(rest, "=>"):
		f.at++
		f.arrow()
	default:
		f.punctuation(c, start)
	}
	isProperty := f.previous == "."
	f.previous, f.previousStart = f.text[from:f.at], start
	switch {
	case isLiteral:
		f.previous = `"`
	case isProperty && isWordByte(c):
		f.previous = "property" // it is no keyword, whatever it spells
	case c == '`' && strings.HasSuffix(f.previous, "${"), c == '}' && strings.HasSuffix(f.previous, "${"):
		f.previous = "("
	}
}

// followHeading finds the name of a class, which an assignment may give it.
func (f *finder) followHeading(word string) {
	switch s := f.top(); {
	case word == "class" && f.previous != ".":
		if s.heading, s.headingName = true, ""; f.previous == "=" {
			s.headingName = f.words[0]
		}
	case f.previous == "class" && word != "extends":
		s.headingName = word
	}
}

// continueSignature is for a token that may be in a return type, but not before a body.
func (f *finder) continueSignature() {
	if s := f.top(); !s.typed {
		s.parameters = -1
	}
}

func (f *finder) arrow() {
	s := f.top()
	start, name := s.parameters, s.parametersName
	if start < 0 {
		start, name = f.previousStart, f.words[1]
	}
	s.parameters, s.typed = -1, false
	body := scope{start: start, name: name, isBody: true, parameters: -1}
	if next := strings.TrimLeft(f.text[f.at:], " \t\r\n"); strings.HasPrefix(next, "{") {
		f.at, body.closer = len(f.text)-len(next)+1, '}'
	}
	f.scopes = append(f.scopes, body)
}

func (f *finder) punctuation(c byte, at int32) {
	s := f.top()
	// As a property's name, the word starts no class.
	s.heading = s.heading && (f.previous != "class" || c == '{')
	switch c {
	case '(':
		control := slices.Contains([]string{"if", "for", "while", "switch", "with", "await", "catch"}, f.previous)
		f.continueSignature()
		f.scopes = append(f.scopes, scope{closer: ')', start: at, name: f.words[0], isParameters: !control, parameters: -1})
	case '[':
		f.continueSignature()
		f.scopes = append(f.scopes, scope{closer: ']', parameters: -1})
	case '{':
		opened := scope{closer: '}', parameters: -1}
		if s.heading {
			opened.class, s.heading, s.parameters = s.headingName, false, -1
		} else if isObjectType := s.typed && !f.endsValue() && f.previous != ">" && f.previous != "void"; !isObjectType {
			opened.start, opened.name, opened.isBody = s.parameters, s.parametersName, s.parameters >= 0
			s.parameters, s.typed = -1, false
		}
		f.scopes = append(f.scopes, opened)
	case ')', ']', '}':
		f.close(c, at)
	case '?':
		if next := f.text[f.at:]; f.previous != "?" && !strings.HasPrefix(next, "?") && !strings.HasPrefix(next, ".") && !strings.HasPrefix(next, ":") {
			s.questions++
		}
		f.continueSignature()
	case ':':
		for s.questions == 0 && s.closer == 0 && f.scopes[len(f.scopes)-2].questions > 0 {
			f.pop(at)
			s = f.top()
		}
		if s.questions > 0 {
			s.questions--
			f.continueSignature()
		} else if f.previous == ")" {
			s.typed = s.parameters >= 0
		}
	case ',', ';', '=':
		if c == ',' && s.typed {
			return // as in Map<A, B>
		}
		if c != '=' {
			f.endArrows(at)
		}
		f.top().parameters, f.top().typed = -1, false
	default:
		f.continueSignature()
	}
}

func (f *finder) close(c byte, at int32) {
	f.endArrows(at)
	switch s := f.top(); {
	case c == '}' && s.closer == '`':
		f.pop(at)
		f.skipTemplate()
	case c == s.closer:
		if closed := f.pop(at); closed.isParameters && !f.top().typed {
			f.top().parameters, f.top().parametersName = closed.start, closed.name
		}
	}
}

// skipLiteral passes a string or a regular expression, neither of which spans lines.
func (f *finder) skipLiteral(quote byte) {
	for inClass := false; f.at < len(f.text) && f.text[f.at] != '\n'; {
		c := f.text[f.at]
		f.at++
		switch {
		case c == '\\':
			f.at = min(f.at+1, len(f.text))
		case quote == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		case c == quote && !inClass:
			return
		}
	}
}

// skipTemplate passes the text of a template, up to its end or its next ${.
func (f *finder) skipTemplate() {
	for f.at < len(f.text) {
		c := f.text[f.at]
		f.at++
		switch {
		case c == '\\':
			f.at = min(f.at+1, len(f.text))
		case c == '`':
			return
		case c == '$' && strings.HasPrefix(f.text[f.at:], "{"):
			f.at++
			f.scopes = append(f.scopes, scope{closer: '`', parameters: -1})
			return
		}
	}
}
