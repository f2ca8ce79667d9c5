// Package portable tests what jsprof does on every system: launching Node.js with its own sampler, and tracing it.
// On Linux, one of the tests runs all the others again as a Windows program, under Wine.
package portable
