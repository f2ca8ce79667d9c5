package jstext

import "strings"

// Head is how a function is declared.
type Head struct {
	// Start is where V8 says that the function starts.
	Start Position
	// Name is the token, without quotes, that names the function: its own or the one that it is
	// assigned to. For a constructor it is the class's. It may be empty.
	Name   string
	NameAt Position
	// Owner is what precedes the name in "owner.name = function", with its dot.
	Owner string
	// Accessor is "get " or "set ".
	Accessor string
	IsMethod bool

	parameters int
}

// FullName is what V8 calls the function, or "".
func (h Head) FullName() string { return h.Accessor + h.Owner + h.Name }

// HeadAt finds the function whose head holds a position. A nil text has none.
func (t *Text) HeadAt(p Position) (Head, bool) {
	if t == nil {
		return Head{}, false
	}
	offset, ok := t.offset(p)
	if !ok {
		return Head{}, false
	}
	d, ok := t.declarationAt(offset)
	if !ok {
		return Head{}, false
	}
	return Head{
		Start: t.position(d.parameters), Name: unquoted(t.of(d.name)), NameAt: t.position(d.name.start),
		Owner: d.owner, Accessor: d.accessor, IsMethod: d.isMethod, parameters: d.parameters,
	}, true
}

// HeadOfBody returns the start of the function whose body opens at p, or else p.
// JavaScriptCore starts there the part of a generator or an async function that can be resumed.
func (t *Text) HeadOfBody(p Position) Position {
	if t == nil {
		return p
	}
	if offset, ok := t.offset(p); ok && t.at(offset) == '{' {
		if end := t.beforeReturnType(t.skipBack(offset)); t.at(end-1) == ')' {
			if head, ok := t.HeadAt(t.position(t.opening(end))); ok {
				return head.Start
			}
		}
	}
	return p
}

// beforeReturnType steps back over the "=>" and ": Type" that may lie between parameters and a body.
func (t *Text) beforeReturnType(end int) int {
	if strings.HasSuffix(t.behind(end), "=>") {
		end = t.skipBack(end - len("=>"))
	}
	before := t.behind(end)
	if at := strings.LastIndex(before, "):"); t.at(end-1) != ')' && at >= 0 && !strings.ContainsAny(before[at+1:], "\n()") {
		return end - len(before) + at + 1
	}
	return end
}

// ClassOf returns the name of the class that a method is most likely in.
func (t *Text) ClassOf(method Head) string { return t.of(t.classBefore(method.parameters)) }

// MayInitialize reports whether a function that starts at p may be the one that sets a class's fields.
// V8 names that after the class or not at all, and starts it at the class's body or at a field.
func (t *Text) MayInitialize(p Position, name string) bool {
	if t == nil {
		return false
	}
	offset, ok := t.offset(p)
	class := t.classBefore(offset)
	if !ok || t.at(offset) <= ' ' || t.classes[len(t.classes)-1].start < 0 || name != "" && name != t.of(class) {
		return false
	}
	return t.at(offset) == '{' || t.startsLine(offset) || strings.IndexByte("{;}", t.at(t.skipBack(offset)-1)) >= 0
}

// InferredFrom finds the token that gave a function with no name of its own the name that an
// engine reports. It may be far off, as in "name = ready ? done : function () {}".
func (t *Text) InferredFrom(h Head, name string) (Position, bool) {
	before := t.behind(h.parameters)
	for at := len(before); at > 0 && name != ""; {
		if at = strings.LastIndex(before[:at], name); at >= 0 {
			start := h.parameters - len(before) + at
			if c := t.at(t.skip(start + len(name))); (c == '=' || c == ':') && !isWordByte(t.at(start-1)) {
				return t.position(start), true
			}
		}
	}
	return Position{}, false
}

func unquoted(key string) string {
	if len(key) > 2 && isQuote(key[0]) {
		return key[1 : len(key)-1]
	}
	return key
}
