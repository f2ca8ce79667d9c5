// Package perf samples through Linux's perf events. The kernel copies registers and
// stack into a ring for each CPU, so the target is never stopped, traced or signalled.
package perf
