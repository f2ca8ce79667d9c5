package pipeline

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/outside/describe"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target/live"
	"github.com/jsprof/jsprof/internal/outside/v8"
	"github.com/jsprof/jsprof/internal/outside/v8/stripped"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

const (
	// handOverEvery is how often the slow stage gets work, and flushEvery how often it saves.
	// Their sum is what a kill of jsprof can lose.
	handOverEvery = 100 * time.Millisecond
	flushEvery    = 500 * time.Millisecond
	countEvery    = 250 * time.Millisecond
	// queuedBatches lets the slow stage spend some seconds on a large source map.
	queuedBatches = 100
)

// sooner shortens an interval while the recording is young. Whatever is left to do when
// a program exits is time that its user waits, and that must be small beside a short run.
func (p *Pipeline) sooner(interval, now time.Duration) time.Duration {
	return min(max((now-p.Walker.Start)/8, 12*time.Millisecond), interval)
}

// Options say how to run a pipeline.
type Options struct {
	Period time.Duration
	// Patience is how long samples may wait to be read, if that costs no names.
	Patience time.Duration
	// Pause pauses sampling on true and resumes it on false. It may be nil.
	Pause <-chan bool
	// StepAside keeps jsprof out of the way of the program's threads.
	StepAside bool
	// Logs, if set, names the frames of the engines that cannot be read.
	Logs Logs
	// DenoLogs says that Deno is one of those.
	DenoLogs bool
}

// Logs joins samples to the logs that engines write. It runs in the slow stage.
type Logs interface {
	// Describe adds a batch through the describer.
	Describe(d *describe.Describer, batch *site.Batch)
	// Finish reports whether any engine wrote a log.
	Finish() bool
}

// Pipeline runs the fast stage on the calling goroutine and the slow stage on another.
type Pipeline struct {
	Walker *walk.Walker

	opts     Options
	sampler  sampler.Sampler
	rec      *sink.Recording
	pausedAt time.Duration
	// prompt is set once the fast stage is run ahead of other threads.
	prompt  bool
	passive bool
}

// NewWalker returns a walker for this machine's processes.
func NewWalker() *walk.Walker {
	return walk.New(walk.Options{System: live.System{}, Engines: Engines()})
}

// New returns a pipeline from a sampler to a recording.
func New(s Source, rec *sink.Recording, opts Options) *Pipeline {
	meta := &rec.Builder().Meta
	meta.Sampler = s.Name()
	if meta.Start.IsZero() {
		meta.Start = time.Now()
	}
	w := NewWalker()
	w.Start, w.Controls, w.PollsMappings = sampler.At(meta.Start), s.Sampler, s.Name() == "ptrace"
	w.Features, w.Traps = s.features, s.traps
	if opts.Logs != nil && opts.DenoLogs {
		w.Logged, w.Engines[0] = stripped.Frames{}, v8.Engine{LeavesDeno: true}
	}
	if s.note != "" {
		w.Note(s.note)
	}
	// The program's first sample stands for about this much anyway.
	if s.Missed > 4*opts.Period {
		w.Handle(&sampler.Event{Kind: sampler.Unsampled, Time: sampler.Now(), Weight: s.Missed})
	}
	return &Pipeline{Walker: w, sampler: s.Sampler, rec: rec, opts: opts, passive: s.passive}
}

// SetPeriod moves every sampled process to another period, and keeps all that was learnt about them.
// failed is told of a process that is no longer sampled. Only the function given to Run may call it.
func (p *Pipeline) SetPeriod(period time.Duration, failed func(pid int, err error)) {
	p.Walker.NextRound()
	p.sampler.Drain(p.Walker.Handle, false)
	p.sampler.SetPeriod(period)
	for _, pid := range p.Walker.Processes() {
		if err := p.sampler.Attach(pid); err != nil {
			p.Walker.Forget(pid)
			failed(pid, err)
		}
	}
}

// Run samples until ctx is done. each, if set, is called after every round.
func (p *Pipeline) Run(ctx context.Context, each func()) error {
	// Each stage may lose its CPU while it holds one of the scheduler's places, and the two threads that watch them need theirs.
	const places = 4
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), places))
	ctx, cancel := context.WithCancel(ctx)
	var waker sync.WaitGroup
	waker.Go(func() {
		<-ctx.Done()
		p.sampler.Wake()
	})
	defer waker.Wait()
	defer cancel()

	var way givingWay
	if p.opts.StepAside {
		way = giveWay(p.passive)
		defer way.stop()
	}

	batches, spare, result := make(chan *site.Batch, queuedBatches), make(chan *site.Batch, 2), make(chan error)
	go func() {
		err := p.describe(batches, spare)
		cancel()
		for range batches { //nolint:revive // the fast stage must not block on a slow stage that has failed
		}
		result <- err
	}()

	handle := func(e *sampler.Event) {
		way.see(e)
		p.Walker.Handle(e)
	}
	pace := newPace(p.sampler.Name(), p.opts.Period, p.opts.Patience)
	handedOver, followed := sampler.Now(), false
	for last := false; !last; {
		last = ctx.Err() != nil
		p.Walker.NextRound()
		events := p.sampler.Drain(handle, last)
		soon := p.Walker.Watch()
		p.Walker.Count(max(countEvery, 4*p.opts.Patience))
		if last {
			p.Walker.Finish()
		}
		if each != nil && !last {
			each()
		}
		p.followPause(last)
		// The kernel takes milliseconds to free a program's memory, in which the recording can be all but finished.
		ended := followed && !p.Walker.FollowsAny()
		followed, p.Walker.Batch.Ended = p.Walker.FollowsAny(), ended
		if now := sampler.Now(); last || ended || now-handedOver >= p.sooner(handOverEvery, now) && (!p.Walker.Batch.Empty() || now-handedOver >= flushEvery) {
			batches <- p.Walker.Batch
			select {
			case p.Walker.Batch = <-spare:
			default:
				p.Walker.Batch = &site.Batch{}
			}
			handedOver = now
		}
		if !last {
			wait := pace.next(events, p.Walker, sampler.Now()-p.Walker.NewestProcess())
			wait = min(wait, cmp.Or(soon, wait))
			way.beforeSleep(wait)
			p.wait(wait)
		}
	}
	close(batches)
	return <-result
}

func (p *Pipeline) followPause(last bool) {
	paused := p.pausedAt != 0 && !last
	select {
	case paused = <-p.opts.Pause:
		paused = paused && !last
	default:
	}
	switch now := sampler.Now(); {
	case paused && p.pausedAt == 0:
		p.pausedAt = now
		p.sampler.SetPaused(true)
	case !paused && p.pausedAt != 0:
		p.Walker.Batch.Add(site.Event{Time: p.pausedAt - p.Walker.Start, Marker: &profile.Marker{Kind: profile.MarkerPause, Duration: now - p.pausedAt}})
		p.pausedAt = 0
		p.sampler.SetPaused(false)
	}
}

// describe is the slow stage.
func (p *Pipeline) describe(batches <-chan *site.Batch, spare chan<- *site.Batch) error {
	describer := describe.New(p.rec)
	var flushed time.Duration
	flush := func() error {
		flushed = sampler.Now() - p.Walker.Start
		meta := &p.rec.Builder().Meta
		meta.Duration = max(meta.Duration, flushed)
		return p.rec.Flush()
	}
	for batch := range batches {
		if p.opts.Logs != nil {
			p.opts.Logs.Describe(describer, batch)
		} else {
			describer.Add(batch)
		}
		ended := batch.Ended
		batch.Reset()
		select {
		case spare <- batch:
		default:
		}
		if now := sampler.Now(); ended || len(batches) == 0 && now-p.Walker.Start-flushed >= p.sooner(flushEvery, now)*9/10 {
			if err := flush(); err != nil {
				return err
			}
		}
		if ended {
			p.rec.ExpectEnd()
		}
	}
	describer.Finish()
	if sawLog := p.opts.Logs != nil && p.opts.Logs.Finish(); !sawLog && !p.Walker.SawEngine {
		p.rec.Builder().Note("No JavaScript engine that jsprof can read was seen, so there are only native frames.")
	}
	return flush()
}
