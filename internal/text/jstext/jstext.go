// Package jstext answers questions about a script's text and name that an engine's
// samples leave open.
package jstext

import (
	"encoding/binary"
	"math/bits"
	"net/url"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// LocalPath turns a file: URL into a path, and leaves any other name alone. A path on a Windows
// drive gets one spelling, as in C:/app/main.js, since require, import and source maps each have their own.
func LocalPath(name string) string {
	if !strings.HasPrefix(name, "file:///") {
		return spellDrive(name)
	}
	parsed, err := url.Parse(name)
	if err != nil {
		return name
	}
	if OnDrive(parsed.Path[1:]) {
		return spellDrive(parsed.Path[1:])
	}
	return parsed.Path
}

// OnDrive reports whether a path starts with the letter of a Windows drive.
func OnDrive(path string) bool {
	return len(path) > 2 && (path[0]|0x20)-'a' < 26 && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
}

func spellDrive(name string) string {
	path := strings.TrimPrefix(name, `\\?\`)
	if !OnDrive(path) {
		return name
	}
	return strings.ToUpper(path[:1]) + strings.ReplaceAll(path[1:], `\`, "/")
}

// Directive returns the value of the last comment such as "//# sourceURL=value".
func Directive(text, name string) string {
	// Most scripts have none. Searching forwards, and for the name's rarer end, is many times faster.
	if !strings.Contains(text, name[max(len(name)-3, 0):]+"=") {
		return ""
	}
	for end := len(text); ; {
		at := strings.LastIndex(text[:end], " "+name+"=")
		if at < 0 {
			return ""
		}
		value := text[at+len(name)+2:]
		if newline := strings.IndexByte(value, '\n'); newline >= 0 {
			value = value[:newline]
		}
		value = strings.TrimSpace(value)
		lineStart := strings.LastIndexByte(text[:at], '\n') + 1
		before := strings.TrimSpace(text[lineStart:at])
		// After other text on its line it may be a mention, unless it ends the script.
		isLast := len(strings.TrimSpace(text[at:])) == len(name)+1+len(value)
		isComment := (strings.HasSuffix(before, "//#") || strings.HasSuffix(before, "//@")) && (len(before) == len("//#") || isLast)
		if isComment && !strings.ContainsAny(value, " \"'`") {
			return value
		}
		// Going on from the same line would read it again and again.
		end = lineStart
	}
}

// Lines holds the offset at which each line starts, in UTF-16 units.
type Lines []int32

// plainPrefix returns how many bytes at the start of text are ASCII and no carriage return. Each is one UTF-16 unit.
func plainPrefix(text string) (n int) {
	const ones = 0x0101010101010101
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[n : n+8]))
		if other := (word | ((word ^ '\r'*ones) - ones)) & (0x80 * ones); other != 0 {
			return n + bits.TrailingZeros64(other)/8
		}
	}
	for n < len(text) && text[n] < utf8.RuneSelf && text[n] != '\r' {
		n++
	}
	return n
}

// IndexLines splits text where JavaScript does.
func IndexLines(text string) Lines {
	lines := make(Lines, 1, 1+strings.Count(text, "\n"))
	var offset int32
	for text != "" {
		plain := text[:plainPrefix(text)]
		text = text[len(plain):]
		for end := strings.IndexByte(plain, '\n'); end >= 0; end = strings.IndexByte(plain, '\n') {
			plain, offset = plain[end+1:], offset+int32(end+1)
			lines = append(lines, offset)
		}
		r, size := utf8.DecodeRuneInString(text)
		text, offset = text[size:], offset+int32(len(plain)+utf16.RuneLen(r))
		if r == '\u2028' || r == '\u2029' || r == '\r' && !strings.HasPrefix(text, "\n") {
			lines = append(lines, offset)
		}
	}
	return lines
}

// Position returns the line and column of an offset, from 1.
func (l Lines) Position(offset int32) (line, column int32) {
	i := max(sort.Search(len(l), func(i int) bool { return l[i] > offset }), 1)
	return int32(i), offset - l[i-1] + 1
}

// Offset returns the offset of a line and column, if the text has that line.
func (l Lines) Offset(line, column int32) (int32, bool) {
	if line < 1 || int(line) > len(l) {
		return 0, false
	}
	return l[line-1] + max(column, 1) - 1, true
}
