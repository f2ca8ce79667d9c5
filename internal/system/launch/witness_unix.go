//go:build unix

package launch

import (
	"bufio"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A witness is an idle shell in jsprof's process group. A signal does not say
// whether it was sent to one process or, like Ctrl-C, to the whole group; but only
// in the second case does the witness get it too.
type witness struct {
	pid     int
	line    *os.File
	answers *bufio.Scanner
	// unmatched are the signals that it has reported and jsprof has yet to handle.
	unmatched map[string]bool
	matchedAt map[string]time.Time
}

// witnessScript prints each signal's number and answers a line with an empty one.
// A signal makes read fail just as the end of input does, hence the flag.
const witnessScript = `for s; do trap "echo $s; hit=1" $s; done
while hit=; do if read line; then echo; elif [ -z "$hit" ]; then exit; fi; done`

// startWitness returns nil if there is no shell, as in a minimal container.
func startWitness() *witness {
	syscall.ForkLock.RLock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		syscall.ForkLock.RUnlock()
		return nil
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	syscall.ForkLock.RUnlock()
	defer unix.Close(ends[1])

	args := []string{"sh", "-c", witnessScript, "signal-witness"}
	for _, s := range passedOn {
		args = append(args, strconv.Itoa(int(s.(unix.Signal))))
	}
	theirs := uintptr(ends[1])
	pid, err := syscall.ForkExec(shell, args, &syscall.ProcAttr{Dir: "/", Files: []uintptr{theirs, theirs, theirs}})
	if err != nil {
		unix.Close(ends[0])
		return nil
	}
	_ = unix.SetNonblock(ends[0], true) // for the deadline; without it the shell still answers
	line := os.NewFile(uintptr(ends[0]), "witness")
	return &witness{pid, line, bufio.NewScanner(line), map[string]bool{}, map[string]time.Time{}}
}

// saw reports whether a signal that jsprof just got went to its whole group.
func (w *witness) saw(s unix.Signal) bool {
	if w == nil || !w.catchUp() {
		return (s == unix.SIGINT || s == unix.SIGQUIT) && InForeground()
	}
	number := strconv.Itoa(int(s))
	if w.unmatched[number] {
		w.unmatched[number], w.matchedAt[number] = false, time.Now()
		return true
	}
	// Signals in quick succession merge differently in each process, so they cannot be counted off.
	const burst = 100 * time.Millisecond
	return time.Since(w.matchedAt[number]) < burst
}

func (w *witness) catchUp() bool {
	_ = w.line.SetDeadline(time.Now().Add(5 * time.Second))
	if _, err := w.line.WriteString("\n"); err != nil {
		return false
	}
	for w.answers.Scan() {
		if w.answers.Text() == "" {
			return true
		}
		w.unmatched[w.answers.Text()] = true
	}
	return false
}

// stop ends the witness as jsprof's death would: by the end of its input.
func (w *witness) stop() {
	if w != nil {
		w.line.Close()
		go unix.Wait4(w.pid, nil, 0, nil) //nolint:errcheck // only to leave no zombie
	}
}
