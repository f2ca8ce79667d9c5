//go:build !linux

package route

import (
	"context"
	"errors"

	"github.com/jsprof/jsprof/internal/heap/graph"
)

// HeapOfProcess fails on this system.
func HeapOfProcess(int, bool) Heap {
	return func(context.Context, func(*graph.Graph) error) error {
		return errors.New("a running process's heap can be read only on Linux; have Node.js write a snapshot with --heapsnapshot-signal, and give jsprof heap that file")
	}
}
