package sampler

import "time"

// Alarm gives a sampler its Wait and Wake. It sleeps in Go's scheduler: each return
// from a blocking system call would set the runtime's monitor polling for a millisecond.
type Alarm struct {
	timer *time.Timer
	woken chan struct{}
}

// NewAlarm returns an alarm.
func NewAlarm() *Alarm { return &Alarm{timer: time.NewTimer(time.Hour), woken: make(chan struct{}, 1)} }

// Wait returns after d, or on Wake.
func (a *Alarm) Wait(d time.Duration) {
	a.timer.Reset(d)
	select {
	case <-a.timer.C:
	case <-a.woken:
	}
}

// Wake ends the current or the next Wait.
func (a *Alarm) Wake() {
	select {
	case a.woken <- struct{}{}:
	default:
	}
}
