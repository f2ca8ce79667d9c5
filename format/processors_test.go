package format_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/profile"
)

func list(n int, element func(i int) string) string {
	elements := make([]string, n)
	for i := range elements {
		elements[i] = element(i)
	}
	return "[" + strings.Join(elements, ",\n") + "]"
}

// randomTree returns the members of a CPU profile that adds n nodes, from the id first on.
func randomTree(r *rand.Rand, first, n int) string {
	nodes := list(n, func(i int) string {
		function := r.IntN(first + i)
		return fmt.Sprintf(`{"id":%d,"parent":%d,"callFrame":{"functionName":"f%d","scriptId":%d,"url":"%d.js","lineNumber":%d},"hitCount":3,"positionTicks":[{"line":%d,"ticks":2}],"deoptReason":%q}`,
			first+i, r.IntN(first+i), function, function%7, function%3, function, r.IntN(9), "why"[:3*(r.IntN(100)/99)])
	})
	samples := list(10*n, func(int) string { return fmt.Sprint(1 + r.IntN(first+n-1)) })
	return `"nodes":` + nodes + `,"samples":` + samples + `,"timeDeltas":` + list(10*n, func(int) string { return fmt.Sprint(r.IntN(300) - 20) })
}

func randomEvent(r *rand.Rand, i int) string {
	return fmt.Sprintf(`{"args":{"name":"n%d","path":"/%d.ts","line":%d},"cat":%q,"name":%q,"ph":"%c","id":%d,"pid":%s,"tid":1,"ts":%d,"dur":%d}`,
		i, r.IntN(1+i/50), r.IntN(3), []string{"v8", "blink.user_timing"}[r.IntN(200)/199], []string{"thread_name", "MinorGC", fmt.Sprint("e", r.IntN(1+i))}[r.IntN(3)],
		"XXXXBEIbeMC"[r.IntN(11)], r.IntN(4), []string{"1", "1", "1", `"named"`}[r.IntN(4)], 10*i+r.IntN(100), r.IntN(200))
}

func TestProcessorsDoNotChangeAProfile(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, generate := range map[string]func(*rand.Rand) string{
		"cpuprofile": func(r *rand.Rand) string { return "{" + randomTree(r, 1, 8000) + "}" },
		"events": func(r *rand.Rand) string {
			return strings.TrimSuffix(list(12000, func(i int) string { return randomEvent(r, i) }), "]")
		},
		"chunks": func(r *rand.Rand) string {
			nodes := 1
			return `{"traceEvents":` + list(4000, func(i int) string {
				if i%10 != 0 {
					return randomEvent(r, i)
				}
				n := 1 + r.IntN(10) + 3000*(r.IntN(200)/199)
				nodes += n
				return fmt.Sprintf(`{"args":{"data":{"cpuProfile":{%s}}},"name":"ProfileChunk","ph":"P","id":1,"pid":1,"tid":1,"ts":%d}`, randomTree(r, nodes-n, n), i)
			}) + "}"
		},
	} {
		for seed := range uint64(3) {
			text := generate(rand.New(rand.NewPCG(seed, 1)))
			readOn := func(processors int) *profile.Profile {
				runtime.GOMAXPROCS(processors)
				p, err := format.Read(strings.NewReader(text))
				if err != nil {
					t.Fatalf("%s, seed %d: %v", name, seed, err)
				}
				return p
			}
			if one := readOn(1); one.Samples.Len() == 0 || !reflect.DeepEqual(readOn(2+int(seed)), one) {
				t.Errorf("%s, seed %d: several processors read another profile than one does", name, seed)
			}
		}
	}
}
