//go:build !linux

package logdir

import "os"

func release(*os.File, int64) {}
