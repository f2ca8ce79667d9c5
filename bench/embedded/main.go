// Command embedded measures what profiling costs a script on goja, beside goja's own profiler.
//
//	go run ./bench/embedded [-trace]
package main

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/dop251/goja"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/host"
	"github.com/jsprof/jsprof/host/gojaprof"
	"github.com/jsprof/jsprof/internal/testenv"
)

// A workload defines run, which takes about 10 ms.
type workload struct{ name, text string }

func workloads() []workload {
	raytracer := string(must.Get(os.ReadFile(testenv.Root("examples", "raytracer.js"))))
	const loop = "function loop(x) { for (let i = 0; i < 5e4; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7); return x }"
	return []workload{
		{"loop", loop + "function run() { loop(1) }"},
		{"calls", "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } function run() { fib(22) }"},
		{"1,500 deep", loop + "function descend(n) { return n ? descend(n - 1) : loop(1) } function run() { descend(1500) }"},
		{"raytracer", strings.TrimSuffix(raytracer, "main();\n") + "function run() { for (let x = -0.7; x < 0.7; x += 0.01) trace(eye, new Vector(x, -0.1, 1).unit(), 2) }"},
	}
}

// A variant is one way to run a workload.
type variant struct {
	name     string
	attached bool
	probes   *gojaprof.TraceOptions
	// start begins profiling, and returns what ends it. It may be nil.
	start func(*host.Profiler) (stop func())
}

func session(mode host.Mode) func(*host.Profiler) func() {
	return func(p *host.Profiler) func() { return p.Start("", mode).End }
}

func gojasOwn(*host.Profiler) func() {
	must.Succeed(goja.StartProfile(io.Discard))
	return goja.StopProfile
}

var sampling = []variant{
	{name: "plain (the noise)"},
	{name: "attached, off", attached: true},
	{name: "jsprof, 1 kHz", attached: true, start: session(host.Sample)},
	{name: "goja, 100 Hz", start: gojasOwn},
}

var counting = []variant{
	{name: "probes, off", attached: true, probes: &gojaprof.TraceOptions{}},
	{name: "counts", attached: true, probes: &gojaprof.TraceOptions{}, start: session(host.Count)},
	{name: "counts and time", attached: true, probes: &gojaprof.TraceOptions{Time: true}, start: session(host.CountAndTime)},
}

func main() {
	rounds := flag.Int("rounds", 101, "runs of each variant")
	tracing := flag.Bool("trace", false, "measure counting calls in place of sampling")
	flag.Parse()
	runtime.LockOSThread()
	variants := sampling
	if *tracing {
		variants = counting
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Println("Median time over that of a plain run: elapsed / CPU of the script's thread")
	for _, v := range variants {
		fmt.Fprint(out, "\t", v.name)
	}
	for _, w := range workloads() {
		fmt.Fprint(out, "\t\n", w.name)
		for _, r := range compare(w, variants, *rounds) {
			fmt.Fprintf(out, "\t%.3f / %.3f", median(r.elapsed), median(r.cpu))
		}
	}
	fmt.Fprintln(out, "\t")
	must.Succeed(out.Flush())
	if !*tracing {
		measureLabels()
	}
}

type ratios struct{ elapsed, cpu []float64 }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare runs the variants and a plain run in a new order each round. Each run has a
// runtime of its own, since where one lies in memory moves its speed by more than sampling does.
func compare(w workload, variants []variant, rounds int) []ratios {
	results, plain := make([]ratios, len(variants)), len(variants)
	variants = append(slices.Clip(variants), variant{})
	for range rounds {
		elapsed, cpu := make([]float64, len(variants)), make([]float64, len(variants))
		for _, i := range rand.Perm(len(variants)) {
			elapsed[i], cpu[i] = variants[i].measure(w)
		}
		for i, r := range results {
			results[i] = ratios{append(r.elapsed, elapsed[i]/elapsed[plain]), append(r.cpu, cpu[i]/cpu[plain])}
		}
	}
	return results
}

func (v variant) measure(w workload) (elapsed, cpu float64) {
	var profiler host.Profiler
	vm := goja.New()
	var rt *gojaprof.Runtime
	if v.attached {
		rt = must.Get(gojaprof.Attach(&profiler, vm, host.Options{}))
		defer rt.Close()
	}
	if v.probes != nil {
		must.Get(rt.RunInstrumented(must.Get(gojaprof.Compile(w.name, w.text, *v.probes))))
	} else {
		must.Get(vm.RunScript(w.name, w.text))
	}
	run, _ := goja.AssertFunction(vm.Get("run"))
	runtime.GC()
	if v.start != nil {
		defer v.start(&profiler)()
	}
	began, used := time.Now(), threadTime()
	must.Get(run(goja.Undefined()))
	return time.Since(began).Seconds(), (threadTime() - used).Seconds()
}

func measureLabels() {
	var profiler host.Profiler
	rt := must.Get(gojaprof.Attach(&profiler, goja.New(), host.Options{}))
	defer rt.Close()
	for _, state := range []string{"off", "on"} {
		result := testing.Benchmark(func(b *testing.B) {
			for b.Loop() {
				rt.Push(host.Label{Name: "label"}).Pop()
			}
		})
		fmt.Printf("push and pop, %s: %.1f ns, %d allocations\n", state, float64(result.T)/float64(result.N), result.AllocsPerOp())
		rt.Start("", host.Sample)
	}
	attach := testing.Benchmark(func(b *testing.B) {
		for b.Loop() {
			must.Get(gojaprof.Attach(&host.Profiler{}, goja.New(), host.Options{})).Close()
		}
	})
	fmt.Printf("new runtime, attach and close: %v\n", time.Duration(attach.NsPerOp()))
}
