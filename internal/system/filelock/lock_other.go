//go:build aix || !(unix || windows)

package filelock

import "os"

func try(*os.File, bool) bool { return true }
