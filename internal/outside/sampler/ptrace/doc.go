// Package ptrace samples where perf events are denied, and samples waiting threads.
//
// It watches threads through /proc. One that is running is seized, stopped, copied
// and let go again, so that between samples nothing is traced: signals, debuggers and
// jsprof's own death find the target as it was. One that is asleep is never stopped,
// because that would interrupt its system call; its stack is read where it lies.
//
// It also stops threads for what can be read only while they stand still: see [sampler.Stopper].
package ptrace
