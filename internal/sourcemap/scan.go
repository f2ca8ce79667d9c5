package sourcemap

import "strings"

// These functions step over JavaScript or TypeScript from a point that a map
// gives. Parsing whole files would cost more than the rest of the recording.

// reach bounds every scan, so that hostile text costs no more than real text.
const reach = 4096

// isWordByte takes all that is not ASCII for a letter.
func isWordByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c == '#' || c >= 0x80
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// at returns a byte, or 0 outside the text.
func (t *text) at(i int) byte {
	if i < 0 || i >= len(t.string) {
		return 0
	}
	return t.string[i]
}

func (t *text) ahead(i int) string {
	return t.string[min(i, len(t.string)):min(i+reach, len(t.string))]
}
func (t *text) behind(i int) string { return t.string[max(i-reach, 0):max(i, 0)] }

// skip passes white space and comments.
func (t *text) skip(i int) int {
	for limit := i + reach; i < limit; {
		rest := t.ahead(i)
		var end string
		switch {
		case rest != "" && rest[0] <= ' ':
			i++
			continue
		case strings.HasPrefix(rest, "/*"):
			end = "*/"
		case strings.HasPrefix(rest, "//"):
			end = "\n"
		default:
			return i
		}
		length := strings.Index(rest[2:], end)
		if length < 0 {
			return i
		}
		i += 2 + length + len(end)
	}
	return i
}

// skipBack returns the end of the token before i.
func (t *text) skipBack(i int) int {
	for limit := i - reach; i > max(limit, 0); {
		if t.string[i-1] <= ' ' {
			i--
			continue
		}
		before := t.behind(i)
		start := -1
		if comment, ok := strings.CutSuffix(before, "*/"); ok {
			start = strings.LastIndex(comment, "/*")
		}
		if start < 0 {
			break
		}
		i -= len(before) - start
	}
	return i
}

// span is a stretch of the text.
type span struct{ start, end int }

func (t *text) of(s span) string { return t.string[s.start:s.end] }

// word returns the identifier that starts at i, which may be empty.
func (t *text) word(i int) span {
	end := i
	for end < i+reach && isWordByte(t.at(end)) {
		end++
	}
	return span{i, end}
}

// wordBefore returns the identifier that ends at i.
func (t *text) wordBefore(i int) span {
	start := i
	for start > i-reach && isWordByte(t.at(start-1)) {
		start--
	}
	return span{start, i}
}

// key is like word, but also takes a string or a computed key.
func (t *text) key(i int) span {
	if c := t.at(i); isQuote(c) {
		if length := strings.IndexByte(t.ahead(i+1), c); length >= 0 {
			return span{i, i + length + 2}
		}
	} else if c == '[' {
		return span{i, max(t.closing(i), i)}
	}
	return t.word(i)
}

func (t *text) keyBefore(i int) span {
	if c := t.at(i - 1); isQuote(c) {
		if start := strings.LastIndexByte(t.behind(i-1), c); start >= 0 {
			return span{i - 1 - len(t.behind(i-1)) + start, i}
		}
	} else if c == ']' {
		return span{t.opening(i), i}
	}
	return t.wordBefore(i)
}

const openers, closers = "([{<", ")]}>"

// closing returns the offset after the bracket that matches the one at i, or -1.
func (t *text) closing(i int) int {
	open := t.at(i)
	shut := closers[strings.IndexByte(openers, open)]
	for depth, limit := 0, min(i+reach, len(t.string)); i < limit; {
		switch c := t.string[i]; {
		case isQuote(c):
			i = max(t.key(i).end, i+1)
			continue
		case c == '/':
			i = max(t.skip(i), i+1)
			continue
		case c == open:
			depth++
		case c == shut && (c != '>' || t.at(i-1) != '='):
			if depth--; depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return -1
}

// opening returns the offset of the bracket that matches the one before end, or else end.
func (t *text) opening(end int) int {
	shut := t.at(end - 1)
	open := openers[strings.IndexByte(closers, shut)]
	for i, depth := end-1, 0; i >= max(end-reach, 0); i-- {
		if c := t.string[i]; c == shut && (c != '>' || t.at(i-1) != '=') {
			depth++
		} else if c == open {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return end
}

// startsLine reports whether only blanks precede i on its line.
func (t *text) startsLine(i int) bool {
	before := strings.TrimRight(t.behind(i), " \t")
	return before == "" || before[len(before)-1] == '\n'
}
