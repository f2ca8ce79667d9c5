package gecko_test

import (
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format/gecko"
)

func TestWorkerWithoutAWindow(t *testing.T) {
	p, err := gecko.Read(strings.NewReader(`{"meta":{"version":34,"interval":1},"threads":[{"name":"DOM Worker",
"samples":{"schema":{"stack":0,"time":1},"data":[[0,1]]},"stackTable":{"schema":{"prefix":0,"frame":1},"data":[[null,0]]},
"frameTable":{"schema":{"location":0,"innerWindowID":1},"data":[[0,18446744073709552000]]},"stringTable":["work"]}]}`))
	if err != nil || p.FunctionOf(p.Samples.Stack[0]).Name != "work" {
		t.Fatalf("got %+v, %v", p, err)
	}
}
