package jstext

import (
	"sort"
	"strings"
)

// declaration is the head of a function.
type declaration struct {
	// parameters is where V8 says that the function starts.
	parameters int
	// name is the token that names the function, its own or the one that it is
	// assigned to. For a constructor it is the class's. It may be empty.
	name span
	// owner is what precedes the name in "owner.name = function".
	owner string
	// accessor is "get " or "set ".
	accessor string
	isMethod bool
}

func isModifier(word string) bool {
	switch word {
	case "export", "default", "async", "function", "static", "get", "set", "public", "private", "protected", "override":
		return true
	}
	return false
}

// takesParentheses lists the keywords that would otherwise pass for a method's name.
func takesParentheses(word string) bool {
	switch word {
	case "if", "for", "while", "switch", "with", "await", "yield", "typeof", "void", "case", "else":
		return true
	}
	return false
}

// declarationAt finds the function whose head holds offset i. Compilers map a
// function to its first keyword, its name or its parameter list, as they please.
func (t *Text) declarationAt(i int) (declaration, bool) {
	d, ok := t.declarationFrom(i)
	if !ok && t.at(i) == '(' {
		// The function is in brackets, to be called at once.
		d, ok = t.declarationFrom(i + 1)
	}
	if open := t.skipBack(i) - 1; !ok && t.at(open) == '(' {
		// Minifiers drop the brackets of "(a) =>", and then map the function to its parameter.
		return t.withParameters(open, open)
	}
	return d, ok
}

func (t *Text) declarationFrom(i int) (declaration, bool) {
	i = t.skipDecorators(t.skip(i))
	if word := t.of(t.word(i)); word == "class" {
		// A constructor that is not written out starts with its class.
		return declaration{parameters: i, name: t.className(i)}, true
	}
	const maxTokens = 8
	for range maxTokens {
		if t.at(i) == '*' {
			i = t.skip(i + 1)
			continue
		}
		key := t.key(i)
		next := t.skip(key.end)
		switch c := t.at(next); {
		case key.end > i && isWordByte(t.at(i)) && strings.HasPrefix(t.ahead(next), "=>"):
			return t.arrow(i), true
		case c == '<':
			if end := t.closing(next); end >= 0 && t.at(t.skip(end)) == '(' {
				return t.withParameters(t.skip(end), next)
			}
		case c == '(':
			return t.withParameters(next, next)
		case isModifier(t.of(key)):
			i = next
			continue
		}
		break
	}
	return declaration{}, false
}

func (t *Text) skipDecorators(i int) int {
	for limit := i + reach; t.at(i) == '@' && i < limit; i = t.skip(i) {
		for i = t.word(i + 1).end; t.at(i) == '.' && i < limit; {
			i = t.word(i + 1).end
		}
		if t.at(i) == '(' {
			i = max(t.closing(i), i)
		}
	}
	return i
}

// withParameters describes the function, if it is one, whose list opens at open. Type parameters start at head.
func (t *Text) withParameters(open, head int) (declaration, bool) {
	end := t.closing(open)
	if end < 0 {
		return declaration{}, false
	}
	after := t.ahead(t.skip(end))
	if strings.HasPrefix(after, "=>") {
		d := t.arrow(head)
		if d.parameters == head {
			d.parameters = open
		}
		return d, true
	}
	typed := strings.HasPrefix(after, ":")
	if !typed && !strings.HasPrefix(after, "{") {
		return declaration{}, false
	}
	if before := t.skipBack(head); t.at(before-1) == '>' && t.at(before-2) != '=' {
		head = t.opening(before)
	}
	d := declaration{parameters: open}
	nameEnd := t.skipBack(head)
	if t.at(nameEnd-1) == '*' {
		nameEnd = t.skipBack(nameEnd - 1)
	}
	d.name = t.keyBefore(nameEnd)
	previousEnd := t.skipBack(d.name.start)
	if t.at(previousEnd-1) == '*' {
		previousEnd = t.skipBack(previousEnd - 1)
	}
	// A line before may end in a comment, and so in anything.
	isCall := (t.at(previousEnd-1) == '?' || t.at(previousEnd-1) == '.') && !t.startsLine(d.name.start)
	switch name, previous := t.of(d.name), t.of(t.wordBefore(previousEnd)); {
	case previous == "function" && name != "":
	case name == "function":
		d.name, d.owner = t.assignedName(t.withAsync(d.name.start))
	case typed && (name == "" || name == "async" || name == "return" || name == "default"):
		if t.at(nameEnd-1) == '?' && !strings.Contains(after, "=>") {
			return declaration{}, false
		}
		arrow := t.arrow(head)
		if arrow.parameters == head {
			arrow.parameters = open
		}
		return arrow, true
	case name == "" || takesParentheses(name) || isCall:
		return declaration{}, false
	case name == "constructor":
		d.name = t.classBefore(open)
	default:
		if d.isMethod = true; (previous == "get" || previous == "set") && !t.startsLine(d.name.start) {
			d.accessor = previous + " "
		}
	}
	return d, true
}

func (t *Text) arrow(head int) declaration {
	d := declaration{parameters: t.withAsync(head)}
	if before := t.skipBack(head); t.at(before-1) == '>' && t.at(before-2) != '=' {
		head = t.opening(before)
	}
	d.name, d.owner = t.assignedName(t.withAsync(head))
	return d
}

func (t *Text) withAsync(start int) int {
	if word := t.wordBefore(t.skipBack(start)); t.of(word) == "async" {
		return word.start
	}
	return start
}

// assignedName returns the name that a nameless function or class at start takes from its place.
func (t *Text) assignedName(start int) (name span, owner string) {
	end := t.skipBack(start)
	if word := t.wordBefore(end); t.of(word) == "default" {
		return word, ""
	}
	switch t.at(end - 1) {
	case ':':
		key := t.keyBefore(t.skipBack(end - 1))
		// Anything else is the second branch of a condition.
		if c := t.at(t.skipBack(key.start) - 1); c == '{' || c == ',' || c != '?' && t.startsLine(key.start) {
			return key, ""
		}
	case '=':
		end--
		if operator := t.behind(end); strings.HasSuffix(operator, "??") || strings.HasSuffix(operator, "||") || strings.HasSuffix(operator, "&&") {
			end -= 2
		}
		name = t.wordBefore(t.beforeType(t.skipBack(end)))
		return name, t.ownerBefore(name.start)
	}
	return span{}, ""
}

// beforeType steps back over the ": Type" of a variable or field, if that is what ends at end.
func (t *Text) beforeType(end int) int {
	for i := end; i > max(end-reach, 0); {
		switch c := t.all[i-1]; {
		case c == '>' && t.at(i-2) == '=':
			i -= 2
		case strings.IndexByte(closers, c) >= 0:
			if i = t.opening(i); t.at(i-1) == c {
				return end
			}
		case c == ':':
			name := t.skipBack(i - 1)
			if t.at(name-1) == '?' || t.at(name-1) == '!' {
				name--
			}
			word := t.wordBefore(name)
			switch t.of(t.wordBefore(t.skipBack(word.start))) {
			case "const", "let", "var", "readonly", "static", "public", "private", "protected", "override":
				return name
			}
			if t.startsLine(word.start) && t.of(word) != "default" {
				return name
			}
			return end
		case isWordByte(c) || isQuote(c) || strings.IndexByte(" \t.|&", c) >= 0:
			i--
		default:
			return end
		}
	}
	return end
}

// ownerBefore spells the object of an assignment as V8 does, without "this" and "prototype".
func (t *Text) ownerBefore(i int) (owner string) {
	const maxParts = 8
	for n := 0; t.at(i-1) == '.' && n < maxParts; n++ {
		word := t.wordBefore(i - 1)
		if part := t.of(word); part != "this" && part != "prototype" && part != "" {
			owner = part + "." + owner
		}
		i = word.start
	}
	return owner
}

// class is a class's keyword and its name.
type class struct {
	start int
	name  span
}

// classBefore returns the name of the nearest class that starts before i.
func (t *Text) classBefore(i int) span {
	if t.classes == nil {
		t.classes = t.findClasses()
	}
	return t.classes[sort.Search(len(t.classes), func(c int) bool { return t.classes[c].start >= i })-1].name
}

func (t *Text) findClasses() []class {
	const keyword = "class"
	classes := []class{{start: -1}}
	for at := 0; ; at += len(keyword) {
		distance := strings.Index(t.all[at:], keyword)
		if distance < 0 {
			return classes
		}
		at += distance
		if isWordByte(t.at(at-1)) || t.at(at-1) == '.' || isWordByte(t.at(at+len(keyword))) {
			continue
		}
		// Prose says "class" too, but does not go on like this.
		next := t.skip(at + len(keyword))
		if word := t.word(next); t.of(word) != "extends" {
			next = t.skip(word.end)
		}
		if word := t.of(t.word(next)); (t.at(next) == '{' || t.at(next) == '<' || word == "extends" || word == "implements") && !t.inComment(at) {
			classes = append(classes, class{at, t.className(at)})
		}
	}
}

func (t *Text) inComment(i int) bool {
	const usualLine = 200
	before := t.all[max(i-usualLine, 0):i]
	newline := strings.LastIndexByte(before, '\n')
	line := strings.TrimLeft(before[newline+1:], " \t")
	return (newline >= 0 || i <= usualLine) && (strings.HasPrefix(line, "//") || strings.HasPrefix(line, "* "))
}

func (t *Text) className(keyword int) span {
	if name := t.word(t.skip(t.word(keyword).end)); name.end > name.start && t.of(name) != "extends" {
		return name
	}
	name, _ := t.assignedName(keyword)
	return name
}
