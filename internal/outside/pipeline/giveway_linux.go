package pipeline

import (
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// givingWay keeps jsprof from delaying the program's threads, by the better means that is allowed. Its zero value does nothing.
type givingWay struct {
	back  *standBack
	aside *aside
}

// giveWay may stand back only if nothing depends on jsprof being on time.
func giveWay(passive bool) givingWay {
	way := givingWay{aside: newAside()}
	// Under a limit on CPU time, there is none that nothing else wants.
	if passive && !proc.Self().HasCPULimit() {
		way.back = newStandBack()
	}
	return way
}

func (w givingWay) see(e *sampler.Event) {
	if w.aside != nil {
		w.aside.see(e)
	}
}

func (w givingWay) beforeSleep(sleep time.Duration) {
	switch {
	case w.back != nil && !w.back.denied.Load():
		w.back.expect(sleep)
	case w.aside != nil:
		w.aside.step(sampler.Now())
	}
}

func (w givingWay) stop() {
	if w.back != nil {
		w.back.stop()
	}
	if w.aside != nil {
		w.aside.avoid(-1)
	}
}
