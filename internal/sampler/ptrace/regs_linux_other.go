//go:build linux && !amd64

package ptrace

import (
	"errors"

	"github.com/jsprof/jsprof/internal/unwind"
)

const sysEpollWait = ^uint64(0)

type registers struct{}

func (*registers) get(int) error              { return errors.ErrUnsupported }
func (*registers) systemCall() (uint64, bool) { return 0, false }
func (*registers) result() int64              { return 0 }
func (*registers) threadPointer() uint64      { return 0 }
func (*registers) setResult(int, int64)       {}
func (*registers) general() unwind.Regs       { return unwind.Regs{} }
