//go:build !linux

package script

const hasThreadClock = false

type threadClock struct{}

func (*threadClock) bind() (release func()) { return func() {} }

func (*threadClock) offCPU() bool { return false }
