package host

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/jsprof/jsprof/format/cpuprofile"
	"github.com/jsprof/jsprof/format/jsprof"
	"github.com/jsprof/jsprof/format/pprof"
	"github.com/jsprof/jsprof/internal/share"
	"github.com/jsprof/jsprof/profile"
)

// Limits of the HTTP handler.
const (
	maxRequestSeconds = 3600
	maxRequests       = 8
)

// ServeHTTP takes a profile of all runtimes and sends it, as net/http/pprof does for Go:
//
//	http.Handle("/debug/jsprof", &profiler)
//
// Its parameters are seconds (30 by default), mode (sample, count or time), format
// (pprof, jsprof or cpuprofile) and sources (1 to send the names that scripts made at run
// time and, in a jsprof file, their text). Like net/http/pprof it checks no credentials:
// serve it on a private address.
func (p *Profiler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.Method != http.MethodGet {
		w.Header().Set("Allow", http.MethodGet)
		http.Error(w, "use GET", http.StatusMethodNotAllowed)
		return
	}
	asked, err := parseRequest(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer p.requests.Add(-1)
	if p.requests.Add(1) > maxRequests {
		http.Error(w, fmt.Sprintf("%d profiles are being taken already; try again when one has ended", maxRequests), http.StatusTooManyRequests)
		return
	}
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		// A writer that has no deadline needs none moved.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(server.WriteTimeout + asked.duration))
	}
	session := p.Start("", asked.mode)
	defer session.End()
	select {
	case <-time.After(asked.duration):
	case <-r.Context().Done():
		return
	}
	result := session.Stop()
	if !asked.sources {
		result = share.Profile(result)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="profile.`+asked.format+`"`)
	if err := asked.write(w, result); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

type request struct {
	duration time.Duration
	mode     Mode
	format   string
	write    func(io.Writer, *profile.Profile) error
	sources  bool
}

func parseRequest(query url.Values) (request, error) {
	seconds, err := strconv.ParseFloat(cmp.Or(query.Get("seconds"), "30"), 64)
	if inRange := seconds > 0 && seconds <= maxRequestSeconds; err != nil || !inRange {
		return request{}, fmt.Errorf("seconds must be above 0 and at most %d", maxRequestSeconds)
	}
	mode, ok := map[string]Mode{"": Sample, "sample": Sample, "count": Count, "time": CountAndTime}[query.Get("mode")]
	if !ok {
		return request{}, errors.New("mode must be sample, count or time")
	}
	format := cmp.Or(query.Get("format"), "pprof")
	write := map[string]func(io.Writer, *profile.Profile) error{"pprof": pprof.Write, "jsprof": jsprof.Write, "cpuprofile": cpuprofile.Write}[format]
	if write == nil {
		return request{}, errors.New("format must be pprof, jsprof or cpuprofile")
	}
	return request{time.Duration(seconds * float64(time.Second)), mode, format, write, query.Get("sources") == "1"}, nil
}
