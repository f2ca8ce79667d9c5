package route

import (
	"context"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/walk"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

const (
	// handOverEvery is how often the slow stage gets work, and flushEvery how often it saves.
	// Their sum is what a kill of jsprof can lose.
	handOverEvery = 100 * time.Millisecond
	flushEvery    = 500 * time.Millisecond
	// queuedBatches lets the slow stage spend some seconds on a large source map.
	queuedBatches = 100
)

// pipeline runs the fast stage on the calling goroutine and the slow stage on another.
type pipeline struct {
	sampler  sampler.Sampler
	resolver *walk.Resolver
	rec      *sink.Recording
	opts     Options
	start    time.Duration
	pausedAt time.Duration
}

func newPipeline(s chosen, rec *sink.Recording, opts Options) *pipeline {
	meta := &rec.Builder().Meta
	if meta.Sampler = s.Name(); meta.Start.IsZero() {
		meta.Start = time.Now()
	}
	start := sampler.At(meta.Start)
	resolver := walk.New(start, s.Watch)
	resolver.Logged, resolver.Browser = opts.logs != nil, opts.logs != nil && opts.logs.browser
	resolver.PollsMappings = s.Name() == "ptrace"
	if s.note != "" {
		resolver.Note(s.note)
	}
	return &pipeline{sampler: s, resolver: resolver, rec: rec, opts: opts, start: start}
}

// run samples until ctx is done. each, if set, is called after every round.
func (p *pipeline) run(ctx context.Context, each func()) error {
	ctx, cancel := context.WithCancel(ctx)
	var waker sync.WaitGroup
	waker.Go(func() {
		<-ctx.Done()
		p.sampler.Wake()
	})
	defer waker.Wait()
	defer cancel()

	batches, spare, result := make(chan *site.Batch, queuedBatches), make(chan *site.Batch, 2), make(chan error)
	go func() {
		err := p.describe(batches, spare)
		cancel()
		for range batches { //nolint:revive // the fast stage must not block on a slow stage that has failed
		}
		result <- err
	}()

	pace := newPace(p.sampler.Name(), p.opts.period(), p.opts.patience)
	handedOver := sampler.Now()
	for last := false; !last; {
		last = ctx.Err() != nil
		p.resolver.NextRound()
		events := p.sampler.Drain(p.resolver, last)
		if each != nil && !last {
			each()
		}
		p.followPause(last)
		if now := sampler.Now(); last || now-handedOver >= handOverEvery && (!p.resolver.Batch.Empty() || now-handedOver >= flushEvery) {
			batches <- p.resolver.Batch
			select {
			case p.resolver.Batch = <-spare:
			default:
				p.resolver.Batch = &site.Batch{}
			}
			handedOver = now
		}
		if !last {
			p.sampler.Wait(pace.next(events, p.resolver.Urgent, p.resolver.Stale, sampler.Now()-p.resolver.NewestProcess()))
		}
	}
	close(batches)
	return <-result
}

func (p *pipeline) followPause(last bool) {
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
		p.resolver.Batch.Add(site.Event{Time: p.pausedAt - p.start, Marker: &profile.Marker{Kind: profile.MarkerPause, Duration: now - p.pausedAt}})
		p.pausedAt = 0
		p.sampler.SetPaused(false)
	}
}

// describe is the slow stage.
func (p *pipeline) describe(batches <-chan *site.Batch, spare chan<- *site.Batch) error {
	describer := site.NewDescriber(p.rec)
	logs := newLogNamer(p.opts.logs, describer)
	var flushed time.Duration
	flush := func() error {
		flushed = sampler.Now() - p.start
		meta := &p.rec.Builder().Meta
		meta.Duration = max(meta.Duration, flushed)
		return p.rec.Flush()
	}
	for batch := range batches {
		logs.add(batch)
		batch.Reset()
		select {
		case spare <- batch:
		default:
		}
		if len(batches) == 0 && sampler.Now()-p.start-flushed >= flushEvery-handOverEvery/2 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	describer.Finish()
	if sawLog := logs.finish(); !sawLog && !p.resolver.SawEngine {
		p.rec.Builder().Note("No JavaScript engine that jsprof can read was seen, so there are only native frames.")
	}
	return flush()
}
