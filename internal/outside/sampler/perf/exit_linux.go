package perf

import (
	"os"

	"golang.org/x/sys/unix"
)

// WakeAtExit ends the reader's sleep as soon as a process's main thread exits. The kernel then takes milliseconds
// to free the process's memory, before it tells the parent. It is only a saving, so it may do nothing.
func (s *Sampler) WakeAtExit(pid int) {
	events, err := s.openAll(s.shared[:1], dummyAttr(), pid, 0)
	if err != nil {
		return
	}
	_ = unix.SetNonblock(events[0].fd, true) // without it, the read below fails at once
	s.exit = os.NewFile(uintptr(events[0].fd), "exit")
	conn, err := s.exit.SyscallConn()
	if err != nil {
		return
	}
	go func() {
		if conn.Read(func(uintptr) bool { return haveHungUp(events) }) == nil {
			s.Wake()
		}
	}()
}

// haveHungUp reports whether the events' thread, and all that inherited from them, have ended.
func haveHungUp(events []event) bool {
	var polls []unix.PollFd
	for _, e := range events {
		polls = append(polls, unix.PollFd{Fd: int32(e.fd)})
	}
	n, _ := unix.Poll(polls, 0)
	return n == len(polls)
}
