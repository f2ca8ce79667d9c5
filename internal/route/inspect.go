package route

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/jsprof/jsprof/internal/inside/inspector"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/profile"
)

const (
	// answerPatience is how long a runtime may take over one request.
	answerPatience = 30 * time.Second
	// The inspector gives its samples only when it stops, and V8 walks its whole heap to
	// start again. A round lasts this many times as long as that takes, and at least minRound.
	roundToRestart = 200
	minRound       = time.Second
)

// Inspect returns the route to a runtime whose inspector listens at address.
func Inspect(address string, opts Options) (Route, error) {
	if opts.Sampler == "perf" || opts.Sampler == "ptrace" {
		return nil, fmt.Errorf("--inspect uses the engine's own sampler; for --sampler %s use --pid", opts.Sampler)
	}
	return func(ctx context.Context, rec *sink.Recording) error {
		client, err := inspector.Dial(ctx, address)
		if err != nil {
			return err
		}
		defer client.Close()
		rec.Builder().Meta.Sampler = "inspector"
		return (&inspection{rec: rec, opts: opts, client: client}).run(ctx)
	}, nil
}

type inspection struct {
	rec      *sink.Recording
	opts     Options
	client   *inspector.Client
	profiler *inspector.Profiler
	pauses   pauses
}

func (in *inspection) run(ctx context.Context) (err error) {
	asking, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	if in.profiler, err = in.client.Profiler(asking, time.Second/time.Duration(in.opts.Rate)); err != nil {
		return fmt.Errorf("starting the runtime's profiler: %w", err)
	}
	in.explain()
	for first, last := true, false; !last && err == nil; first = false {
		last, err = in.round(ctx, first)
	}
	if errors.Is(err, inspector.ErrClosed) {
		in.rec.Builder().Note("The program ended before it gave its last samples.")
		err = nil
	}
	in.pauses.set(in.rec.Builder(), false)
	return errors.Join(err, in.rec.Flush())
}

// round samples for a while, and saves the result.
func (in *inspection) round(ctx context.Context, first bool) (last bool, err error) {
	// The last samples are fetched after ctx has ended.
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerPatience)
	defer cancel()
	started := time.Now()
	if err := in.profiler.Start(asking); err != nil {
		return true, err
	}
	length := time.After(max(minRound, roundToRestart*time.Since(started)))
	if first {
		in.profiler.Release(asking)
	}
	for due := false; !due && !last; {
		select {
		case paused := <-in.opts.Pause:
			in.pauses.set(in.rec.Builder(), paused)
		case <-length:
			due = true
		case <-ctx.Done():
			last = true
		case <-in.client.Ended():
			last = true
		}
	}
	asking, cancel = context.WithTimeout(context.WithoutCancel(ctx), answerPatience)
	defer cancel()
	p, err := in.profiler.Stop(asking)
	if err != nil {
		return true, err
	}
	options := appendOptions{start: started, wall: in.opts.Wall}
	if host := in.client.URL.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
		options.files = sourcemap.LocalFiles
	}
	p.Threads = slices.Repeat([]profile.Thread{{Name: "main", Engine: in.profiler.Engine}}, len(p.Threads))
	if options.files != nil {
		reconcile(in.rec, p)
	}
	appendProfile(in.rec, p, options)
	in.pauses.drop(in.rec.Builder(), 0)
	return last, in.rec.Flush()
}

func (in *inspection) explain() {
	b := in.rec.Builder()
	b.Note("The inspector cannot see native frames, tiers, deoptimizations, workers or child processes. " +
		"It may charge inlined functions to their callers, and counts a blocking call as running.")
	if in.profiler.Engine == profile.JavaScriptCore {
		b.Note("Bun's inspector samples at its own rate; jsprof record -- bun has no such limit.")
	}
	if in.client.Others > 0 {
		b.Note(fmt.Sprintf("This is the first of %d targets at that address; for another, give its URL from /json/list.", in.client.Others+1))
	}
}
