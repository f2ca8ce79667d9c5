// Package take makes a capture of a live command, for tests and benchmarks.
package take
