package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/internal/heap/heaptest"
	"github.com/jsprof/jsprof/internal/testenv"
)

// limited runs jsprof in its target's control group, with less and less memory left, while the target makes garbage.
func (b bench) limited(megabytes int) error {
	group, err := testenv.NewMemoryGroup()
	if err != nil {
		return err
	}
	defer group.Remove()
	s, err := heaptest.Start(append(group.Prefix(), node(*major), "--max-old-space-size=20000"), "programs.cjs")
	if err != nil {
		return err
	}
	defer s.Stop()
	for _, command := range [][]string{{"fill", strconv.Itoa(megabytes)}, {"churn"}} {
		if err := s.Do(command...); err != nil {
			return err
		}
	}
	// In the last round the target itself takes nearly all that is left, while jsprof works.
	rounds := []int{20, 45 + megabytes/7, megabytes / 2, megabytes, 3 * megabytes, megabytes / 2}
	for round, left := range rounds {
		if err := group.Leave(int64(left) * 1e6); err != nil {
			return err
		}
		if round == len(rounds)-1 {
			if err := s.Do("swell", strconv.Itoa(left-20)); err != nil {
				return err
			}
		}
		args, began := slices.Concat(group.Prefix(), []string{b.jsprof, "heap", "--json", "--top", "1", "--pid", s.PID()}), time.Now()
		if r, err := heaptest.ReportOf(exec.Command(args[0], args[1:]...)); err != nil {
			fmt.Printf("%5d MB left: %v", left, err)
		} else {
			fmt.Printf("%5d MB left: %d MB alive, stop %.0f ms, answer %.1f s\n", left, r.Used/1e6, r.Stopped, time.Since(began).Seconds())
		}
		if err := s.Do("ping"); err != nil {
			return fmt.Errorf("the target did not survive: %w", err)
		}
	}
	return nil
}
