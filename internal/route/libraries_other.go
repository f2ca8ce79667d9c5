//go:build !windows

package route

import "github.com/jsprof/jsprof/internal/jitlog/codelog"

// addLibraries does nothing, since V8's own list is whole here.
func addLibraries(*codelog.Log, int) {}
