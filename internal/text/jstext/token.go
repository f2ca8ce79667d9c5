package jstext

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// isWordByte takes all that is not ASCII for a letter.
func isWordByte(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c == '#' || c >= utf8.RuneSelf
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// wordLength measures the identifier, keyword or run of digits that starts text.
func wordLength(text string) (n int) {
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

// BlankLength measures the white space and comments that start text.
func BlankLength(text string) (n int) {
	for n < len(text) {
		var end string
		switch rest := text[n:]; {
		case rest[0] <= ' ':
			n++
			continue
		case strings.HasPrefix(rest, "/*"):
			end = "*/"
		case strings.HasPrefix(rest, "//"):
			end = "\n"
		default:
			return n
		}
		length := strings.Index(text[n+2:], end)
		if length < 0 {
			return len(text)
		}
		n += 2 + length + len(end)
	}
	return n
}

// literalLength measures the string or regular expression that starts text. Neither spans lines.
func literalLength(text string) int {
	quote, inClass := text[0], false
	for n := 1; n < len(text); n++ {
		switch c := text[n]; {
		case c == '\n':
			return n
		case c == '\\':
			n++
		case quote == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		case c == quote && !inClass:
			return n + 1
		}
	}
	return len(text)
}

// templateLength measures a piece of a template, from its ` or } to its end or its next ${.
func templateLength(text string) (n int, continues bool) {
	for n = 1; n < len(text); n++ {
		switch {
		case text[n] == '\\':
			n++
		case text[n] == '`':
			return n + 1, false
		case strings.HasPrefix(text[n:], "${"):
			return n + 2, true
		}
	}
	return len(text), false
}

// numberLength measures the number that starts text, with its fraction and exponent.
func numberLength(text string) (n int) {
	isHex := len(text) > 1 && text[1]|0x20 == 'x'
	for ; n < len(text); n++ {
		c := text[n]
		isSign := (c == '-' || c == '+') && !isHex && text[n-1]|0x20 == 'e'
		isPoint := c == '.' && !isHex && !strings.ContainsAny(text[:n], ".eE")
		if !isWordByte(c) && !isSign && !isPoint {
			break
		}
	}
	return n
}

// TokenKind is what a [Token] is.
type TokenKind uint8

// Kinds of token. All punctuation is one byte long, but for "=>".
const (
	Punctuation TokenKind = iota
	Word
	Number
	// Literal is a string or a regular expression.
	Literal
	// Template is a piece of a template with the `, } or ${ at its ends.
	Template
)

// Token is a piece of JavaScript or TypeScript.
type Token struct {
	Text string
	// Offset is where it starts, in UTF-16 units.
	Offset int32
	Kind   TokenKind
	// isProperty is set for a word after a dot, which is no keyword, whatever it spells.
	isProperty bool
	// continues is set for a piece of a template that ends in ${.
	continues bool
	// startsLine is set if a line ends between it and the token before.
	startsLine bool
}

func (t Token) end() int32 { return t.Offset + int32(UTF16Len(t.Text)) }

// is reports whether t is a certain keyword or punctuation.
func (t Token) is(text string) bool { return t.Text == text && !t.isProperty }

// endsValue reports whether t can end an expression.
func (t Token) endsValue() bool {
	switch t.Kind {
	case Punctuation:
		return t.Text == ")" || t.Text == "]" || t.Text == "}"
	case Word:
		switch t.Text {
		case "return", "typeof", "case", "in", "of", "void", "delete", "throw", "else", "yield", "await", "new", "instanceof":
			return t.isProperty
		}
	}
	return !t.continues
}

// Tokens yields the tokens of a text. It has no grammar, and so may misread the rest of a line of JSX.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		var previous Token
		units := unitCounter{text: text}
		whole := len(text)
		// substitutions says of each open brace whether it is a template's ${.
		var substitutions []bool
		for {
			blank := text[:BlankLength(text)]
			if text = text[len(blank):]; text == "" {
				return
			}
			t := readToken(text, previous, len(substitutions) > 0 && substitutions[len(substitutions)-1])
			t.Offset, t.startsLine = units.upTo(whole-len(text)), blank != "" && strings.Contains(blank, "\n")
			if text[0] == '}' && len(substitutions) > 0 {
				substitutions = substitutions[:len(substitutions)-1]
			}
			if text[0] == '{' || t.continues {
				substitutions = append(substitutions, t.continues)
			}
			if !yield(t) {
				return
			}
			previous, text = t, text[len(t.Text):]
		}
	}
}

// unitCounter turns rising offsets in bytes into UTF-16 units, which costs nothing within a run of ASCII.
type unitCounter struct {
	text string
	// counted is how many bytes have been looked at, and excess how many more they are than units.
	counted, excess int
}

func (c *unitCounter) upTo(offset int) int32 {
	if offset > c.counted {
		c.excess += offset - c.counted - UTF16Len(c.text[c.counted:offset])
		for c.counted = offset; c.counted < len(c.text) && c.text[c.counted] < utf8.RuneSelf; {
			c.counted++
		}
	}
	return int32(offset - c.excess)
}

func readToken(text string, previous Token, inSubstitution bool) (t Token) {
	length := 1
	switch c := text[0]; {
	case c-'0' < 10, c == '.' && len(text) > 1 && text[1]-'0' < 10:
		t.Kind, length = Number, numberLength(text)
	case isWordByte(c):
		t.Kind, length, t.isProperty = Word, wordLength(text), previous.is(".")
	case c == '`', c == '}' && inSubstitution:
		t.Kind = Template
		length, t.continues = templateLength(text)
	case isQuote(c), c == '/' && !previous.endsValue() && !previous.is("<"):
		t.Kind, length = Literal, literalLength(text)
	case strings.HasPrefix(text, "=>"):
		length = 2
	}
	t.Text = text[:length]
	return t
}
