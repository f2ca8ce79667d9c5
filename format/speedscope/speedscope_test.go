package speedscope_test

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/speedscope"
)

var read = formattest.Reader(speedscope.Read)

func file(profiles string) string {
	return `{"profiles":[` + profiles + `],"shared":{"frames":[{"name":"a","file":"/a.js","line":2,"col":3},{"name":"b"}]}}`
}

const (
	sampled = `{"samples":[[0,1],[0],[0,1],[]],"weights":[1,2.5,1,4],"type":"sampled","unit":"microseconds"}`
	evented = `{"type":"evented","unit":"milliseconds","events":[{"type":"O","frame":0,"at":5},{"type":"O","frame":1,"at":6},{"type":"C","frame":1,"at":8},
		{"type":"C","frame":0,"at":8},{"type":"O","frame":1,"at":20},{"type":"C","frame":1,"at":21}]}`
)

func TestEachProfileHasItsOwnUnit(t *testing.T) {
	formattest.Equal(t, formattest.Timeline(read.Must(t, file(evented))), []string{"1ms 1000000 a", "3ms 2000000 a;b", "16ms 1000000 b"})
	p := read.Must(t, file(sampled+","+evented+","+strings.Replace(sampled, "microseconds", "bytes", 1)))
	const a = "a js /a.js:2:3"
	formattest.Equal(t, formattest.Weights(p, formattest.Function), map[string]int64{a: 1_002_500, a + ";b unknown": 2_002_000, "b unknown": 1_000_000, "": 4000})
	formattest.Equal(t, p.Notes, []string{"Profiles in another unit than the first were left out."})
}

func TestFractionsWithoutAUnit(t *testing.T) {
	formattest.Equal(t, read.Must(t, file(strings.Replace(sampled, "microseconds", "none", 1))).Samples.Values[0], []int64{1000, 2500, 1000, 4000})
}

func TestRefusals(t *testing.T) {
	read.Refuses(t, map[string]string{
		"frame 2 is out of range":  file(strings.Replace(sampled, "[0],", "[2],", 1)),
		"frame -1 is out of range": file(strings.Replace(sampled, "[0],", "[-1],", 1)),
		"4 samples have 3 weights": file(strings.Replace(sampled, "2.5,", "", 1)),
		"out of order":             file(strings.Replace(evented, `"at":20`, `"at":1`, 1)),
		"not the innermost":        file(strings.Replace(evented, `"frame":1,"at":8`, `"frame":0,"at":8`, 1)),
		"frame 1 is never closed":  file(strings.Replace(evented, `,{"type":"C","frame":1,"at":21}`, "", 1)),
		"no profiles":              file(""),
	})
}
