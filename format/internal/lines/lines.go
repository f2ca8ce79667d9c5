// Package lines reads the text formats a line at a time.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// MaxLength leaves room for 100,000 frames with long names on one line.
const MaxLength = 64 << 20

// Each calls visit with every line, less the white space at its end. The line is
// valid only during the call. An error from visit is returned with the line's number.
func Each(r io.Reader, visit func(line []byte) error) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), MaxLength)
	scanner.Split(split)
	number := 1
	for ; scanner.Scan(); number++ {
		line := scanner.Bytes()
		if n := len(line); n > 0 && line[n-1] <= ' ' {
			line = bytes.TrimRight(line, " \t")
		}
		if err := visit(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MB", number, MaxLength>>20)
	}
	return scanner.Err()
}

// split is [bufio.ScanLines] for files whose lines may also end in a lone CR.
func split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	// Searching all the data for the ending that a file does not use would be quadratic.
	const window = 256
	for start := 0; start < len(data); start += window {
		part := data[start:min(start+window, len(data))]
		newline := bytes.IndexByte(part, '\n')
		if newline >= 0 {
			part = part[:newline]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			if end := start + cr; end+1 < len(data) && data[end+1] != '\n' {
				return end + 1, data[:end], nil
			}
			break
		} else if newline >= 0 {
			return start + newline + 1, data[:start+newline], nil
		}
	}
	return bufio.ScanLines(data, atEOF)
}

// Of yields the lines of the start of a file as [Each] does.
func Of(head []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := head; len(rest) > 0; {
			advance, line, _ := split(rest, true)
			if rest = rest[advance:]; !yield(bytes.TrimRight(line, " \t")) {
				return
			}
		}
	}
}

// Skipped counts the lines that a reader could not use.
type Skipped struct {
	count int
	first string
}

// Add counts a line.
func (s *Skipped) Add(line []byte) {
	if s.count++; s.count == 1 {
		s.first = string(line[:min(len(line), 60)])
	}
}

// Notes tells the reader about the lines, if there were any.
func (s *Skipped) Notes(want string) []string {
	switch s.count {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("Skipped a line that is not %s: %q.", want, s.first)}
	default:
		return []string{fmt.Sprintf("Skipped %d lines that are not %s, the first being %q.", s.count, want, s.first)}
	}
}
