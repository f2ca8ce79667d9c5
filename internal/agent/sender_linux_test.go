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
