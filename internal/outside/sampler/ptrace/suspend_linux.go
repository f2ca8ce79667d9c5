package ptrace

import (
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

// suspendBetweenTicks makes Ctrl-Z wait until no thread is seized, since that
// thread would stay stopped for as long as jsprof does.
func (s *Sampler) suspendBetweenTicks() {
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, unix.SIGTSTP)
	go func() {
		defer signal.Stop(requests)
		for {
			select {
			case <-s.done:
				return
			case <-requests:
				s.suspend()
			}
		}
	}()
}

func (s *Sampler) suspend() {
	s.busy.Lock()
	defer s.busy.Unlock()
	// Sent to this very thread, the stop takes effect before the call returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP)
}
