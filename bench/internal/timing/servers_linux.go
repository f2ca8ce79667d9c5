package timing

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
	"github.com/jsprof/jsprof/internal/testenv"
)

// Loss returns the percentage of throughput that a profiler costs. It compares two equal servers with the
// profiler on one, and then without. So neither the machine's drift nor a lucky process counts.
func Loss(watched, free *testenv.Server, watch func(*testenv.Server) (stop func())) (float64, error) {
	stop := watch(watched)
	with, err := lead(watched, free)
	stop()
	without, laterErr := lead(watched, free)
	return without - with, errors.Join(err, laterErr)
}

// lead returns how many percent more one server answers than another, when they are loaded in turn for a moment each.
func lead(first, second *testenv.Server) (float64, error) {
	const window, windows = 25 * time.Millisecond, 40
	// By then jsprof has decided whether to keep its breakpoint.
	_, err := first.Load(1200 * time.Millisecond)
	var answered [2][]float64
	for n := range 2 * windows {
		count, failure := []*testenv.Server{first, second}[n%2].Load(window)
		answered[n%2], err = append(answered[n%2], float64(count)), errors.Join(err, failure)
	}
	return Median(Added(answered[0], answered[1])), err
}

// Separate gives the servers the first processor and the load the others, since sharing one
// is most of the noise. It returns what undoes that.
func Separate(servers []*testenv.Server) (undo func(), err error) {
	var all, first unix.CPUSet
	err = unix.SchedGetaffinity(0, &all)
	others := all
	first.Set(0)
	others.Clear(0)
	confine := func(pid int, set *unix.CPUSet) {
		threads, _ := proc.PID(pid).Threads()
		for _, tid := range threads {
			_ = unix.SchedSetaffinity(int(tid), set)
		}
	}
	for _, s := range servers {
		confine(s.PID(), &first)
	}
	confine(os.Getpid(), &others)
	return func() { confine(os.Getpid(), &all) }, err
}
