package probe

import (
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

var errEnded = errors.New("the probe ended early")

// Stop stops the probe, and returns where its main thread is and that thread's stack. Of one that spins it takes any thread that runs.
func (p *Process) Stop() (pc, sp uint64, stack []byte, err error) {
	for p.probe.Reads && !p.isReading() && time.Now().Before(p.deadline) {
		time.Sleep(200 * time.Microsecond)
	}
	thread := p.leader
	if p.probe.Spins {
		if thread, err = p.turnToRunning(); err != nil {
			return 0, 0, nil, err
		}
	}
	if err := p.shown.Signal(unix.SIGSTOP); err != nil {
		return 0, 0, nil, errEnded
	}
	for ; time.Now().Before(p.deadline); time.Sleep(200 * time.Microsecond) {
		switch stateOf(thread) {
		case "T":
			// A thread reports its stop a moment before it leaves its CPU.
			if sp, pc, asleep := thread.Sleep(); asleep {
				const deepest = 1 << 20
				stack = make([]byte, min(max(p.PID.MappingEnd(sp), sp)-sp, deepest))
				return pc, sp, stack[:p.PID.ReadAt(stack, sp)], nil
			}
		case "", "Z", "X":
			if thread == p.leader {
				return 0, 0, nil, errEnded
			}
			return 0, 0, nil, nil
		}
	}
	return 0, 0, nil, errTooLong
}

// Resume undoes Stop.
func (p *Process) Resume() { _ = p.shown.Signal(unix.SIGCONT) }

func stateOf(thread proc.PID) string {
	state, _, _ := strings.Cut(thread.Status("State"), " ")
	return state
}

// isReading is also true of a probe that has ended, since nothing is gained by waiting for that.
func (p *Process) isReading() bool {
	call, err := os.ReadFile(p.PID.Path("syscall"))
	return err != nil || strings.HasPrefix(string(call), strconv.Itoa(unix.SYS_READ)+" ") || stateOf(p.PID) == "Z"
}

// turnToRunning picks a thread that runs, and makes its process the one that is shown.
func (p *Process) turnToRunning() (proc.PID, error) {
	for ; time.Now().Before(p.deadline); time.Sleep(time.Millisecond) {
		if stateOf(p.leader) == "Z" {
			return 0, errEnded
		}
		running := p.runningThreads()
		if len(running) == 0 {
			continue
		}
		thread := running[rand.IntN(len(running))]
		pid, _, _ := thread.Lineage()
		shown, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		// From here on the handle is that process's, whoever gets its number.
		if session, _ := unix.Getsid(pid); pid == 0 || session != int(p.leader) {
			_ = shown.Release()
			continue
		}
		_ = p.shown.Release()
		p.PID, p.shown = proc.PID(pid), shown
		return thread, nil
	}
	return 0, errTooLong
}

// runningThreads are the leader's or, if it has a sandbox, those in there. Such a process has a PID namespace
// that ends with the leader, so it cannot stay behind, stopped, if jsprof is killed.
func (p *Process) runningThreads() (running []proc.PID) {
	members := []proc.PID{p.leader}
	if p.sandboxed {
		members = p.leader.Family()
	}
	for _, member := range members {
		if p.sandboxed && !isSandboxedBy(member, p.leader) {
			continue
		}
		threads, _ := member.Threads()
		for _, thread := range threads {
			if stateOf(thread) == "R" {
				running = append(running, thread)
			}
		}
	}
	return running
}

func isSandboxedBy(member, leader proc.PID) bool {
	return !sameFile(member.Path("ns/pid"), leader.Path("ns/pid")) && !sameFile(member.Path("root"), leader.Path("root"))
}
