package walk

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/jsprof/jsprof/internal/outside/engine"
	"github.com/jsprof/jsprof/internal/outside/libuv"
	"github.com/jsprof/jsprof/internal/outside/sampler"
	"github.com/jsprof/jsprof/internal/outside/site"
	"github.com/jsprof/jsprof/internal/outside/target"
	"github.com/jsprof/jsprof/profile"
)

// This file adds to a snapshot what its threads wait for. Each kind of thing is a marker, with a count.

// addPending follows the samples of a snapshot.
func (w *Walker) addPending(t *thread) {
	add := func(m profile.Marker, stack ...*site.Site) {
		w.Batch.Add(site.Event{Identity: t.identity, Marker: &m}, stack...)
	}
	if t.reader != nil && !t.inspected {
		w.Note(fmt.Sprintf("The async functions and timers of thread %d are missing, since its heap was not found.", t.identity.TID))
	}
	if t.census != nil {
		for _, p := range outwait(w, t, "async functions", t.census.Count) {
			add(profile.Marker{Name: profile.AwaitTime.Name, Count: int64(p.Count)}, w.sitesOf(t, p.Awaiters, w.System.Now())...)
		}
		for _, timer := range outwait(w, t, "timers", t.census.Timers) {
			m := profile.Marker{Name: "timer", Duration: timer.Delay, Count: int64(timer.Count)}
			if timer.Repeats {
				m.Name = "interval"
			}
			if timer.Unreferenced {
				m.Detail = unreferenced
			}
			add(m, w.sitesOf(t, timer.Awaiters, w.System.Now())...)
		}
	}
	if t.loop.address == 0 {
		return
	}
	w.read(t.process)
	for _, m := range w.handlesOf(t) {
		add(m)
	}
	if t.identity.TID != t.identity.PID {
		return
	}
	pool := map[string]int64{}
	w.countPool(t, func(name, _ string, value int64) { pool[name] = value })
	if busy := pool[profile.CounterPoolBusy]; busy > 0 {
		add(profile.Marker{Name: "pool", Count: busy, Detail: fmt.Sprintf("running, on %d threads", pool[profile.CounterPoolThreads])})
	}
	if queued := pool[profile.CounterPoolQueue]; queued >= libuv.LongestQueue {
		add(profile.Marker{Name: "pool", Count: queued, Detail: "or more waiting for a thread"})
	} else if queued > 0 {
		add(profile.Marker{Name: "pool", Count: queued, Detail: "waiting for a thread"})
	}
}

// outwait repeats a count for as long as collections get in its way.
func outwait[T any](w *Walker, t *thread, what string, count func(engine.Steady, time.Duration) ([]T, bool)) []T {
	const patience, longestStop = 5 * time.Second, 20 * time.Millisecond
	stopper, steadied := w.Controls.(sampler.Stopper), true
	for until := w.System.Now() + patience; steadied && w.System.Now() < until && t.census.Alive(); {
		pending, ok := count(func(read func()) bool {
			steadied = stopper.Steady(t.task(), read)
			return steadied
		}, longestStop)
		if ok {
			return pending
		}
	}
	w.Note(fmt.Sprintf("The %s of thread %d are missing, since its heap never stood still.", what, t.identity.TID))
	return nil
}

const unreferenced = "unref'd"

// handlesOf counts equal handles once.
func (w *Walker) handlesOf(t *thread) (markers []profile.Marker) {
	var handles []libuv.Handle
	var descriptors []int
	for h := range t.loop.address.Handles(&w.memory) {
		// A socket that is not being read may be just what the matter is.
		if h.Active && h.Referenced || h.Unsent > 0 || h.FD >= 0 && (h.Kind == libuv.TCP || h.Kind == libuv.UDP) {
			handles, descriptors = append(handles, h), append(descriptors, h.FD)
		}
	}
	var sockets map[int]target.Socket
	if networked, ok := t.process.Target.(target.Networked); ok {
		sockets = networked.Sockets(descriptors)
	}
	listening := map[string]bool{}
	for _, s := range sockets {
		listening[portOf(s.Local)] = listening[portOf(s.Local)] || s.Listening
	}
	index := map[profile.Marker]int{}
	for _, h := range handles {
		s := sockets[h.FD]
		m := profile.Marker{Name: string(h.Kind), Detail: describeHandle(h, s, listening[portOf(s.Local)])}
		if _, known := index[m]; !known {
			index[m], markers = len(markers), append(markers, m)
		}
		markers[index[m]].Count++
	}
	return markers
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// describeHandle leaves out the port that differs between the connections of one client or server.
func describeHandle(h libuv.Handle, s target.Socket, accepted bool) string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	switch {
	case h.Kind == libuv.Child:
		add(true, fmt.Sprint("process ", h.PID))
	case h.Kind == libuv.Wakeup:
		add(true, "by a worker, a message port or an addon")
	case s.Listening:
		add(true, "listening on "+s.Local)
	case s.Connecting:
		add(true, "connecting to "+s.Remote)
	case accepted && s.Local != "":
		add(true, "accepted on "+s.Local)
	case s.Remote != "":
		add(true, "to "+s.Remote)
	default:
		add(h.FD >= 0, cmp.Or(s.Local, fmt.Sprint("descriptor ", h.FD)))
	}
	add(!h.Active && !s.Connecting, "not being read")
	add(h.Unsent > 0, "with bytes unsent")
	add(!h.Referenced, unreferenced)
	return strings.Join(parts, ", ")
}
