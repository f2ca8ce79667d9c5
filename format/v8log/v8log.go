// Package v8log reads the log that V8 writes under --prof, as in isolate-*-v8.log.
//
// Each tick is resolved against the code of its time. Inlined functions, lines and
// deoptimizations appear if the log has the records for them.
package v8log

import (
	"bytes"
	"errors"
	"io"

	"github.com/jsprof/jsprof/format/internal/lines"
	"github.com/jsprof/jsprof/internal/jitlog/codelog"
	"github.com/jsprof/jsprof/profile"
)

// Detect reports whether head is the start of a V8 log.
func Detect(head []byte) bool {
	for line := range bytes.Lines(head) {
		for _, start := range []string{"v8-version,", "code-creation,", "shared-library,", "tick,0x"} {
			if bytes.HasPrefix(line, []byte(start)) {
				return true
			}
		}
	}
	return false
}

// Read reads a log. One that was cut short gives all that it holds, with a note.
func Read(r io.Reader) (*profile.Profile, error) {
	b := profile.NewBuilder(profile.Meta{Sampler: "v8-log", ValueTypes: []profile.ValueType{profile.WallTime}})
	log := codelog.New(codelog.Options{Thread: profile.Thread{Name: "main"}})
	var skipped lines.Skipped
	var begun, ended bool
	input := &cutMarker{Reader: r}
	err := lines.Each(input, func(line []byte) error {
		if state, ok := bytes.CutPrefix(line, []byte("profiler,")); ok {
			begun, ended = true, bytes.Contains(state, []byte("end"))
		}
		if bytes.HasSuffix(line, []byte{cutMark}) {
			input.cut = input.cut || !ended
		} else if log.Apply(b, line) != nil {
			skipped.Add(line)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if b.Samples.Len() == 0 && len(b.Markers) == 0 && !begun {
		return nil, errors.New("the log has no ticks; run with --prof, not only --log-code")
	}
	if input.cut || begun && !ended {
		b.Note("The log ends early: the program was killed or called process.exit, or the file was cut. All that it holds is shown.")
	}
	b.Notes = append(b.Notes, skipped.Notes("a whole record")...)
	b.Meta.Period = log.Period()
	for i := range b.Samples.Values[0] {
		b.Samples.Values[0][i] = int64(log.Interval())
	}
	return b.Profile, b.Validate()
}

// cutMark ends a last line that has no newline. Half of a tick looks like a whole
// one with fewer callers, so that line cannot be used.
const cutMark = 0

// cutMarker appends cutMark where it is due, and lets a cut compressed file end normally.
type cutMarker struct {
	io.Reader
	midLine, done, cut bool
}

func (r *cutMarker) Read(p []byte) (int, error) {
	if r.done {
		if !r.midLine || len(p) == 0 {
			return 0, io.EOF
		}
		p[0], r.midLine = cutMark, false
		return 1, nil
	}
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.midLine = p[n-1] != '\n'
	}
	if r.cut = errors.Is(err, io.ErrUnexpectedEOF); r.cut || errors.Is(err, io.EOF) {
		r.done, err = true, nil
	}
	return n, err
}
