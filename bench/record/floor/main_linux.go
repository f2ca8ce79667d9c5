// Command floor runs a command under jsprof's clocks, and drops the samples unread. What that adds is the kernel's part of the cost.
package main

import (
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
)

func main() {
	command := exec.Command(os.Args[1], os.Args[2:]...)
	if err := command.Start(); err != nil {
		log.Fatal(err)
	}
	s, err := perf.New(perf.Options{Period: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	_ = s.Attach(command.Process.Pid) // it may have ended
	s.Focus(sampler.Task{PID: command.Process.Pid, TID: command.Process.Pid})
	go func() {
		if err := command.Wait(); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}()
	for {
		s.Wait(time.Second)
		s.Drain(func(e *sampler.Event) {
			if e.Kind == sampler.Sample && e.TID == e.PID {
				s.Focus(e.Task)
			}
		}, false)
	}
}
