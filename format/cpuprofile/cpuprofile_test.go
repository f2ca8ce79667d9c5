package cpuprofile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/format/cpuprofile"
	"github.com/jsprof/jsprof/format/internal/formattest"
	"github.com/jsprof/jsprof/internal/analysis/analysistest"
	"github.com/jsprof/jsprof/internal/testenv"
	"github.com/jsprof/jsprof/profile"
)

var read = formattest.Reader(cpuprofile.Read)

const nodes = `"nodes":[
	{"id":1,"callFrame":{"functionName":"(root)","scriptId":"0","url":"","lineNumber":-1,"columnNumber":-1},"children":[2,5]},
	{"id":2,"callFrame":{"functionName":"","scriptId":"7","url":"file:///a%20b.js","lineNumber":0,"columnNumber":0},"children":[3,4]},
	{"id":3,"callFrame":{"functionName":"f","scriptId":"7","url":"file:///a%20b.js","lineNumber":4,"columnNumber":9},"hitCount":3,
		"positionTicks":[{"line":6,"ticks":2},{"line":7,"ticks":1}],"deoptReason":"Function is too big"},
	{"id":4,"callFrame":{"functionName":"RegExp: a+","scriptId":"0","url":"","lineNumber":-1,"columnNumber":-1}},
	{"id":5,"callFrame":{"functionName":"(garbage collector)","scriptId":"0","url":"","lineNumber":-1,"columnNumber":-1}}]`

const simple = `{` + nodes + `,"startTime":1000,"endTime":60000,"samples":[3,3,4,3,5],"timeDeltas":[50000,1000,1000,1000,2000]}`

func TestFramesAndLines(t *testing.T) {
	p := read.Must(t, simple)
	const top = "(program) js /a b.js:1:1 javascript;"
	formattest.Equal(t, formattest.Weights(p, formattest.Frame), map[string]int64{
		top + "f js /a b.js:5:10 javascript at 6:0": 2e6, // the first sample is not charged for the profiler's start
		top + "f js /a b.js:5:10 javascript at 7:0": 1e6,
		top + "RegExp: a+ regexp regexp":            1e6,
		"(garbage collector) label gc":              2e6,
	})
	formattest.Equal(t, formattest.Markers(p, formattest.Name), []string{"opt-disabled Function is too big| 0s+0s f"})
	formattest.Equal(t, p.Meta.Duration, 59*time.Millisecond)
}

func TestNegativeDeltasAreSorted(t *testing.T) {
	p := read.Must(t, `{`+nodes+`,"startTime":0,"endTime":9,"samples":[3,4,5,3],"timeDeltas":[2,5,-3,5]}`)
	formattest.Equal(t, formattest.Timeline(p), []string{"2µs 2000 (program);f", "4µs 2000 (garbage collector)", "7µs 3000 (program);RegExp: a+", "9µs 2000 (program);f"})
}

func TestOtherForms(t *testing.T) {
	const head = `"head":{"functionName":"(root)","id":1,"children":[{"children":[{"functionName":"b","id":3,"hitCount":2,"selfSize":64}],"functionName":"a","url":"a.js","lineNumber":3,"id":2}]}`
	old := strings.Replace(head, `,"selfSize":64`, "", 1)
	const a, b = "a js a.js:3:0", "a js a.js:3:0;b host"
	for name, c := range map[string]struct {
		text string
		unit profile.ValueType
		want map[string]int64
	}{
		"timestamps":         {`{` + old + `,"startTime":5,"endTime":5,"samples":[2,3,3],"timestamps":[5000100,5000200,5000300]}`, profile.WallTime, map[string]int64{a: 1e5, b: 2e5}},
		"an extra timestamp": {`{` + old + `,"startTime":5,"endTime":5,"samples":[2,3,3],"timestamps":[5000100,5000200,5000300,5000600]}`, profile.WallTime, map[string]int64{a: 1e5, b: 4e5}},
		"no times":           {`{` + old + `,"startTime":"5.5","endTime":"6.5","samples":[2,3,3]}`, profile.SampleCount, map[string]int64{a: 1, b: 2}},
		"only hits":          {`{` + old + `}`, profile.SampleCount, map[string]int64{b: 2}},
		"heap":               {`{` + head + `,"samples":[{"size":64,"nodeId":3}]}`, profile.ValueType{Name: "space", Unit: profile.Bytes}, map[string]int64{b: 64}},
		"inspector's reply, parents last, large ids": {
			`{"id":4,"result":{"profile":{"timeDeltas":[1],"samples":[4000000000],"nodes":[
			{"id":4000000000,"parent":9,"callFrame":{"functionName":"b"}},{"id":9,"callFrame":{"functionName":"a","url":"a.js","lineNumber":2}}]}}}`,
			profile.WallTime, map[string]int64{b: 1000},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := formattest.Reader(format.Read).Must(t, c.text)
			formattest.Equal(t, p.Meta.ValueTypes[0], c.unit)
			formattest.Equal(t, formattest.Weights(p, formattest.Function), c.want)
		})
	}
}

func TestScriptsWithOneURLStayApart(t *testing.T) {
	p := read.Must(t, `{"nodes":[{"id":1,"callFrame":{"functionName":"f","scriptId":"1","url":"a.js"}},{"id":2,"callFrame":{"functionName":"f","scriptId":"2","url":"a.js"}}],"samples":[1,2],"timeDeltas":[1,1]}`)
	if p.FunctionOf(p.Samples.Stack[0]).Source == p.FunctionOf(p.Samples.Stack[1]).Source {
		t.Error("two scripts became one")
	}
}

func TestRefusals(t *testing.T) {
	node := func(id int, rest string) string {
		return fmt.Sprintf(`{"id":%d,"callFrame":{"functionName":"f"}%s}`, id, rest)
	}
	file := func(nodes ...string) string {
		return `{"nodes":[` + strings.Join(nodes, ",") + `],"samples":[1],"timeDeltas":[1]}`
	}
	read.Refuses(t, map[string]string{
		"has a cycle: entry":           file(node(1, `,"children":[2]`), node(2, `,"children":[1]`)),
		"its own ancestor":             file(node(1, `,"parent":1`)),
		"has a cycle or a shared":      file(node(1, `,"children":[2]`), node(2, `,"children":[3]`), node(3, `,"children":[2]`)),
		"child 9, which does not":      file(node(1, `,"children":[9]`)),
		"parent 9, which does not":     file(node(1, `,"parent":9`)),
		"names node 1, which does not": file(node(2, "")),
		"two nodes have the id 1":      file(node(1, ""), node(1, "")),
		"id -1 is out of range":        file(node(-1, "")),
		"has no callFrame":             file(`{"id":1}`),
		"5 samples but 1 times":        `{` + nodes + `,"samples":[3,3,3,3,3],"timeDeltas":[1]}`,
		"found null":                   `{` + nodes + `,"samples":[3,null],"timeDeltas":[1,1]}`,
		"cut short":                    simple[:len(simple)-9],
	})
}

func TestTotalsMatchSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var samples, deltas []string
	for range 20_000 {
		samples, deltas = append(samples, fmt.Sprint(1+random.IntN(5))), append(deltas, fmt.Sprint(random.IntN(2000)-300))
	}
	text := `{` + nodes + `,"samples":[` + strings.Join(samples, ",") + `],"timeDeltas":[` + strings.Join(deltas, ",") + `]}`
	each, totals := read.Must(t, text), formattest.Reader(cpuprofile.ReadTotals).Must(t, text)
	formattest.Equal(t, formattest.Weights(totals, formattest.Frame), formattest.Weights(each, formattest.Frame))
	var count int64
	for _, n := range totals.Column(profile.SampleCount) {
		count += n
	}
	if count != 20_000 || totals.Samples.Len() > 10 || !slices.IsSorted(each.Samples.Time) {
		t.Errorf("%d samples in %d rows; sorted: %v", count, totals.Samples.Len(), slices.IsSorted(each.Samples.Time))
	}
}

// A viewer lets each sample last until the next, so a pause must not be charged to the sample before it.
func TestExportKeepsPausesOutOfWeights(t *testing.T) {
	b := analysistest.New().Run(2, "main;before@/a.js:1:5 line=2")
	b.Next.Time += time.Second
	b.Run(3, "main;after@/a.js:9:5")
	var out bytes.Buffer
	if err := cpuprofile.Write(&out, b.Profile); err != nil {
		t.Fatal(err)
	}
	var file struct {
		Nodes []struct {
			CallFrame     struct{ FunctionName, URL string }
			PositionTicks []struct{ Line, Ticks int }
		}
		Samples, TimeDeltas []int
	}
	if err := json.Unmarshal(out.Bytes(), &file); err != nil {
		t.Fatal(err)
	}
	shown := map[string]int{}
	for i, delta := range file.TimeDeltas[1:] {
		n := file.Nodes[file.Samples[i]-1]
		shown[fmt.Sprint(n.CallFrame, n.PositionTicks)] += delta
	}
	formattest.Equal(t, shown, map[string]int{"{before file:///a.js} [{2 2}]": 2000, "{(idle) } []": 1e6, "{after file:///a.js} []": 2000})
	formattest.Equal(t, formattest.Timeline(read.Must(t, out.String())), formattest.Timeline(b.Profile))
}

func TestNodeProcessTree(t *testing.T) {
	const script = `
		function spin(ms) { for (const end = Date.now() + ms; Date.now() < end; ); }
		if (process.argv[2]) { (function inChild() { spin(200); })(); }
		else { (function inParent() { spin(200); })(); require('child_process').fork(__filename, ['child']); }`
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "tree.js"), script)
	command := exec.Command(testenv.Node(t, "24"), "--cpu-prof", "--no-opt", "--no-maglev", "tree.js")
	command.Dir = dir
	if result := testenv.Run(t, command); result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.cpuprofile"))
	var profiles []*profile.Profile
	for _, path := range slices.Backward(paths) {
		p, err := format.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		profiles = append(profiles, p)
	}
	p, err := profile.Merge(profiles...)
	if err != nil {
		t.Fatal(err)
	}
	var parentEnd, childStart time.Duration
	for i, stack := range p.Samples.Stack {
		names, isParent := formattest.Stack(p, stack, formattest.Name), p.Threads[p.Samples.Thread[i]].PID == command.Process.Pid
		if strings.Contains(names, "inParent") && isParent {
			parentEnd = p.Samples.Time[i]
		} else if strings.Contains(names, "inChild") && !isParent && childStart == 0 {
			childStart = p.Samples.Time[i]
		}
	}
	if parentEnd == 0 || childStart <= parentEnd {
		t.Errorf("the parent worked until %v, and the child from %v", parentEnd, childStart)
	}
}
