//go:build unix

package calltrace

import "golang.org/x/sys/unix"

// stackOption doubles V8's stack, if the thread has room: probes make frames larger,
// and a recursion that fits without them must fit with them.
func stackOption() string {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_STACK, &limit) != nil || limit.Cur < 4<<20 {
		return ""
	}
	return "--stack-size=1969"
}
