// Package live is the [target.System] of this machine's running processes.
package live
