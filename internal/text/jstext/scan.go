package jstext

import "strings"

// These functions step over JavaScript or TypeScript from a point that a map
// gives. Parsing whole files would cost more than the rest of the recording.

// reach bounds every scan, so that hostile text costs no more than real text.
const reach = 4096

// at returns a byte, or 0 outside the text.
func (t *Text) at(i int) byte {
	if i < 0 || i >= len(t.all) {
		return 0
	}
	return t.all[i]
}

func (t *Text) ahead(i int) string {
	return t.all[min(i, len(t.all)):min(i+reach, len(t.all))]
}
func (t *Text) behind(i int) string { return t.all[max(i-reach, 0):max(i, 0)] }

// skip passes white space and comments.
func (t *Text) skip(i int) int { return i + BlankLength(t.ahead(i)) }

// skipBack returns the end of the token before i.
func (t *Text) skipBack(i int) int {
	for limit := i - reach; i > max(limit, 0); {
		if t.all[i-1] <= ' ' {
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

func (t *Text) of(s span) string { return t.all[s.start:s.end] }

// word returns the identifier that starts at i, which may be empty.
func (t *Text) word(i int) span { return span{i, i + wordLength(t.ahead(i))} }

// wordBefore returns the identifier that ends at i.
func (t *Text) wordBefore(i int) span {
	start := i
	for start > i-reach && isWordByte(t.at(start-1)) {
		start--
	}
	return span{start, i}
}

// key is like word, but also takes a string or a computed key.
func (t *Text) key(i int) span {
	if c := t.at(i); isQuote(c) {
		return span{i, i + literalLength(t.ahead(i))}
	} else if c == '[' {
		return span{i, max(t.closing(i), i)}
	}
	return t.word(i)
}

func (t *Text) keyBefore(i int) span {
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
func (t *Text) closing(i int) int {
	open := t.at(i)
	shut := closers[strings.IndexByte(openers, open)]
	for depth, limit := 0, min(i+reach, len(t.all)); i < limit; {
		switch c := t.all[i]; {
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
func (t *Text) opening(end int) int {
	shut := t.at(end - 1)
	open := openers[strings.IndexByte(closers, shut)]
	for i, depth := end-1, 0; i >= max(end-reach, 0); i-- {
		if c := t.all[i]; c == shut && (c != '>' || t.at(i-1) != '=') {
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
func (t *Text) startsLine(i int) bool {
	before := strings.TrimRight(t.behind(i), " \t")
	return before == "" || before[len(before)-1] == '\n'
}
