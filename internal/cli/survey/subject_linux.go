package survey

import (
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/jsprof/jsprof/internal/outside/pipeline"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/sampler/perf"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// subject is a busy child that each ability is tried on. What a process may do to itself says little.
type subject struct {
	command *exec.Cmd
	input   io.Closer
}

func startSubject() (*subject, error) {
	command := exec.Command("/proc/self/exe", "doctor", "--"+SubjectFlag)
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, command.Start()); err != nil {
		return nil, err
	}
	_, _ = output.Read(make([]byte, 1)) // if it has died, the checks say so
	return &subject{command: command, input: input}, nil
}

func (s *subject) stop() {
	s.input.Close()
	_, _ = s.command.Process.Kill(), s.command.Wait()
}

// read returns why the child's memory cannot be read.
func (s *subject) read() error {
	pid := proc.PID(s.command.Process.Pid)
	if err := pid.CheckReadable(); err != nil {
		return err
	}
	if code, _ := pid.Mappings(); len(code) == 0 || pid.ReadAt(make([]byte, 1), code[0].Start) == 0 {
		return errors.New("reading a child process gave nothing")
	}
	return nil
}

// sample returns why a sampler does not deliver a stack of the child.
func (s *subject) sample(name string) error {
	const period, patience = time.Millisecond, 10 * time.Second
	pid := s.command.Process.Pid
	source, err := pipeline.Request{Options: perf.Options{Period: period}, Sampler: name}.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.Attach(pid); err != nil {
		return err
	}
	for sampled, began := false, time.Now(); !sampled; source.Wait(period) {
		if time.Since(began) > patience {
			return errors.New("it opens, but delivers no samples")
		}
		source.Drain(func(e *sampler.Event) {
			sampled = sampled || e.Kind == sampler.Sample && e.PID == pid && len(e.Stack.Bytes) > 0
		}, false)
	}
	return nil
}
