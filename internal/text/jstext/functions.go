package jstext

import (
	"slices"
	"sort"
)

// Function is the extent of a function, from its parameter list to its end, in UTF-16 units.
type Function struct {
	Start, End int32
	// Name is the last word before it, which is its name if it has one.
	Name string
	// Class is the class that it is a method or a field of.
	Class string
	// MayBeType is set for an arrow function that could as well be a type, as in "done: () => void".
	MayBeType bool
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
	isBody, mayBeType bool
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
	previous, next Token
	// words are the last two that could name a function, the latest first.
	words  [2]string
	scopes []scope
	found  Functions
}

// FindFunctions locates functions for engines that tell only the line that is running.
// It is no parser: text that it misreads, such as some JSX, loses functions.
func FindFunctions(text string) Functions {
	f := &finder{scopes: []scope{{closer: 1, parameters: -1}}}
	for t := range Tokens(text) {
		f.advance(t)
	}
	f.advance(Token{})
	for len(f.scopes) > 1 {
		f.pop(f.previous.end())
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

func (f *finder) top() *scope { return &f.scopes[len(f.scopes)-1] }

func (f *finder) pop(end int32) scope {
	s := *f.top()
	f.scopes = f.scopes[:len(f.scopes)-1]
	if s.isBody {
		f.found = append(f.found, Function{Start: s.start, End: end, Name: s.name, Class: f.top().class, MayBeType: s.mayBeType})
	}
	return s
}

// endArrows ends the braceless bodies that a separator or a closing bracket ends.
func (f *finder) endArrows(at int32) {
	for f.top().closer == 0 {
		f.pop(at)
	}
}

// advance reads the token before next, since some depend on what follows them.
func (f *finder) advance(next Token) {
	t := f.next
	if f.next = next; t.Text == "" {
		return
	}
	// Without semicolons, a word on a new line starts a new statement.
	if t.startsLine && t.Kind == Word && (f.previous.endsValue() || f.top().typed && (f.previous.is(">") || f.previous.is("void"))) {
		f.endArrows(f.previous.end())
		// So what went before was one of TypeScript's overloads, which has no body.
		f.top().parameters, f.top().typed = -1, false
	}
	switch {
	case t.Kind == Word:
		f.followHeading(t)
		if t.Text != "function" && t.Text != "async" {
			f.words = [2]string{t.Text, f.words[0]}
		}
		f.continueSignature()
	case t.Kind == Template:
		if t.Text[0] == '}' {
			f.close('`', t.Offset)
		}
		if t.continues {
			f.scopes = append(f.scopes, scope{closer: '`', parameters: -1})
		}
	case t.Kind != Punctuation:
		f.continueSignature()
	case t.is("=>"):
		f.arrow()
	case t.is("{") && f.previous.is("=>"):
		f.top().closer = '}'
	default:
		f.punctuation(t.Text[0], t.Offset)
	}
	f.previous = t
}

// followHeading finds the name of a class, which an assignment may give it.
func (f *finder) followHeading(word Token) {
	switch s := f.top(); {
	case word.is("class"):
		if s.heading, s.headingName = true, ""; f.previous.is("=") {
			s.headingName = f.words[0]
		}
	case f.previous.is("class") && !word.is("extends"):
		s.headingName = word.Text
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
		start, name = f.previous.Offset, f.words[1]
	}
	s.parameters, s.typed = -1, false
	f.scopes = append(f.scopes, scope{start: start, name: name, isBody: true, mayBeType: startsType(f.next), parameters: -1})
}

func startsType(t Token) bool {
	switch t.Text {
	case "void", "any", "unknown", "never", "string", "number", "boolean", "object":
		return true
	}
	return t.Kind == Word && t.Text[0]-'A' < 26
}

func (f *finder) punctuation(c byte, at int32) {
	s := f.top()
	// As a property's name, the word starts no class.
	s.heading = s.heading && (!f.previous.is("class") || c == '{')
	switch c {
	case '(':
		control := slices.ContainsFunc([]string{"if", "for", "while", "switch", "with", "await", "catch"}, f.previous.is)
		f.continueSignature()
		f.scopes = append(f.scopes, scope{closer: ')', start: at, name: f.words[0], isParameters: !control, parameters: -1})
	case '[':
		f.continueSignature()
		f.scopes = append(f.scopes, scope{closer: ']', parameters: -1})
	case '{':
		opened := scope{closer: '}', parameters: -1}
		if s.heading {
			opened.class, s.heading, s.parameters = s.headingName, false, -1
		} else if isObjectType := s.typed && !f.previous.endsValue() && !f.previous.is(">") && !f.previous.is("void"); !isObjectType {
			opened.start, opened.name, opened.isBody = s.parameters, s.parametersName, s.parameters >= 0
			s.parameters, s.typed = -1, false
		}
		f.scopes = append(f.scopes, opened)
	case ')', ']', '}':
		f.close(c, at)
	case '?':
		if !f.previous.is("?") && !slices.ContainsFunc([]string{"?", ".", ":"}, f.next.is) {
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
		} else if f.previous.is(")") {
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
	if c != f.top().closer {
		return
	}
	if closed := f.pop(at); closed.isParameters && !f.top().typed {
		f.top().parameters, f.top().parametersName = closed.start, closed.name
	}
}
