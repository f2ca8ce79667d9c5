package agent

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jsprof/jsprof/internal/agent/spool"
)

// Reasons for which samples are dropped, besides the spool's.
const (
	dropLost        = "lost"
	dropTooLarge    = "too_large"
	dropRefused     = "refused"
	dropWriteFailed = "write_failed"
)

// metrics are what the agent knows of itself. They are safe for concurrent use.
type metrics struct {
	processes, unattached, rate atomic.Int64
	sampled, delivered          atomic.Int64
	retries, rejectedProfiles   atomic.Int64
	// In Unix nanoseconds:
	lastFlush, lastDelivery atomic.Int64

	spool *spool.Spool // nil without one

	mutex   sync.Mutex
	dropped map[string]int64
}

func newMetrics() *metrics {
	m := &metrics{dropped: map[string]int64{}}
	for _, reason := range []string{dropLost, dropTooLarge, dropRefused, dropWriteFailed, spool.Full, spool.TooOld, spool.Unreadable} {
		m.dropped[reason] = 0
	}
	m.lastFlush.Store(time.Now().UnixNano())
	return m
}

func (m *metrics) drop(reason string, samples int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.dropped[reason] += samples
}

func (m *metrics) drops() map[string]int64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return maps.Clone(m.dropped)
}

func (m *metrics) deliver(samples int64) {
	m.delivered.Add(samples)
	m.lastDelivery.Store(time.Now().UnixNano())
}

func (m *metrics) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		m.write(w)
	})
	// A back end that is down does not count: restarting the agent would not help.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if silence := time.Since(time.Unix(0, m.lastFlush.Load())); silence > time.Minute {
			http.Error(w, fmt.Sprint("the sampler has been silent for ", silence.Round(time.Second)), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func (m *metrics) write(w io.Writer) {
	head := func(kind, name, help string) { fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind) }
	one := func(kind, name, help string, value any) {
		head(kind, name, help)
		fmt.Fprintln(w, name, value)
	}
	one("gauge", "jsprof_processes", "Processes that are being sampled.", m.processes.Load())
	one("gauge", "jsprof_unattached_processes", "JavaScript processes that cannot be sampled.", m.unattached.Load())
	one("gauge", "jsprof_sample_rate_hertz", "The rate that the CPU budget allows.", m.rate.Load())
	one("counter", "jsprof_samples_total", "Samples taken.", m.sampled.Load())
	one("counter", "jsprof_delivered_samples_total", "Samples that the back end accepted, or that were written to the history.", m.delivered.Load())
	head("counter", "jsprof_dropped_samples_total", "Samples that were given up.")
	dropped := m.drops()
	for _, reason := range slices.Sorted(maps.Keys(dropped)) {
		fmt.Fprintf(w, "jsprof_dropped_samples_total{reason=%q} %d\n", reason, dropped[reason])
	}
	one("gauge", "jsprof_last_delivery_timestamp_seconds", "When samples were last delivered.", m.lastDelivery.Load()/1e9)
	if m.spool != nil {
		requests, bytes := m.spool.Size()
		one("counter", "jsprof_retries_total", "Tries that failed and will be repeated.", m.retries.Load())
		one("counter", "jsprof_rejected_profiles_total", "Profiles that the back end rejected within a request that it accepted.", m.rejectedProfiles.Load())
		one("gauge", "jsprof_spool_requests", "Requests that wait to be sent.", requests)
		one("gauge", "jsprof_spool_bytes", "The space that those requests take.", bytes)
	}
	one("counter", "process_cpu_seconds_total", "CPU time that the agent has used.", cpuUsed().Seconds())
	one("gauge", "process_resident_memory_bytes", "The agent's resident memory.", residentBytes())
}

// String accounts for every sample.
func (m *metrics) String() string {
	text := fmt.Sprintf("%d samples taken, %d delivered", m.sampled.Load(), m.delivered.Load())
	dropped := m.drops()
	for _, reason := range slices.Sorted(maps.Keys(dropped)) {
		if dropped[reason] > 0 {
			text += fmt.Sprintf(", %d dropped (%s)", dropped[reason], reason)
		}
	}
	if m.spool != nil {
		if requests, _ := m.spool.Size(); requests > 0 {
			text += fmt.Sprintf("; %d requests wait in the spool for the next start", requests)
		}
	}
	return text
}
