//go:build !linux

package gojarun

const hasThreadClock = false

type threadClock struct{}

func (*threadClock) bind() (release func()) { return func() {} }

func (*threadClock) offCPU() bool { return false }
