// Package calltrace counts every call in the Node.js processes that a command starts.
//
// A preload rewrites each script as Node compiles it. The probes only log calls to
// shared memory; a thread of the preload's streams that log here, where each thread's
// [calltree.Tree] is built beside the running program.
package calltrace

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jsprof/jsprof/internal/inside/switches"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/internal/sourcemap"
	"github.com/jsprof/jsprof/internal/system/launch"
	"github.com/jsprof/jsprof/profile"
)

// Sampler is the [profile.Meta] Sampler of a trace.
const Sampler = "trace"

const (
	// flushInterval leaves room for the preload's own, in the second that a kill may lose.
	flushInterval = 750 * time.Millisecond
	// lingerTime is how long processes that outlive the command are listened to.
	lingerTime = 250 * time.Millisecond
)

// Options say what to trace.
type Options struct {
	// Timed reads a clock at each entry and exit.
	Timed bool
	Filter
}

// tracer gathers the streams of all traced threads.
type tracer struct {
	preload *preload
	start   time.Time
	reading sync.WaitGroup
	traced  bool // whether any thread has been heard from

	mu      sync.Mutex
	streams []*stream
}

// Node launches a command through start, and traces it into rec until it exits or ctx is done.
// The recording's columns must be [calltree.ValueTypes].
func Node(ctx context.Context, rec *sink.Recording, args []string, options Options, start func(launch.Command) (*launch.Process, error)) error {
	rec.Builder().Meta.Sampler = Sampler
	preload, err := installPreload(options, switches.ChangesUser(args[0]))
	if err != nil {
		return err
	}
	defer preload.remove()
	process, err := start(preload.command(args))
	if err != nil {
		return err
	}
	t := &tracer{preload: preload, start: rec.Builder().Meta.Start}
	accepted := make(chan struct{})
	go func() {
		t.accept()
		close(accepted)
	}()

	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for running := true; running && err == nil; {
		select {
		case <-ticker.C:
			err = t.flush(rec)
		case <-process.Done():
			running = false
		case <-ctx.Done():
			running = false
		}
	}
	t.stopAccepting(accepted)
	t.finishStreams()
	if err != nil {
		return err
	}
	if t.gather(rec); !t.traced {
		rec.Builder().Note("No Node.js process was traced. Calls can be counted in Node.js 20 or later, and on the embedded engine.")
	}
	return rec.Flush()
}

func (t *tracer) accept() {
	for {
		conn, err := t.preload.listener.Accept()
		if err != nil {
			return
		}
		s := &stream{conn: conn, reader: reader{timed: t.preload.Timed, start: t.start}}
		t.mu.Lock()
		t.streams = append(t.streams, s)
		t.mu.Unlock()
		t.reading.Go(func() {
			if last := s.run(t.preload.Secret); last {
				t.preload.listener.Close()
			}
		})
	}
}

// stopAccepting ends the listener once it has taken each connection that is waiting,
// which it has when it gets to one more that is made here.
func (t *tracer) stopAccepting(accepted <-chan struct{}) {
	listener := t.preload.listener
	if conn, err := net.Dial(listener.Addr().Network(), listener.Addr().String()); err != nil {
		listener.Close()
	} else {
		_, _ = conn.Write([]byte(lastConnection(t.preload.Secret)))
		conn.Close()
	}
	<-accepted
}

func (t *tracer) finishStreams() {
	cutOff := time.AfterFunc(lingerTime, func() {
		for _, s := range t.snapshot() {
			s.cutOff()
		}
	})
	defer cutOff.Stop()
	t.reading.Wait()
}

func (t *tracer) snapshot() []*stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.streams)
}

func (t *tracer) flush(rec *sink.Recording) error {
	t.gather(rec)
	return rec.Flush()
}

// gather adds what each stream has read to the recording, and forgets those that have ended.
func (t *tracer) gather(rec *sink.Recording) {
	addSource := func(source profile.Source) profile.SourceID { return rec.AddSource(source, sourcemap.LocalFiles) }
	ended := map[*stream]bool{}
	for _, s := range t.snapshot() {
		var traced bool
		if traced, ended[s] = s.flush(rec.Builder(), addSource); traced {
			t.traced = true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.streams = slices.DeleteFunc(t.streams, func(s *stream) bool { return ended[s] })
}
