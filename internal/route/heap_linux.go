package route

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/heap/graph"
	"github.com/jsprof/jsprof/internal/heap/scratch"
	"github.com/jsprof/jsprof/internal/outside/heapcopy"
	"github.com/jsprof/jsprof/internal/outside/sampler/ptrace"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// HeapOfProcess copies the heaps of a running process, which stops for as long as that takes.
func HeapOfProcess(pid int, withValues bool) Heap {
	return func(ctx context.Context, use func(*graph.Graph) error) error {
		if err := checkProcess(pid); err != nil {
			return err
		}
		if err := ptrace.Allowed(); err != nil {
			return fmt.Errorf("%w, and a heap can be read only while its process is stopped; 'jsprof doctor --pid %d' names the fix", err, pid)
		}
		// Should memory run out in spite of all, the kernel is to end jsprof and not its target.
		_ = os.WriteFile(proc.Self().Path("oom_score_adj"), []byte("1000"), 0)
		return scratch.Guard(func() error { return useCopy(ctx, pid, withValues, use) })
	}
}

func useCopy(ctx context.Context, pid int, withValues bool, use func(*graph.Graph) error) error {
	copied, err := heapcopy.Take(ctx, pid, scratch.Measure)
	if errors.Is(err, unix.EPERM) {
		return explain(pid, err)
	}
	if err != nil {
		return fmt.Errorf("cannot read the heap of process %d: %w", pid, err)
	}
	defer copied.Close()
	return scratch.Run(func() error {
		g, err := copied.Graph(withValues)
		if err != nil {
			return fmt.Errorf("cannot read the heap of process %d: %w", pid, err)
		}
		return use(g)
	})
}
