package web

import (
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

type class uint8

const (
	plain class = iota
	keyword
	stringLiteral
	otherLiteral
	comment
)

var classNames = [...]string{"", "keyword", "string", "literal", "comment"}

// token runs from the end of the one before it.
type token struct {
	end   int
	class class
}

// highlight divides all of a script into tokens. TypeScript and JSX pass for
// JavaScript; after what does not, the lexer starts again on the next line.
func highlight(text string) []token {
	var tokens []token
	add := func(end int, c class) {
		if last := len(tokens) - 1; last >= 0 && tokens[last].class == c {
			tokens[last].end = end
		} else {
			tokens = append(tokens, token{end, c})
		}
	}
	// The lexer appends a zero byte, and would copy the rest of the text each time without room for it.
	data := append(make([]byte, 0, len(text)+1), text...)
	for at := 0; at < len(text); {
		at = lexUntilError(data, at, add)
		line, _, _ := strings.Cut(text[at:], "\n")
		at = min(len(text), at+len(line)+1)
		add(at, plain)
	}
	return tokens
}

func lexUntilError(data []byte, at int, add func(end int, c class)) int {
	lexer := js.NewLexer(parse.NewInputBytes(data[at:]))
	previous := js.SemicolonToken
	for {
		kind, text := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && startsExpression(previous) {
			kind, text = lexer.RegExp()
		}
		if kind == js.ErrorToken {
			return at
		}
		at += len(text)
		c := classOf(kind, previous)
		add(at, c)
		if c != comment && kind != js.WhitespaceToken && kind != js.LineTerminatorToken {
			previous = kind
		}
	}
}

// startsExpression reports whether a slash after this token opens a regular expression.
func startsExpression(previous js.TokenType) bool {
	switch previous {
	case js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken, js.IncrToken, js.DecrToken, js.ThisToken, js.LtToken:
		return false
	case js.TemplateStartToken, js.TemplateMiddleToken:
		return true
	}
	return js.IsPunctuator(previous) || js.IsOperator(previous) || js.IsReservedWord(previous)
}

func classOf(kind, previous js.TokenType) class {
	switch kind {
	case js.CommentToken, js.CommentLineTerminatorToken:
		return comment
	case js.StringToken, js.RegExpToken, js.TemplateToken, js.TemplateStartToken, js.TemplateMiddleToken, js.TemplateEndToken:
		return stringLiteral
	case js.TrueToken, js.FalseToken, js.NullToken:
		return otherLiteral
	}
	isKeyword := js.IsReservedWord(kind) || kind == js.LetToken || kind == js.AsyncToken || kind == js.StaticToken || kind == js.OfToken
	switch {
	case js.IsNumeric(kind):
		return otherLiteral
	case isKeyword && previous != js.DotToken && previous != js.OptChainToken:
		return keyword
	}
	return plain
}
