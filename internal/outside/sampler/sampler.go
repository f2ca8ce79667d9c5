// Package sampler says what a source of raw samples gives: registers and a copy of
// the stack, and the changes to processes that are needed to make sense of them.
package sampler

import "time"

// Sampler samples processes and all that they start. Only Wake may be called from another goroutine.
type Sampler interface {
	Controls
	// Name is the sampler's name for --sampler.
	Name() string
	// Attach starts to sample a running process.
	Attach(pid int) error
	// Wait returns after at most d: sooner if events are piling up, or on Wake.
	Wait(d time.Duration)
	Wake()
	// Drain passes on the events up to now in time order, and returns their number. last is set on the final call.
	Drain(handle func(*Event), last bool) int
	SetPaused(paused bool)
	// SetPeriod changes the period. Each process must then be attached to again.
	SetPeriod(period time.Duration)
	Close()
}

// Controls are what a reader of the samples may ask for as it learns what each thread does.
type Controls interface {
	// Focus samples a thread at the full rate. Until then it has about a quarter of that, and heavier samples.
	Focus(task Task)
	// Watch reports each time that a thread runs the instruction at an address, without stopping it.
	Watch(task Task, address uint64) error
	// WholeStacks turns a thread's [Spare] samples on or off, and reports whether it will have any.
	WholeStacks(task Task, on bool) bool
}

// Stopper is a sampler that can stop threads.
type Stopper interface {
	// Inspect takes a thread's samples by stopping it from now on. inspect may add to each before the thread
	// goes on. It is called on another goroutine.
	Inspect(task Task, inspect func(*Event)) error
	// Steady calls read while a thread does not run, and reports whether it could. It may call it twice.
	Steady(task Task, read func()) bool
	// Repeat takes a survey of an inspected thread from time to time, on another goroutine and within a budget.
	Repeat(task Task, take Survey) error
}

// Survey counts what waits in a thread. steady is [Stopper.Steady] for that. Each
// event gets as its weight its Count times the time since the last survey was taken.
type Survey func(steady func(read func()) bool) ([]Event, SurveyResult)

// SurveyResult says how a [Survey] went.
type SurveyResult uint8

const (
	// Taken surveys are whole.
	Taken SurveyResult = iota
	// Disturbed ones leave their time to the next.
	Disturbed
	// Ended ones are not taken again.
	Ended
)
