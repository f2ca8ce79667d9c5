package spaces_test

import (
	"bufio"
	"encoding/json"
	"math"
	"os/exec"
	"testing"

	"github.com/jsprof/jsprof/internal/outside/v8/spaces"
	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

// The program reports on itself once its worker is ready, and then blocks, so that its heap stays as it is.
const program = `
const { Worker } = require('worker_threads'), fs = require('fs'), v8 = require('v8');
const wait = async () => { await new Promise(resolve => kept.push(resolve)) };
globalThis.kept = [Buffer.alloc(8 << 20), new Array(200000).fill(1), 10n ** 40n];
new Worker('require("worker_threads").parentPort.postMessage(1); setInterval(() => {}, 1e6)', { eval: true }).on('message', async () => {
  await import('data:text/javascript,export let a = 1, b = () => a');
  gc(); gc();
  for (let n = 0; n < 1000; n++) wait();
  for (let n = 0; n < 77; n++) Promise.resolve().then(wait);
  const used = Object.fromEntries(v8.getHeapSpaceStatistics().map(s => [s.space_name, s.space_used_size]));
  fs.writeSync(1, JSON.stringify({ used, external: process.memoryUsage().external }) + '\n');
  fs.readSync(0, Buffer.alloc(1));
  process.exit();
});`

func TestAgreesWithNode(t *testing.T) {
	for _, major := range []string{"20", "22", "24", "26"} {
		t.Run("shared"+major, func(t *testing.T) { checkAgainst(t, testenv.Node(t, major)) })
		t.Run("static"+major, func(t *testing.T) { checkAgainst(t, testenv.StaticNode(t, major)) })
	}
}

func checkAgainst(t *testing.T, node string) {
	command := exec.CommandContext(t.Context(), node, "--expose-gc", "--single-threaded-gc", "--no-memory-reducer", "-e", program)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = command.Wait() }()
	defer input.Close()
	var truth struct {
		Used     map[string]float64
		External float64
	}
	if err := json.NewDecoder(bufio.NewReader(output)).Decode(&truth); err != nil {
		t.Fatal(err)
	}
	pid := proc.PID(command.Process.Pid)
	var ranges []spaces.Range
	mappings, _ := pid.DataMappings()
	for _, m := range mappings {
		ranges = append(ranges, spaces.Range{Start: m.Start, End: m.End})
	}
	isolates, err := spaces.Find(pid, ranges)
	if err != nil || len(isolates) != 2 {
		t.Fatalf("found %d isolates, want the main one and a worker: %v", len(isolates), err)
	}
	main := isolates[0]
	// Memory that malloc has reused may hold a pointer to anywhere near an isolate.
	for _, off := range []int64{-8, -0x2bd0, -0x2cb0, 8, 64} {
		if _, err := spaces.Open(pid, uint64(int64(main.Address)+off)); err == nil {
			t.Errorf("an isolate was found %d bytes from the true one", off)
		}
	}
	// An open allocation area counts as used here, and not in Node's figures.
	const slack = 2 * spaces.ChunkSize
	for _, space := range main.Spaces() {
		if want := truth.Used[space.Kind.String()]; math.Abs(float64(space.Used)-want) > slack {
			t.Errorf("%v uses %d bytes, want %.0f", space.Kind, space.Used, want)
		}
	}
	if got := float64(main.External()); math.Abs(got-truth.External) > slack {
		t.Errorf("%.0f external bytes, want %.0f", got, truth.External)
	}
	if c := main.Collections(); c.Running || c.Major < 2 || c.All < c.Major || c.All > 100 || !main.Alive() {
		t.Errorf("after two major collections the state is %+v", c)
	}
	tables, err := main.FindTables()
	if err != nil {
		t.Fatalf("%v: %+v", err, tables)
	}
	if roots := main.Roots(tables, nil); len(roots.Tasks) != 77 || len(roots.Handles) < 50 {
		t.Errorf("%d microtasks, want 77; %d handles, want Node's many", len(roots.Tasks), len(roots.Handles))
	}
	pages, err := main.Pages(spaces.Young, spaces.Old, spaces.Large, spaces.YoungLarge)
	if err != nil {
		t.Fatal(err)
	}
	waiting := 0
	skipped := main.Walk(pages, func(o *spaces.Object) bool {
		if o.Type == main.Types.AsyncFunction {
			waiting++
		}
		return true
	})
	// V8 may have a second area open in old space, which nothing that is read here leads to.
	const largestArea = 32 << 10
	if waiting < 1000 || waiting > 1020 || skipped > largestArea {
		t.Errorf("the walk found %d async functions, want 1000 and Node's few, and skipped %d bytes", waiting, skipped)
	}
}
