package session

import "os"

// notifyPause does nothing, since Windows has no signal to spare.
func notifyPause(chan<- os.Signal) {}
