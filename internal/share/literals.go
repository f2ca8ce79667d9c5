package share

import (
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jsprof/jsprof/profile"
)

// literals is a set of the words, strings and regular expressions that scripts spell
// out. It keeps their hashes, so that a recorder need not keep the texts.
//
// It parses nothing: any quote or slash may open a literal. That finds too much, but only what the text does hold.
type literals struct {
	hashes map[uint64]struct{}
	seed   maphash.Seed
}

func newLiterals() literals {
	return literals{hashes: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

func (l *literals) add(text string) { l.hashes[maphash.String(l.seed, text)] = struct{}{} }

func (l *literals) has(text string) bool {
	_, ok := l.hashes[maphash.String(l.seed, text)]
	return ok
}

const (
	longestString = 1024
	// longestThreadName is where Linux cuts the name of a worker.
	longestThreadName = 15
	// longestPattern is where engines, or their readers, cut a name.
	longestPattern = 4096
	// patternMark keeps patterns apart from strings: a token in a string is no literal pattern.
	patternMark = 0x9e3779b97f4a7c15
)

func (l *literals) addPattern(pattern string) {
	l.hashes[maphash.String(l.seed, pattern)^patternMark] = struct{}{}
}

func (l *literals) hasPattern(pattern string) bool {
	_, ok := l.hashes[maphash.String(l.seed, pattern)^patternMark]
	return ok
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= utf8.RuneSelf
}

// addScript adds the literals of a script and of the Wasm modules that it embeds. It returns the Wasm files that it names.
func (l *literals) addScript(text string) (wasmFiles []string) {
	var numbers byteArrays
	for at := 0; at < len(text); {
		c := text[at]
		if isWordByte(c) {
			start := at
			for at++; at < len(text) && isWordByte(text[at]); {
				at++
			}
			l.addWord(text, start, at)
			numbers.add(text[start:at])
			continue
		}
		switch at++; c {
		case '/':
			if pattern := patternAt(text[at:]); pattern != "" {
				l.addPattern(pattern)
			}
		case '"', '\'', '`':
			content := stringAt(text[at:], c)
			l.addString(content, text[:at-1])
			if strings.HasSuffix(content, ".wasm") {
				wasmFiles = append(wasmFiles, content)
			}
		}
	}
	l.addModule(string(numbers))
	return wasmFiles
}

func (l *literals) addWord(text string, start, end int) {
	word := text[start:end]
	l.add(word)
	switch {
	case start > 0 && text[start-1] == '\\':
		l.add(word[1:]) // what follows \n in a string that will be evaluated
	case word == "sourceURL" && strings.HasPrefix(text[end:], "="):
		url := text[end+1 : min(end+longestString, len(text))]
		l.add(url[:strings.IndexAny(url+" ", " \t\r\n\\\"'`")])
	case strings.HasPrefix(word, wasmInBase64):
		l.addModule(decodeBase64(text[start:]))
	}
}

func (l *literals) addString(content, before string) {
	if content == "" {
		return
	}
	l.add(content)
	if len(content) > longestThreadName {
		l.add(content[:longestThreadName])
	}
	if strings.HasSuffix(before, "RegExp(") {
		// The engine gives the pattern as a literal would have it.
		pattern := strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`).Replace(content)
		l.addPattern(pattern)
		l.addPattern(strings.NewReplacer(`\/`, `\/`, `/`, `\/`).Replace(pattern))
	}
}

// stringAt returns the content of the string that quote has opened before text, or "".
func stringAt(text string, quote byte) string {
	for at := 0; at < min(len(text), longestString) && text[at] != '\n'; at++ {
		switch text[at] {
		case quote:
			return text[:at]
		case '\\':
			at++
		}
	}
	return ""
}

// patternAt returns the pattern that a slash has opened before text, or "".
func patternAt(text string) string {
	inClass := false
	for at := 0; at < len(text) && text[at] != '\n'; at++ {
		switch c := text[at]; {
		case at >= longestPattern:
			return text[:longestPattern]
		case c == '\\':
			at++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return text[:at]
		}
	}
	return ""
}

// engineNames are what engines and jsprof call a function that has no name, or put into one that they infer.
var engineNames = []string{
	"", profile.NameAnonymous, profile.NameProgram, profile.NameModule, profile.NameEval, profile.NameUnknown, profile.NameHost,
	"anonymous", "computed", "default", "global", "prototype", "constructor", "eval", "Symbol", "exports",
	"instance_members_initializer", "static_initializer", "global code", "module code", "eval code", "(root scope)", "(root)",
}

// hasName reports whether a function's name is a literal, or is what an engine makes of literals, as in "get size" or "A.b".
func (l *literals) hasName(name string) bool {
	known := func(part string) bool { return l.has(part) || slices.Contains(engineNames, part) }
	if known(name) {
		return true
	}
	for _, prefix := range []string{"get ", "set ", "bound ", "new ", "async ", "static "} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return l.hasName(rest)
		}
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("./<>#*[]", r) }) {
		if !known(part) {
			return false
		}
	}
	return true
}
