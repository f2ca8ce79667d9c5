package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/bench/internal/must"
	"github.com/jsprof/jsprof/format"
	"github.com/jsprof/jsprof/profile"
)

// server takes OTLP and remembers which intervals arrived.
type server struct {
	*httptest.Server
	down  atomic.Bool
	bytes atomic.Int64

	mutex     sync.Mutex
	intervals []profile.Meta
}

func newServer() *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		p := must.Get(format.Read(r.Body))
		s.bytes.Add(r.ContentLength)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.intervals = append(s.intervals, p.Meta)
	}))
	return s
}

func (s *server) coverage() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	slices.SortFunc(s.intervals, func(a, b profile.Meta) int { return a.Start.Compare(b.Start) })
	var missing, repeated time.Duration
	for i, next := range s.intervals[1:] {
		gap := next.Start.Sub(s.intervals[i].Start) - s.intervals[i].Duration
		missing, repeated = missing+max(gap, 0), repeated+max(-gap, 0)
	}
	return fmt.Sprintf("%d intervals arrived; %.1f s are missing and %.1f s came twice", len(s.intervals), missing.Seconds(), repeated.Seconds())
}
