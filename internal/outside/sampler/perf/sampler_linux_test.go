package perf

import (
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/testenv"
)

func FuzzDecode(f *testing.F) {
	for _, kind := range []byte{unix.PERF_RECORD_SAMPLE, unix.PERF_RECORD_MMAP2, unix.PERF_RECORD_COMM, unix.PERF_RECORD_FORK, unix.PERF_RECORD_LOST} {
		record := make([]byte, 400)
		record[0], record[32] = kind, unix.PERF_SAMPLE_REGS_ABI_64
		f.Add(record)
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		var e sampler.Event
		if decode(&e, record) && len(e.Stack.Bytes) > len(record) {
			t.Fatalf("a stack of %d bytes in a record of %d", len(e.Stack.Bytes), len(record))
		}
	})
}

// The reader here sleeps for far longer than a ring lasts, as one does that waits for the target's lock.
func TestWeightsAddUpWhateverTheRateAndTheReader(t *testing.T) {
	for name, test := range map[string]struct {
		focus, ownRings bool
		factor          float64
	}{
		"a helper thread":   {factor: slowFactor},
		"a thread in focus": {focus: true, factor: 1},
		"on a large host":   {focus: true, ownRings: true, factor: 1},
	} {
		t.Run(name, func(t *testing.T) {
			command := exec.Command(testenv.StaticNode(t, "24"), "-e", "while (process.cpuUsage().user < 1e6) for (let i = 0; i < 1e6; i++);")
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			s, err := New(Options{Period: time.Millisecond, OwnRings: test.ownRings})
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			if err := s.FollowNextChild(); err != nil {
				t.Fatal(err)
			}
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			if test.focus {
				s.Focus(sampler.Task{PID: command.Process.Pid, TID: command.Process.Pid})
			}
			if err := command.Wait(); err != nil {
				t.Fatal(err)
			}
			var weight time.Duration
			var samples, lost float64
			s.Drain(func(e *sampler.Event) {
				switch e.Kind {
				case sampler.Sample:
					weight, samples = weight+e.Weight, samples+1
				case sampler.Unsampled:
					if e.InKernel {
						weight += e.Weight
					}
				case sampler.Lost:
					lost += float64(e.Count)
				}
			}, true)
			charged := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			// Some are thinned away while nobody reads.
			rate := samples * test.factor / float64(charged.Milliseconds())
			if (weight-charged).Abs() > charged/20 || lost > samples/200 || rate < 0.6 || rate > 1.1 {
				t.Errorf("%v samples weigh %v of %v, and %v were lost", samples, weight, charged, lost)
			}
		})
	}
}

// A caller who hears nothing of a process takes it to have exited.
func TestFirstDrainReportsAnAttachWhileTheReaderIsBehind(t *testing.T) {
	command := exec.Command(testenv.StaticNode(t, "24"), "-e", "setTimeout(() => {}, 60000)")
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	s, err := New(Options{Period: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.copier.busyUntil.Store(int64(sampler.Now() + time.Minute))
	if err := s.Attach(command.Process.Pid); err != nil {
		t.Fatal(err)
	}
	var heard bool
	s.Drain(func(e *sampler.Event) { heard = heard || e.Kind == sampler.Attached }, false)
	if !heard {
		t.Error("the drain did not report the process")
	}
}

func TestAnExitEndsTheSleep(t *testing.T) {
	command := exec.Command(testenv.StaticNode(t, "24"), "-e", "setTimeout(() => {}, 60000)")
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	s, err := New(Options{Period: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.WakeAtExit(command.Process.Pid)
	const short, long = 50 * time.Millisecond, 30 * time.Second
	began := time.Now()
	if s.Alarm.Wait(short); time.Since(began) < short-time.Millisecond {
		t.Error("woken while the process runs")
	}
	if err := command.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if s.Alarm.Wait(long); time.Since(began) > long {
		t.Error("not woken")
	}
}
