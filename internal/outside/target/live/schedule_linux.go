package live

import (
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/internal/system/proc"
)

var _ target.Scheduled = process{}

func (process) Schedule(tid int) target.Schedule { return proc.PID(tid).Schedule() }

func (process) Sleep(tid int) (sp, pc uint64, asleep bool) { return proc.PID(tid).Sleep() }
