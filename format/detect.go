package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jsprof/jsprof/internal/text/jsonscan"
	"github.com/jsprof/jsprof/internal/text/unwrap"
)

// headSize is how much of a file a format's detect function sees.
const headSize = 64 << 10

// ErrUnknown is the cause of the error for a file that is in no known format.
var ErrUnknown = errors.New("not a profile in any known format")

// recognise finds the format of content, and returns a reader of all of it.
func recognise(content *bufio.Reader) (codec, io.Reader, error) {
	head, err := unwrap.Peek(content, headSize)
	if err != nil {
		return codec{}, nil, err
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return codec{}, nil, errors.New("the file is empty")
	}
	if looksLikeJSON(head) {
		return recogniseJSON(content)
	}
	for _, c := range codecs() {
		if c.detect != nil && c.detect(head) {
			return c, content, nil
		}
	}
	return codec{}, nil, ErrUnknown
}

// looksLikeJSON is not misled by collapsed stacks that start with "[unknown]" or "{main}".
func looksLikeJSON(head []byte) bool {
	const space = " \t\r\n"
	head = bytes.TrimLeft(head, space)
	if len(head) == 0 {
		return false
	}
	next := bytes.TrimLeft(head[1:], space)
	follows := func(bytes string) bool { return len(next) == 0 || strings.IndexByte(bytes, next[0]) >= 0 }
	return head[0] == '{' && follows(`"}`) || head[0] == '[' && follows(`{["]`)
}

// maxJSONPreamble is how much JSON may come before the first member that tells its format.
const maxJSONPreamble = 128 << 20

// recogniseJSON reads only as far as it must, and keeps what it read.
func recogniseJSON(content io.Reader) (codec, io.Reader, error) {
	table, heapSnapshot := codecs(), new(codec)
	finder := pathFinder{paths: map[string]*codec{"": nil}}
	for i := range table {
		for _, path := range table[i].jsonPaths {
			for end, c := range path {
				if _, known := finder.paths[path[:end]]; !known && (c == '.' || c == '[') {
					finder.paths[path[:end]] = nil
				}
			}
			finder.paths[path] = &table[i]
		}
	}
	finder.paths["snapshot"] = heapSnapshot
	replay := &replayer{r: io.LimitReader(content, maxJSONPreamble)}
	finder.s = jsonscan.New(replay)
	if c := finder.find(nil); c == heapSnapshot {
		return codec{}, nil, fmt.Errorf("it is a heap snapshot, which 'jsprof heap' reads, and %w", ErrUnknown)
	} else if c != nil {
		return *c, io.MultiReader(append(replay.seen, content)...), nil
	}
	if err := finder.s.Err(); err != nil && finder.s.Offset() < maxJSONPreamble {
		return codec{}, nil, err
	}
	return codec{}, nil, fmt.Errorf("it is JSON, but %w", ErrUnknown)
}

type pathFinder struct {
	s *jsonscan.Scanner
	// paths holds the format that a path tells, and nil for one that only leads to others.
	paths map[string]*codec
}

func (f *pathFinder) find(path []byte) *codec {
	c, known := f.paths[string(path)]
	if c != nil || !known {
		return c
	}
	switch f.s.Peek() {
	case '{':
		if len(path) > 0 {
			path = append(path, '.')
		}
		for key := range f.s.Members() {
			if len(key) == 0 {
				continue
			}
			if c := f.find(append(path, key...)); c != nil {
				return c
			}
		}
	case '[':
		path = append(path, "[]"...)
		for range f.s.Elements() {
			if c := f.find(path); c != nil {
				return c
			}
		}
	}
	return nil
}

// replayer keeps a copy of all that is read through it.
type replayer struct {
	r    io.Reader
	seen []io.Reader
}

func (r *replayer) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.seen = append(r.seen, bytes.NewReader(bytes.Clone(p[:n])))
	return n, err
}
