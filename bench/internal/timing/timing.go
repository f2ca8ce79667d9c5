// Package timing times rivals in turn, so that a busy machine slows them alike.
package timing

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"time"
)

// Medians runs each job the given number of times, interleaved.
func Medians(runs int, jobs ...func() error) ([]time.Duration, error) {
	times := make([][]time.Duration, len(jobs))
	for range runs {
		for i, job := range jobs {
			runtime.GC()
			start := time.Now()
			if err := job(); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(jobs))
	for i := range times {
		slices.Sort(times[i])
		medians[i] = times[i][runs/2]
	}
	return medians, nil
}

// Command returns a job that runs a program to its end.
func Command(name string, args ...string) func() error {
	return func() error {
		if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", name, err, out)
		}
		return nil
	}
}
