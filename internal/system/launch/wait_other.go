//go:build unix && !linux

package launch

func (p *Process) awaitExit() { p.collect() }
