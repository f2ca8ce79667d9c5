//go:build unix && !linux

package ending

import "time"

type system struct{ waitedBefore time.Duration }

func (s *system) start(int)               { s.waitedBefore = childrenTime() }
func (s *system) status() (int, bool)     { return 0, false }
func (s *system) cause(status int) string { return signalCause(status) }
func (s *system) cpuTime() time.Duration  { return childrenTime() - s.waitedBefore }
func (s *system) close()                  {}
