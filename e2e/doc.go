// Package e2e tests the outside sampler as users meet it: the jsprof command, on
// real builds of Node.js, running programs whose true profile is known.
package e2e
