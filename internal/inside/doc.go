// Package inside has a package for each way of having an engine report on itself: switches
// that make it log, the folder for those logs, its inspector, and probes that count calls.
// Its own tests run jsprof on the real runtimes.
package inside
