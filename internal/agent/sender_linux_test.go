package agent

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/jsprof/jsprof/internal/agent/backend"
	"github.com/jsprof/jsprof/internal/agent/spool"
)

func TestSenderWaitsAsToldAndIsNotBlockedByOneRequest(t *testing.T) {
	var got []string
	var times []time.Time
	finishing := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch got, times = append(got, string(body)), append(times, time.Now()); {
		case len(got) == 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case string(body) == "bad":
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		if len(got) == 5 {
			close(finishing)
		}
	}))
	defer server.Close()
	client, err := backend.New(backend.Pyroscope, server.URL, nil, "test")
	if err != nil {
		t.Fatal(err)
	}
	m := newMetrics()
	queue, err := spool.Open(t.TempDir(), spool.Limits{Bytes: 1 << 20, Age: time.Hour}, m.drop)
	if err != nil {
		t.Fatal(err)
	}
	_ = queue.Add(spool.Request{Start: time.Now(), Samples: 1, Body: []byte("bad")})
	_ = queue.Add(spool.Request{Start: time.Now(), Samples: 2, Body: []byte("good")})
	(&sender{client, queue, m, &logger{out: io.Discard}, time.Millisecond, time.Millisecond}).run(t.Context(), finishing)

	if want := []string{"bad", "bad", "good", "bad", "bad"}; !slices.Equal(got, want) || times[1].Sub(times[0]) < time.Second {
		t.Errorf("sent %q at %v, want %q with a second after the first", got, times, want)
	}
	if m.delivered.Load() != 2 || m.drops()[dropRefused] != 1 {
		t.Error(m)
	}
}

func TestRequestsThatCanNeverBeAcceptedBlockNoOther(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusGatewayTimeout} {
		const blockers = 5
		m := newMetrics()
		queue, err := spool.Open(t.TempDir(), spool.Limits{Bytes: 1 << 20, Age: time.Hour}, m.drop)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		finishing := make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if got = append(got, string(body)); string(body) == "large" {
				w.WriteHeader(status)
			}
			switch len(got) {
			case 20:
				_ = queue.Add(spool.Request{Start: time.Now(), Samples: 1, Body: []byte("later")})
			case 21:
				close(finishing)
			}
		}))
		client, err := backend.New(backend.OTLP, server.URL, nil, "test")
		if err != nil {
			t.Fatal(err)
		}
		for _, body := range append(slices.Repeat([]string{"large"}, blockers), "small") {
			_ = queue.Add(spool.Request{Start: time.Now(), Samples: 1, Body: []byte(body)})
		}
		(&sender{client: client, spool: queue, metrics: m, log: &logger{out: io.Discard}, minBackoff: time.Millisecond, maxBackoff: time.Millisecond}).run(t.Context(), finishing)
		server.Close()
		if waiting, _ := queue.Size(); got[3*blockers] != "small" || got[20] != "later" || waiting != blockers {
			t.Errorf("with %d: sent %q, and %d wait", status, got, waiting)
		}
	}
}
