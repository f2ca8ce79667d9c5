package safari_test

import (
	"testing"

	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/format/safari"
)

var read = formattest.Reader(safari.Read)

const traces = `[{"timestamp":4.002,"stackFrames":[{"sourceID":"-1","name":"parse","line":-1,"column":-1,"url":""},
	{"sourceID":"8","name":"","line":20,"column":15,"url":"file:///a.js","expressionLocation":{"line":22,"column":19}}]}]`

func recording(samples string) string {
	return `{"version":1,"recording":{"startTime":4,"endTime":5,"records":[{"type":"timeline-record-type-cpu","timestamp":4.1},
		{"type":"timeline-record-type-script","eventType":"garbage-collected","startTime":4.5,"endTime":4.6,"details":{"type":"full"}}],` + samples + `}}`
}

func TestBothLayouts(t *testing.T) {
	const stack = "(anonymous) js /a.js:20:15 javascript at 22:19;parse host native"
	p := read.Must(t, recording(`"sampleStackTraces":`+traces+`,"sampleDurations":[0.0015]`))
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{stack: 1_500_000})
	formattest.Equal(t, formattest.Timeline(p), []string{"2ms 1500000 (anonymous);parse"})
	formattest.Equal(t, formattest.Markers(p, formattest.Name), []string{"gc garbage-collected| 500ms+100ms"})

	target := `{"stackTraces":` + traces + `,"durations":[0.001]}`
	p = read.Must(t, recording(`"samples":[`+target+`,`+target+`]`))
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{stack: 2_000_000})
	formattest.Equal(t, len(p.Threads), 3)
}

func TestMarkersAndPauses(t *testing.T) {
	p := read.Must(t, recording(`"markers":[{"time":4.25,"type":"load-event"}],"discontinuities":[{"startTime":4.7,"endTime":4.9}]`))
	formattest.Equal(t, formattest.Markers(p, formattest.Name)[1:], []string{"event load-event| 250ms+0s", "pause | 700ms+200ms"})
}

func TestRefusals(t *testing.T) {
	read.Refuses(t, map[string]string{"1 samples have 2 durations": recording(`"sampleStackTraces":` + traces + `,"sampleDurations":[1,1]`)})
}
