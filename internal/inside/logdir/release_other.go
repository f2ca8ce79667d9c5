//go:build !linux && !darwin && !windows

package logdir

import "os"

func release(*os.File, int64) {}
