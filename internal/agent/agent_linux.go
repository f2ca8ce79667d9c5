package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jsprof/jsprof/internal/route"
	"github.com/jsprof/jsprof/internal/sink"
	"github.com/jsprof/jsprof/profile"
)

type agent struct {
	Config
	metrics *metrics
	log     *logger
}

// destination is where the recording goes. An error in it is counted and logged, and never ends the agent.
type destination interface {
	save(p *profile.Profile) (restart bool)
	close()
}

// Run samples until ctx is done or the processes that were named have ended, and
// then delivers what it holds.
func Run(ctx context.Context, config Config) error {
	a := &agent{Config: config, metrics: newMetrics(), log: &logger{out: config.Log}}
	a.metrics.rate.Store(int64(a.Rate))
	var listener net.Listener
	if a.Listen != "" {
		var err error
		if listener, err = net.Listen("tcp", a.Listen); err != nil {
			return err
		}
		defer listener.Close()
	}
	open := a.openHistory
	if a.Client != nil {
		open = a.openUploads
	}
	out, err := open()
	if err != nil {
		return err
	}
	if listener != nil {
		server := &http.Server{Handler: a.metrics.handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
		defer server.Close()
		go server.Serve(listener) //nolint:errcheck // it ends when the server is closed
		a.log.printf("metrics are at http://%s/metrics", listener.Addr())
	}
	err = a.sample(ctx, out)
	out.close()
	if err == nil {
		a.log.printf("stopped: %s", a.metrics)
	}
	return err
}

func (a *agent) sample(ctx context.Context, out destination) error {
	ctx, stop := context.WithCancelCause(ctx)
	finder, rates := newFinder(a), make(chan int)
	var helpers sync.WaitGroup
	helpers.Go(func() { stop(a.supervise(ctx, finder, rates)) })

	options := route.Options{Rate: a.Rate, Sampler: a.Sampler, Features: a.Features, Rates: rates}
	watch, meta := route.OutsideWatch(finder.found, finder.fail, options), options.Meta()
	meta.Start = time.Now()
	rec := sink.New(meta, &store{a, out, map[string]bool{}})
	if u, ok := out.(*uploads); ok {
		rec.Met = u.sharing.Meet
	}
	stop(watch(ctx, rec))
	helpers.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// supervise looks for processes and minds the budget, on one timer since waking is most of its cost.
func (a *agent) supervise(ctx context.Context, finder *finder, rates chan<- int) error {
	limit := budget{share: a.CPUShare, ceiling: a.Rate, rate: a.Rate}
	then, usedThen := time.Now(), cpuUsed()
	for tick := time.Tick(time.Second); ; {
		if more, err := finder.scan(); !more {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
		now, used, before := time.Now(), cpuUsed(), limit.rate
		if rate := limit.next(used-usedThen, now.Sub(then)); rate != before {
			select {
			case rates <- rate:
			case <-ctx.Done():
				return nil
			}
			a.metrics.rate.Store(int64(rate))
			a.log.printf("sampling at %d Hz, for a budget of %.3g%% of a core", rate, 100*a.CPUShare)
		}
		then, usedThen = now, used
	}
}

// store counts what passes from the recording to the sink.
type store struct {
	*agent
	destination destination
	notes       map[string]bool
}

func (s *store) Save(p *profile.Profile) (restart bool, err error) {
	s.metrics.lastFlush.Store(time.Now().UnixNano())
	s.metrics.sampled.Add(int64(p.Samples.Len()))
	for _, marker := range p.Markers {
		if marker.Kind == profile.MarkerLost {
			s.metrics.sampled.Add(marker.Count)
			s.metrics.drop(dropLost, marker.Count)
		}
	}
	for _, note := range p.Notes {
		if p.Samples.Len() > 0 && !s.notes[note] {
			s.notes[note] = true
			s.log.printf("note: %s", note)
		}
	}
	p.Meta.Period = time.Second / time.Duration(s.metrics.rate.Load())
	return s.destination.save(p), nil
}

func cpuUsed() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}

func residentBytes() int {
	var size, resident int
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &resident) // 0 says that it is unknown
	return resident * os.Getpagesize()
}
