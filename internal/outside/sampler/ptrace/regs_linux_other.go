//go:build linux && !amd64 && !arm64

package ptrace

import "errors"

func readStopped(*thread, bool) (stoppedThread, error) { return stoppedThread{}, errors.ErrUnsupported }
