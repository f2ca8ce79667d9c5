package priority

import (
	"os"
	"os/exec"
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
	if !Raise() {
		// Nothing may be lowered then, and the thread must still be as the user started it.
		if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL && attr.Nice < 0 && os.Geteuid() != 0 {
			t.Fatalf("the priority rose to %d, which was not reported", attr.Nice)
		}
		return
	}
	Lower()
	defer Restore()
	if own, _ := unix.SchedGetAttr(0, 0); own.Policy != unix.SCHED_NORMAL || policies()[unix.SCHED_IDLE] == 0 {
		t.Fatalf("this thread has policy %d, and all have %v", own.Policy, policies())
	}
	stat := make(chan string)
	go func() {
		Keep()
		out, _ := exec.Command("cat", "/proc/self/stat").Output()
		stat <- string(out)
	}()
	const policyField = 40
	if fields := strings.Fields(<-stat); len(fields) <= policyField || fields[policyField] != "0" {
		t.Errorf("a kept thread's child is not at the usual policy: %v", fields)
	}
	Restore()
	Restore()
	if left := policies()[unix.SCHED_IDLE]; left != 0 {
		t.Errorf("%d threads are still lowered", left)
	}
}
