package ptrace

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/system/priority"
	"github.com/jsprof/jsprof/internal/system/proc"
)

// surveys repeats each [sampler.Survey] on one goroutine, so that they share one budget and never hold up a tick for long.
type surveys struct {
	sync.Mutex
	all   []*survey
	timer *sampler.Alarm
}

type survey struct {
	task sampler.Task
	take sampler.Survey
	// takenAt is when it was last taken, and rounds how often.
	takenAt time.Duration
	rounds  int
}

// Repeat implements [sampler.Stopper].
func (s *Sampler) Repeat(task sampler.Task, take sampler.Survey) error {
	s.surveys.Lock()
	defer s.surveys.Unlock()
	if s.surveys.timer == nil {
		timer, err := sampler.NewAlarm()
		if err != nil {
			return err
		}
		s.surveys.timer = timer
		go s.runSurveys(timer)
	}
	s.surveys.all = append(s.surveys.all, &survey{task: task, take: take, takenAt: sampler.Now()})
	return nil
}

func (v *surveys) close() {
	v.Lock()
	defer v.Unlock()
	if v.timer != nil {
		v.timer.Close()
	}
}

// runSurveys weighs each result by the time since the one before. That time was chosen before
// the result was known, and partly at random, so that nothing which a program does is favoured.
func (s *Sampler) runSurveys(timer *sampler.Alarm) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var budget surveyBudget
	for {
		s.busy.Lock()
		period := s.period
		s.busy.Unlock()
		if !timer.Until(sampler.Now() + time.Duration((0.5+rand.Float64())*float64(budget.interval(period)))) {
			return
		}
		s.surveys.Lock()
		all := slices.Clone(s.surveys.all)
		s.surveys.Unlock()
		var work, longestStop time.Duration
		for _, v := range all {
			began := threadTime()
			stopped, result := s.takeSurvey(v)
			// What disturbs it is a collection, and those are short.
			const attempts, pause = 4, 2 * time.Millisecond
			for n := 1; n < attempts && result == sampler.Disturbed && timer.Until(sampler.Now()+pause); n++ {
				var more time.Duration
				more, result = s.takeSurvey(v)
				stopped += more
			}
			v.rounds++
			// The first reads a whole heap, and later ones only what has changed.
			if v.rounds > 1 {
				work, longestStop = work+threadTime()-began+stopped, max(longestStop, stopped)
			}
		}
		budget.spent(work, longestStop)
	}
}

// takeSurvey returns for how long it has kept the thread stopped.
func (s *Sampler) takeSurvey(v *survey) (stopped time.Duration, _ sampler.SurveyResult) {
	now := sampler.Now()
	elapsed := now - v.takenAt
	if s.paused.Load() {
		v.takenAt = now
		return 0, sampler.Taken
	}
	events, result := v.take(func(read func()) bool {
		held, ok := s.steady(v.task, read)
		stopped += held
		return ok
	})
	switch result {
	case sampler.Taken:
		v.takenAt = now
		for _, e := range events {
			e.Task, e.Time, e.Weight = v.task, sampler.Now(), time.Duration(e.Count)*elapsed
			s.Put(&e)
		}
	case sampler.Ended:
		s.surveys.Lock()
		s.surveys.all = slices.DeleteFunc(s.surveys.all, func(other *survey) bool { return other == v })
		s.surveys.Unlock()
	}
	return stopped, result
}

func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // this clock is always there
	return time.Duration(t.Nano())
}

// surveyBudget has the recent averages of a round's CPU time and its longest stop.
type surveyBudget struct{ work, stop time.Duration }

func (b *surveyBudget) spent(work, stop time.Duration) {
	const memory = 4
	b.work, b.stop = b.work+(work-b.work)/memory, b.stop+(stop-b.stop)/memory
}

// interval keeps the work to 4% of a CPU and the stops to 0.5% of a thread's time. Below 100 Hz both fall with the rate.
func (b *surveyBudget) interval(period time.Duration) time.Duration {
	const usual, shortest = 10 * time.Millisecond, 20 * time.Millisecond
	return max(shortest, 4*period, max(25*b.work, 200*b.stop)*max(period, usual)/usual)
}

// Steady implements [sampler.Stopper].
func (s *Sampler) Steady(task sampler.Task, read func()) bool {
	_, ok := s.steady(task, read)
	return ok
}

// steady leaves alone a thread that sleeps through the read. One that wakes is stopped wherever it is by
// then: to wait until it runs, or until it sleeps for long enough, would favour some of its states.
func (s *Sampler) steady(task sampler.Task, read func()) (held time.Duration, ok bool) {
	id := proc.PID(task.TID)
	before := id.Schedule()
	if _, _, asleep := id.Sleep(); asleep {
		read()
		if _, _, asleep = id.Sleep(); asleep && id.Schedule() == before {
			return 0, true
		}
	}
	var done sync.WaitGroup
	done.Go(func() {
		// This goroutine's thread ends with it, and that frees a thread that could not be let go.
		priority.Raise()
		s.busy.Lock()
		defer s.busy.Unlock()
		t := s.threads[task.TID]
		if t == nil {
			return
		}
		t.hold = func() {
			began := sampler.Now()
			read()
			held, ok = sampler.Now()-began, true
		}
		s.due = append(s.due, t)
		_ = s.stopDue()
		t.hold = nil
	})
	done.Wait()
	return held, ok
}
