package analysis

import (
	"fmt"
	"math"
	"time"
)

// Matter is what holds a program up.
type Matter string

// The matters, by their names in JSON.
const (
	MatterCPU        Matter = "cpu"
	MatterBlocking   Matter = "blocking"
	MatterAwaiting   Matter = "awaiting"
	MatterPool       Matter = "pool"
	MatterCollection Matter = "collection"
	MatterStarvation Matter = "starvation"
)

// Matter returns what a user should look into first.
func (h *Health) Matter() Matter {
	const notable, half = 0.1, 0.5
	// One short stall is often only the program's start.
	stalls := h.Stalled >= 2*notable || h.Stalls > 1 && h.Stalled >= notable/5
	switch {
	// A loop that is kept from its CPU makes everything else look slow too.
	case h.Queued >= notable && h.Queued >= h.Running*3/4 && h.Queued >= h.Blocked && !h.poolIsFull():
		return MatterStarvation
	// Beside a full pool, a loop also sleeps on the locks of threads that have lost their CPU.
	case h.poolIsFull() && h.Running+h.Blocked < half:
		return MatterPool
	case h.Blocked > h.Running && (h.Blocked >= notable || stalls):
		return MatterBlocking
	case h.Busy < half && !stalls:
		return MatterAwaiting
	case h.Collecting >= h.Running/4:
		return MatterCollection
	}
	return MatterCPU
}

// poolIsFull is false where a limit on CPU time is what keeps the pool's jobs waiting.
func (h *Health) poolIsFull() bool { return h.Pool != nil && h.Pool.Full >= 0.3 && h.Throttled < 0.3 }

// Diagnose says in one sentence what the matter is, and what to run next. file is how a command
// names the profile, or "" for a process that is being watched live. It returns "" if there is too little to go by.
func Diagnose(h *Health, file string) string {
	if h == nil || h.Watched < 400*time.Millisecond {
		return ""
	}
	attach := fmt.Sprintf("--pid %d", h.Thread.PID)
	report := func(flags string) string {
		if file == "" {
			return "'jsprof record " + attach + "'"
		}
		return "'jsprof report " + file + " " + flags + "'"
	}
	switch h.Matter() {
	case MatterStarvation:
		next := "other work takes the machine's CPUs, and 'ps aux --sort=-%cpu' names it"
		if h.Throttled >= 0.1 {
			next = "its CPU limit stopped it in " + WholePercent(h.Throttled) + " of the limit's periods, so raise that"
		}
		return fmt.Sprintf("Starvation is the matter: the event loop waited for a CPU %s of the time and had one for %s; %s.", WholePercent(h.Queued), WholePercent(h.Running), next)
	case MatterBlocking:
		return fmt.Sprintf("Blocking is the matter: the event loop slept in synchronous calls for %s of the time; 'jsprof record --wall' names them all.", WholePercent(h.Blocked))
	case MatterPool:
		return fmt.Sprintf("The thread pool is the matter: jobs waited for its %d threads %s of the time; 'jsprof dump %s --async' shows whose they are.", h.Pool.Threads, WholePercent(h.Pool.Full), attach)
	case MatterAwaiting:
		return fmt.Sprintf("Awaiting is the matter, if anything is slow: the event loop was idle for %s of the time; 'jsprof record --async' and then 'jsprof report --value await' show what for.", WholePercent(1-h.Busy))
	case MatterCollection:
		return fmt.Sprintf("Garbage collection is the matter: it took %s of the event loop's CPU time; 'jsprof record --alloc' shows what allocates.", WholePercent(h.Collecting/h.Running))
	}
	ran := WholePercent(h.Running) + " of the time"
	if h.Stalled > h.Busy/2 && h.Busy < 0.5 {
		ran += ", in turns that are long enough to stall it"
	}
	return fmt.Sprintf("CPU is the matter: the event loop ran for %s; %s names the lines.", ran, report("--frames own --by line"))
}

// WholePercent writes a share from 0 to 1 with no decimals.
func WholePercent(share float64) string { return fmt.Sprintf("%.0f%%", math.Round(100*share)) }
