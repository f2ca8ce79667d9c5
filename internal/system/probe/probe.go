// Package probe starts the program of a running process once more, on other input. That program is
// untrusted, so it gets no right and no reach that the process lacks, and none that it does not need.
package probe

import (
	"errors"
	"time"
)

// ErrConfined means that a process is held in by something that jsprof cannot put around a probe.
var ErrConfined = errors.New("its program is not run, since it would be less confined than the process is")

// Probe says how to start the program.
type Probe struct {
	// Files are put in its folder, which is otherwise empty. The names have no slash.
	Files map[string]string
	// Args follow the program's name.
	Args []string
	// Env is its whole environment, but for HOME and TMPDIR, which are its folder.
	Env []string
	// Reads has Stop wait until the main thread is blocked in reading its input, so that it is always stopped in one place.
	Reads bool
	// Spins is for a program that cannot read its input. Stop takes some thread that runs, so it may need several tries.
	Spins bool
	// SandboxArgs replace Args for a process that its own program has confined, and have the probe confine its script in
	// the same way. The probe then has the rights of the process that did so. Without them such a process is refused.
	SandboxArgs []string
	// Listens lets it make local stream sockets. It can still connect to none.
	Listens bool
	// Limit is how long it may live. Zero is ten seconds.
	Limit time.Duration
}
