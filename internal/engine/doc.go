// Package engine has a package for each way of learning what a JavaScript engine
// runs. Its own tests run jsprof on the real runtimes.
package engine
