package format_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/internal/formattest"
)

func TestBytesAfterAWholeProfile(t *testing.T) {
	p := randomProfile(3)
	for _, c := range capacities {
		clean := export(t, p, c.name)
		if !json.Valid(clean) {
			continue
		}
		want := formattest.Weights(must(format.Read(bytes.NewReader(clean))), formattest.Frame)
		for _, leftover := range []string{`7,1002]}`, `,5]}`, `{"id":7},{"id":8}]}`, `"`, `{`, strings.Repeat("\x00", 300_000)} {
			got, err := format.Read(iotest.HalfReader(bytes.NewReader(slices.Concat(clean, []byte(leftover)))))
			if err != nil {
				t.Fatalf("%s followed by %.20q: %v", c.name, leftover, err)
			}
			formattest.Equal(t, formattest.Weights(got, formattest.Frame), want)
			if !strings.Contains(strings.Join(got.Notes, ""), "bytes follow it") {
				t.Errorf("%s followed by %.20q has the notes %q", c.name, leftover, got.Notes)
			}
		}
	}
	formattest.Reader(format.Read).Refuses(t, map[string]string{
		"ends before its samples": `{"nodes":[{"id":1,"callFrame":{"functionName":"f"}}]},"samples":[1],"timeDeltas":[1]}`,
	})
}
