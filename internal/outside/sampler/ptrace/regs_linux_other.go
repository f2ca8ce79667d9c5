//go:build linux && !amd64 && !arm64

package ptrace

import "errors"

func readStopped(int) (stoppedThread, error) { return stoppedThread{}, errors.ErrUnsupported }
