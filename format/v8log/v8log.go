// Package v8log reads the log that V8 writes under --prof, as in isolate-*-v8.log, and
// the JSON that node --prof-process --preprocess makes of it.
//
// Each tick is resolved against the code of its time. Inlined functions, lines and
// deoptimizations appear if the log has the records for them.
package v8log

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jsprof/jsprof/format/internal/interchange"
	"github.com/jsprof/jsprof/format/internal/lines"
	"github.com/jsprof/jsprof/internal/jitlog/codelog"
	"github.com/jsprof/jsprof/profile"
)

// Detect reports whether head is the start of a V8 log, in either form.
func Detect(head []byte) bool { return hasRecords(head) || preprocessedStart.Match(head) }

func hasRecords(head []byte) bool {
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
	const headSize = 64 << 10
	buffered := bufio.NewReaderSize(r, headSize)
	head, err := buffered.Peek(headSize)
	if r = buffered; err != nil {
		// Peek has used the error up, and a cut file is known by it.
		r = io.MultiReader(buffered, failingReader{err})
	}
	if start := preprocessedStart.FindIndex(head); start != nil && !hasRecords(head) {
		_, _ = buffered.Discard(start[0])
		return readPreprocessed(r)
	}
	return readRecords(r)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

const noTicks = "the log has no ticks and no deoptimizations; run with --prof"

func readRecords(r io.Reader) (*profile.Profile, error) {
	log := newReader()
	var begun, ended bool
	input := &cutMarker{Reader: r}
	err := lines.Each(input, func(line []byte) error {
		if state, ok := bytes.CutPrefix(line, []byte("profiler,")); ok {
			begun, ended = true, bytes.Contains(state, []byte("end"))
		}
		if bytes.HasSuffix(line, []byte{cutMark}) {
			input.cut = input.cut || !ended
		} else {
			log.apply(line)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if log.b.Samples.Len() == 0 && len(log.b.Markers) == 0 && !begun {
		return nil, errors.New(noTicks)
	}
	if input.cut || begun && !ended {
		log.b.Note("The log ends early: the program was killed or called process.exit, or the file was cut. All that it holds is shown.")
	}
	if !begun && log.b.Samples.Len() == 0 {
		log.b.Note("The log has no ticks; run with --prof for them.")
	}
	if begun {
		log.b.Meta.Period = log.Period()
	}
	return log.finish()
}

// reader builds a profile from records.
type reader struct {
	*codelog.Log
	b       *profile.Builder
	skipped lines.Skipped
}

func newReader() *reader {
	return &reader{
		Log: codelog.New(codelog.Options{Thread: profile.Thread{Name: "main"}, Events: true}),
		b:   profile.NewBuilder(profile.Meta{Sampler: "v8-log", ValueTypes: []profile.ValueType{profile.WallTime}}),
	}
}

func (r *reader) apply(line []byte) {
	if r.Apply(r.b, line) != nil {
		r.skipped.Add(line)
	}
}

func (r *reader) applyf(format string, args ...any) { r.apply(fmt.Appendf(nil, format, args...)) }

func (r *reader) finish() (*profile.Profile, error) {
	b := r.b
	if !r.HasCode() {
		b.Note("The log has no records of code, so it cannot name JavaScript functions; add --log-code.")
	}
	b.Notes = append(b.Notes, r.skipped.Notes("a whole record")...)
	interval, weights := r.Interval(), b.Samples.Values[0]
	if b.Meta.Period == 0 {
		interval = achievedInterval(b.Samples.Time)
	}
	var total time.Duration
	for i := range weights {
		if b.Meta.Period == 0 || !r.Uneven() {
			weights[i] = int64(interval)
		} else if i == 0 {
			weights[0] = weights[min(1, len(weights)-1)] // no gap comes before it
		}
		total += time.Duration(weights[i])
	}
	// V8 ticks by the clock, even while the program waits, so a long silence means that ticks are missing.
	if n := len(b.Samples.Time); n > 0 && b.Samples.Time[n-1]-b.Samples.Time[0] > 3*total+100*time.Millisecond {
		b.Note("The log has ticks for under a third of its time, so its shares may mislead. V8 stops them while --cpu-prof or a debugger profiles, and misses many on a busy machine.")
	}
	return b.Profile, b.Validate()
}

func achievedInterval(times []time.Duration) time.Duration {
	return time.Duration(interchange.UsualGap(len(times), func(i int) int64 { return int64(times[i]) }))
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
