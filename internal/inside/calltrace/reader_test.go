package calltrace

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jsprof/jsprof/internal/inside/calltrace/calltree"
	"github.com/jsprof/jsprof/profile"
)

func words(values ...uint32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func encodeMessage(text string) []byte {
	n := uint32(len(text))
	return slices.Concat(words(opBytes, n, 0), []byte(text), make([]byte, -n%wordSize), words(opMessage, n, 0))
}

var opening = slices.Concat(
	encodeMessage(`{"type":"thread","pid":1}`),
	encodeMessage(`{"type":"script","url":"a.js","firstID":2,"names":["a","b"],"offsets":[0,0]}`),
)

func TestRecordsMayArriveInPieces(t *testing.T) {
	data := slices.Concat(opening, words(2<<lowBits, 3<<lowBits|1, 0, 3<<lowBits|1, opResume, 3, 1, opCall, 2, 2))
	r := &reader{}
	for start, end := 0, 1; end <= len(data); end++ {
		n, err := r.read(data[start:end])
		if err != nil {
			t.Fatal(err)
		}
		start += n
	}
	b := profile.NewBuilder(profile.Meta{ValueTypes: calltree.ValueTypes(false)})
	r.tree.Flush(b, 0, nil)
	traced{Profile: b.Profile}.wantCalls(t, map[string]int64{"a>b": 2, "b>a": 1, "a": 2, "b": 2})
}

func TestLocateCountsAsJavaScriptDoes(t *testing.T) {
	got := locate("a\r\n😀b\u2028c\rd", []int{9, 0, 5, 7})
	if want := []position{{4, 1}, {1, 1}, {2, 3}, {3, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(slices.Concat(opening, words(2<<lowBits, 3<<lowBits|9, opUnwind, 0, 7, opCall, 3, 0)), false)
	f.Add(slices.Concat(opening, words(opCalibration, 80, 2, 2<<lowBits|99, opElapse, 1, 1, idExit<<lowBits, idExit<<lowBits), encodeMessage(`{"type":"profile"}`)), true)
	f.Fuzz(func(t *testing.T, data []byte, timed bool) {
		r := &reader{timed: timed}
		if n, _ := r.read(data); n > len(data) {
			t.Fatalf("read %d of %d bytes", n, len(data))
		}
		if r.tree != nil {
			b := profile.NewBuilder(profile.Meta{ValueTypes: calltree.ValueTypes(timed)})
			r.tree.End(0)
			r.tree.Flush(b, 0, nil)
			if err := b.Validate(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
