//go:build unix

package session

import (
	"os"
	"os/signal"
	"syscall"
)

func notifyPause(c chan<- os.Signal) { signal.Notify(c, syscall.SIGUSR1) }
