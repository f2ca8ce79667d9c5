package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// headSize is how much of a file a format's detect function sees.
const headSize = 64 << 10

// ErrUnknown is the cause of the error for a file that is in no known format.
var ErrUnknown = errors.New("not a profile in any known format")

// recognise finds the format of content, and returns a reader of all of it.
func recognise(content *bufio.Reader) (codec, io.Reader, error) {
	head, err := peek(content, headSize)
	if err != nil {
		return codec{}, nil, err
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return codec{}, nil, errors.New("the file is empty")
	}
	for _, c := range codecs() {
		if c.detect != nil && c.detect(head) {
			return c, content, nil
		}
	}
	return codec{}, nil, ErrUnknown
}
