// Package perf samples through Linux's perf events. The kernel copies registers and
// stack into rings, so the target is never stopped, traced or signalled.
//
// Every thread inherits a slow clock, which also reports mappings, names and new threads. A
// thread in focus gets a fast clock of its own, and the two add up to the full rate.
package perf
