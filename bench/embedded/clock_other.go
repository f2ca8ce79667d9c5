//go:build !linux && !darwin

package main

import "time"

var start = time.Now()

// threadTime falls back on elapsed time.
func threadTime() time.Duration { return time.Since(start) }
