// Package ending tells whether a process ended in a crash, and how much CPU time it has used.
package ending

import "time"

// Watch follows one process. Where the system does not tell, it reports no crash and no time.
type Watch struct{ system }

// Of starts to watch a process.
func Of(pid int) *Watch {
	w := &Watch{}
	w.start(pid)
	return w
}

// Crash returns the cause for [profile.Meta], or "" if the process runs or has ended in another way.
// It is for a process that jsprof did not start.
func (w *Watch) Crash() string {
	status, ended := w.status()
	if !ended {
		return ""
	}
	return w.CrashOf(status)
}

// CrashOf is [Watch.Crash] for an exit status as a shell reports it. A shell or npm
// that stands between passes a signal on as such a status, so that counts too.
func (w *Watch) CrashOf(status int) string { return w.cause(status) }

// CPUTime returns at least what the process and its descendants have used since the watch
// began. It is not cheap. What has ended counts only if it was seen, or jsprof has waited for it.
func (w *Watch) CPUTime() time.Duration { return w.cpuTime() }

// Close ends the watch.
func (w *Watch) Close() { w.close() }
