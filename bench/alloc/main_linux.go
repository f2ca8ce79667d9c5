// Command alloc compares record --alloc with V8's own sampler, and measures what it adds to a recording.
//
//	go run ./bench/alloc [flags] [shares] [everyday] [programs] [cost]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsprof/jsprof/bench/internal/timing"
	"github.com/jsprof/jsprof/internal/testenv"
)

var (
	majors    = flag.String("node", strings.Join(testenv.NodeMajors, ","), "the major `versions` of Node.js")
	megabytes = flag.Int("megabytes", 3000, "how much each program of known shares allocates")
	rounds    = flag.Int("rounds", 15, "how often each command is timed")

	jsprof, scratch string
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(wanted []string) (err error) {
	if len(wanted) == 0 {
		wanted = []string{"shares", "everyday", "programs", "cost"}
	}
	if scratch, err = os.MkdirTemp("", "jsprof-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// It would add some 50 ms of reading certificates to every start of Node.js 20.
	os.Unsetenv("NODE_EXTRA_CA_CERTS")
	if jsprof, err = testenv.Build(); err != nil {
		return err
	}
	for _, name := range wanted {
		part := map[string]func([]string) error{"shares": shares, "everyday": everyday, "programs": programs, "cost": cost}[name]
		if part == nil {
			return fmt.Errorf("there is no part %q", name)
		}
		if err := part(strings.Split(*majors, ",")); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}

func node(major string) string {
	return testenv.Root(".tools/npm/nodes/node_modules", "node"+major, "bin/node")
}

// allocated is a total, and the part of it in each function with all that it calls and without.
type allocated struct {
	Bytes       float64
	Totals, Own map[string]float64
}

func (a allocated) share(name string) float64 { return 100 * a.Totals[name] / a.Bytes }

func recordCommand(flags []string, major string, args []string) func() error {
	return timing.Command(jsprof, slices.Concat([]string{"record", "-o", filepath.Join(scratch, "out.jsprof")}, flags, []string{"--", node(major)}, args)...)
}

// ours leaves out Buffers unless they are asked for, since V8's sampler does not see them.
func ours(major string, args []string, spaces ...string) (a allocated, err error) {
	if err := recordCommand([]string{"--alloc"}, major, args)(); err != nil {
		return a, err
	}
	a.Totals, a.Own = map[string]float64{}, map[string]float64{}
	for _, space := range spaces {
		var report struct {
			Weight float64
			Rows   []struct {
				Name        string
				Self, Total float64
			}
		}
		// It fails if nothing was allocated in the space.
		text, err := exec.Command(jsprof, "report", filepath.Join(scratch, "out.jsprof"), "--value", "alloc", "--label", "space="+space, "--json", "--top", "0", "--ignore", "reportOfPeer").Output()
		if err == nil && json.Unmarshal(text, &report) == nil {
			a.Bytes += report.Weight
			for _, row := range report.Rows {
				a.Totals[row.Name] += row.Total
				// V8 names a method without its class.
				a.Own[row.Name[strings.LastIndexByte(row.Name, '.')+1:]] += row.Self
			}
		}
	}
	return a, nil
}

var heapSpaces = []string{"young", "old", "large"}

// withPeer has V8's sampler run too.
func withPeer(args []string) []string {
	os.Setenv("PEER_OUTPUT", filepath.Join(scratch, "peer.json"))
	return append([]string{"--require", testenv.Root("bench/alloc/peer.cjs")}, args...)
}

func peerResult() (a allocated, err error) {
	text, err := os.ReadFile(os.Getenv("PEER_OUTPUT"))
	if err != nil {
		return a, err
	}
	return a, json.Unmarshal(text, &a)
}

// both runs a program under jsprof, and again under V8's sampler, which would end a loop's rhythm by cutting areas short at random.
func both(major string, args []string) (got, want allocated, err error) {
	if got, err = ours(major, args, heapSpaces...); err == nil {
		err = timing.Command(node(major), withPeer(args)...)()
	}
	if err == nil {
		want, err = peerResult()
	}
	return got, want, err
}

func furthest(got, want allocated, names []string) (points float64) {
	for _, name := range names {
		points = max(points, math.Abs(got.share(name)-want.share(name)))
	}
	return points
}

// noInlining is needed since V8's sampler charges inlined code to its caller.
func noInlining(major string, args ...string) []string {
	if major != "20" {
		args = append([]string{"--no-maglev-inlining"}, args...)
	}
	return append([]string{"--no-turbo-inlining"}, args...)
}

func printShares(major, program string, got, want allocated, names ...string) {
	split := func(a allocated) string {
		return fmt.Sprintf("%4.1f/%4.1f/%4.1f", a.share(names[0]), a.share(names[1]), a.share(names[2]))
	}
	fmt.Printf("%-5s %-12s %s  %s  %8.1f  %+.1f%%\n", major, program, split(got), split(want), furthest(got, want, names), 100*(got.Bytes/want.Bytes-1))
}

const heading = "node  program      jsprof          V8              furthest  total"

func everyday(majors []string) error {
	fmt.Println("Everyday code, whose truth only V8's sampler knows\n" + heading)
	for _, major := range majors {
		for _, program := range []string{"records", "text", "promises", "cache", "server"} {
			got, want, err := both(major, noInlining(major, testenv.Root("bench/alloc/everyday.cjs"), program))
			if err != nil {
				return err
			}
			printShares(major, program, got, want, "first", "second", "third")
		}
	}
	return nil
}

func shares(majors []string) error {
	fmt.Println("A true split of 10/30/60. V8's sampler does not see Buffers, so those are held against the truth.")
	fmt.Println(heading)
	for _, major := range majors {
		for _, mode := range []string{"phases", "interleaved", "steady", "sizes", "retained", "buffers"} {
			size := *megabytes
			if mode == "retained" || mode == "buffers" {
				size /= 4
			}
			args := noInlining(major, testenv.Workload("allocations.js"), mode, fmt.Sprint(size))
			bytes := 1e6 * float64(size)
			var got allocated
			want := allocated{Bytes: bytes, Totals: map[string]float64{"small": 0.1 * bytes, "medium": 0.3 * bytes, "big": 0.6 * bytes}}
			var err error
			if mode == "buffers" {
				got, err = ours(major, args, "buffer")
			} else {
				got, want, err = both(major, args)
			}
			if err != nil {
				return err
			}
			printShares(major, mode, got, want, "small", "medium", "big")
		}
	}
	return nil
}

func programs(majors []string) error {
	fmt.Println("Real programs, with both samplers in one run: the total, and the function whose own share is furthest from V8's, in points")
	for _, major := range majors {
		for _, program := range testenv.Programs() {
			got, err := ours(major, withPeer(noInlining(major, program.Args...)), heapSpaces...)
			if err != nil {
				return err
			}
			want, err := peerResult()
			if err != nil {
				return err
			}
			// V8 cuts stacks short, so only the innermost function compares.
			got.Totals, want.Totals = got.Own, want.Own
			names := slices.DeleteFunc(slices.Collect(maps.Keys(want.Own)), func(name string) bool { return got.Own[name] == 0 })
			fmt.Printf("%-5s %-8s %5.0f MB against %5.0f MB (%+.1f%%)  %.1f\n", major, program.Name, got.Bytes/1e6, want.Bytes/1e6, 100*(got.Bytes/want.Bytes-1), furthest(got, want, names))
		}
	}
	return nil
}

func cost(majors []string) error {
	major, tsc := majors[len(majors)*2/3], testenv.Programs()[0].Args
	heapProf := append([]string{"--heap-prof", "--heap-prof-dir=" + scratch}, tsc...)
	times, err := timing.Medians(*rounds,
		recordCommand(nil, major, tsc), recordCommand([]string{"--alloc"}, major, tsc), timing.Command(node(major), tsc...), timing.Command(node(major), heapProf...))
	if err != nil {
		return err
	}
	added := func(with, without int) float64 { return 100 * (times[with].Seconds()/times[without].Seconds() - 1) }
	fmt.Printf("The TypeScript compiler on Node.js %s, median of %d rounds\n", major, *rounds)
	fmt.Printf("record %d ms, and --alloc adds %+.1f%%\n", times[0].Milliseconds(), added(1, 0))
	fmt.Printf("node   %d ms, and --heap-prof adds %+.1f%%\n", times[2].Milliseconds(), added(3, 2))
	return nil
}
