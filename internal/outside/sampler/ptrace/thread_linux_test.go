package ptrace

import (
	"testing"
	"time"
)

func FuzzParseStatus(f *testing.F) {
	const line = "7 (a) R (b c) S 3 7 7 0 -1 4194304 1 0 0 0 20 5 0 0 20 0 11 0 9 1 1 1 100 200 300 0 0\n"
	s, alive := parseStatus([]byte(line))
	if !alive || string(s.name) != "a) R (b c" || s.state != 'S' || s.parent != 3 || s.threads != 11 || s.cpu != 250*time.Millisecond || s.program != [3]uint64{100, 200, 300} {
		f.Fatalf("%+v", s)
	}
	f.Add([]byte(line))
	f.Fuzz(func(_ *testing.T, text []byte) { parseStatus(text) })
}
