//go:build !linux

package host

import "time"

func sleepPrecisely(d time.Duration) { time.Sleep(d) }
