package perfscript

import (
	"bytes"
	"strconv"
	"time"
)

// header is the line that starts a sample: "command pid/tid [cpu] time: period event:".
// Which fields are there depends on the version and options of perf.
type header struct {
	command, event []byte
	pid, tid       int
	time           time.Duration
	timed          bool
	period         int64
	// rest is the only frame of a sample that was recorded without its callers.
	rest []byte
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimBlanks(s []byte) []byte {
	for len(s) > 0 && isBlank(s[0]) {
		s = s[1:]
	}
	for len(s) > 0 && isBlank(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func firstWord(s []byte) (word, rest []byte) {
	end := 0
	for end < len(s) && !isBlank(s[end]) {
		end++
	}
	return s[:end], trimBlanks(s[end:])
}

func lastWord(s []byte) (rest, word []byte) {
	start := len(s)
	for start > 0 && !isBlank(s[start-1]) {
		start--
	}
	return trimBlanks(s[:start]), s[start:]
}

func number(word []byte) (int64, bool) {
	if len(word) == 0 || word[len(word)-1]-'0' > 9 {
		return 0, false
	}
	n, err := strconv.ParseInt(string(word), 10, 64)
	return n, err == nil
}

// parseHeader works outwards from the first word that ends in a colon, because a command may hold spaces and digits.
func parseHeader(line []byte) (h header, ok bool) {
	const maxWords = 20
	line = trimBlanks(line)
	for rest, words := line, 0; len(rest) > 0 && words < maxWords; words++ {
		before := trimBlanks(line[:len(line)-len(rest)])
		var word []byte
		word, rest = firstWord(rest)
		word, isField := bytes.CutSuffix(word, []byte(":"))
		if !isField {
			continue
		}
		if at, timed := parseTime(word); timed {
			h = header{time: at, timed: true}
			h.parseEvent(rest)
			h.parseThread(before)
			return h, true
		}
		h = header{event: word, rest: rest}
		if front, last := lastWord(before); h.parseThread(front) {
			if h.period, ok = number(last); ok {
				return h, true
			}
		}
		if h.parseThread(before) {
			return h, true
		}
	}
	return header{}, false
}

func parseTime(word []byte) (time.Duration, bool) {
	whole, fraction, _ := bytes.Cut(word, []byte("."))
	seconds, hasSeconds := number(whole)
	ticks, hasTicks := number(fraction)
	// simpleperf drops the leading zeros of its microseconds.
	if len(fraction) <= 6 {
		ticks *= int64(time.Microsecond)
	}
	return time.Duration(seconds)*time.Second + time.Duration(ticks), hasSeconds && hasTicks
}

func (h *header) parseEvent(s []byte) {
	word, rest := firstWord(s)
	if period, ok := number(word); ok {
		if next, _ := firstWord(rest); len(next) == 0 || next[len(next)-1] == ':' {
			h.period, s = period, rest
			word, rest = firstWord(rest)
		}
	}
	if event, ok := bytes.CutSuffix(word, []byte(":")); ok || bytes.HasPrefix(word, []byte(sideBandPrefix)) {
		h.event, s = event, rest
	}
	h.rest = s
}

func (h *header) parseThread(s []byte) bool {
	rest, word := lastWord(s)
	if bytes.HasPrefix(word, []byte("[")) {
		s = rest
		rest, word = lastWord(rest)
	}
	first, second, hasBoth := bytes.Cut(word, []byte("/"))
	if !hasBoth {
		second = first
	}
	pid, hasPID := number(first)
	tid, hasTID := number(second)
	if !hasPID || !hasTID {
		h.command, h.pid, h.tid = s, 0, 0
		return false
	}
	if !hasBoth {
		pid = 0
	}
	h.command, h.pid, h.tid = rest, int(pid), int(tid)
	return len(rest) > 0
}

// frameLine is "address symbol+offset (module)", of which only the address is always there.
type frameLine struct {
	address        uint64
	symbol, module []byte
}

func parseFrame(line []byte) (f frameLine, ok bool) {
	word, rest := firstWord(trimBlanks(line))
	address, err := strconv.ParseUint(string(word), 16, 64)
	if err != nil {
		return f, false
	}
	f.address, f.symbol = address, rest
	// Symbols and modules both hold spaces and brackets, so match brackets from the end.
	if bytes.HasSuffix(rest, []byte(")")) {
		for i, depth := len(rest)-1, 0; i >= 0; i-- {
			switch rest[i] {
			case ')':
				depth++
			case '(':
				depth--
			}
			if depth == 0 {
				if i == 0 || isBlank(rest[i-1]) {
					f.symbol, f.module = trimBlanks(rest[:i]), rest[i+1:len(rest)-1]
				}
				break
			}
		}
	}
	f.symbol, f.module = withoutOffset(f.symbol), withoutOffset(f.module)
	return f, true
}

func withoutOffset(s []byte) []byte {
	if i := bytes.LastIndex(s, []byte("+0x")); i > 0 && len(bytes.TrimLeft(s[i+3:], "0123456789abcdef")) == 0 {
		return s[:i]
	}
	return s
}
