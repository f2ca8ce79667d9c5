//go:build !linux

package spool

import "os"

func release(*os.File, int64) {}
