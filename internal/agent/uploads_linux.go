package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jsprof/jsprof/internal/agent/spool"
	"github.com/jsprof/jsprof/internal/analysis"
	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/profile"
)

const (
	// Tables are kept from one interval to the next, which saves describing the same
	// code over and over, until they have this many rows.
	maxStacks = 200_000
	maxFrames = 40_000
	maxOthers = 5_000
	// With --requests nearly every sample has a span, and so a set of attributes, of its own.
	maxAttrSets = 20_000
	// farewell is how long a stopping agent goes on sending. The rest stays in the spool.
	farewell = 5 * time.Second
)

// uploads cuts the recording into intervals, and spools each as requests for the sender.
type uploads struct {
	*agent
	spool   *spool.Spool
	labeler *labeler
	sharing share.Rule

	// The interval in progress: its start, when it is to end, and its samples with the tables that they use.
	start, due time.Time
	samples    profile.Samples
	tables     *profile.Profile

	finishing, finished chan struct{}
	abort               context.CancelFunc
}

func (a *agent) openUploads() (destination, error) {
	labeler, err := newLabeler()
	if err != nil {
		return nil, err
	}
	// What was meant for one back end never goes to another.
	hash := sha256.Sum256([]byte(a.Client.Destination()))
	dir := filepath.Join(a.Dir, fmt.Sprintf("%s-%x", a.Client.Protocol().Name, hash[:6]))
	queue, err := spool.Open(dir, spool.Limits{Bytes: a.MaxBytes, Age: a.MaxAge}, func(reason string, samples int64) {
		a.metrics.drop(reason, samples)
		a.log.rarely("dropping spooled samples: %s", reason)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the spool: %w; name a folder with --spool", err)
	}
	a.metrics.spool = queue
	waiting, _ := queue.Size()
	a.log.printf("sending to %s every %v; %d requests wait in %s", a.Client, a.Interval, waiting, dir)

	now := time.Now()
	ctx, abort := context.WithCancel(context.Background())
	u := &uploads{
		agent: a, spool: queue, labeler: labeler, start: now, due: now.Add(a.Interval),
		finishing: make(chan struct{}), finished: make(chan struct{}), abort: abort,
	}
	s := &sender{
		client: a.Client, spool: queue, metrics: a.metrics, log: a.log,
		minBackoff: time.Second, maxBackoff: min(3*a.Interval, 30*time.Second),
	}
	go func() {
		defer close(u.finished)
		s.run(ctx, u.finishing)
	}()
	return u, nil
}

func (u *uploads) save(p *profile.Profile) (restart bool) {
	u.sharing.Learn(p)
	for i := range p.Sources {
		p.Sources[i].Text = ""
	}
	from, to := &p.Samples, &u.samples
	to.Time, to.Thread = append(to.Time, from.Time...), append(to.Thread, from.Thread...)
	to.Stack, to.Attrs = append(to.Stack, from.Stack...), append(to.Attrs, from.Attrs...)
	if to.Values == nil {
		to.Values = make([][]int64, len(from.Values))
	}
	for i := range from.Values {
		to.Values[i] = append(to.Values[i], from.Values[i]...)
	}
	// A process is labelled at once, since it may be gone by the end of the interval.
	for _, thread := range from.Thread {
		u.labeler.meet(&p.Threads[thread])
	}
	u.tables = p

	// Saves come about twice a second, so the nearest may be a little early.
	const early = 200 * time.Millisecond
	late := time.Since(u.due) + early
	if late >= 0 {
		u.due = u.due.Add((late/u.Interval + 1) * u.Interval)
	}
	restart = len(p.Stacks) > maxStacks || len(p.Frames) > maxFrames || max(len(p.Sources), len(p.Threads)) > maxOthers || len(p.AttrSets) > maxAttrSets
	if late >= 0 || restart {
		u.endInterval()
	}
	return restart
}

func (u *uploads) endInterval() {
	start, end, samples := u.start, time.Now(), u.samples
	u.start, u.samples = end, profile.Samples{}
	defer u.labeler.forgetEnded()
	if samples.Len() == 0 {
		return
	}
	whole := *u.tables
	whole.Samples, whole.Markers, whole.Notes = samples, nil, nil
	p := u.sharing.Apply(analysis.Trim(&whole, analysis.Span{From: start.Sub(whole.Meta.Start), To: end.Sub(whole.Meta.Start)}))
	// The clock may have been set since the recording began.
	p.Meta.Start = start
	if u.Frames != analysis.AllFrames {
		p = analysis.FoldPart(p)
	}
	if u.Frames == analysis.OwnFrames {
		p = u.Own.Fold(p)
	}
	requests, tooLarge := u.Client.Encode(p, u.labeler.labels)
	u.metrics.drop(dropTooLarge, tooLarge)
	for _, request := range requests {
		if err := u.spool.Add(spool.Request{Start: start, Samples: request.Samples, Body: request.Body}); err != nil {
			u.log.rarely("cannot write the spool, so requests wait in memory: %v", err)
		}
	}
}

func (u *uploads) close() {
	u.endInterval()
	close(u.finishing)
	defer time.AfterFunc(farewell, u.abort).Stop()
	<-u.finished
}
