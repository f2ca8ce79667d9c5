package priority

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/system/proc"
)

func policies() map[uint32]int {
	count := map[uint32]int{}
	threads, _ := proc.Self().Threads()
	for _, tid := range threads {
		if attr, err := unix.SchedGetAttr(int(tid), 0); err == nil {
			count[attr.Policy]++
		}
	}
	return count
}

func TestLoweringSparesKeptThreadsAndIsUndone(t *testing.T) {
	runtime.LockOSThread()
	before, _ := unix.SchedGetAttr(0, 0)
	if !Raise() {
		if after, err := unix.SchedGetAttr(0, 0); err == nil && after.Nice != before.Nice {
			t.Fatalf("the priority went from %d to %d, which was not reported", before.Nice, after.Nice)
		}
		return
	}
	threads, err := OpenThreads()
	if err != nil {
		t.Fatal(err)
	}
	defer threads.Close()
	// A child looks on, since on a full machine no lowered thread could. Its last line stands for the timer.
	const script = `until cut -d' ' -f41 /proc/$PPID/task/*/stat | grep -qx 5; do :; done; cut -d' ' -f41 /proc/$PPID/task/$0/stat >&2; echo`
	var own strings.Builder
	child := exec.Command("sh", "-c", script, strconv.Itoa(unix.Gettid()))
	done, signal, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer done.Close()
	defer signal.Close()
	child.Stdout, child.Stderr = signal, &own
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	threads.LowerUntil(int(done.Fd()))
	if err := child.Wait(); err != nil || !strings.HasSuffix("\n"+own.String(), "\n0\n") {
		t.Errorf("the raised thread had the policy %q: %v", own.String(), err)
	}
	threads.Restore()
	if left := policies()[unix.SCHED_IDLE]; left != 0 {
		t.Errorf("%d threads are still lowered", left)
	}
}
